// Filters the drives, and shows only the first few so that a large study stays short.
const PAGE = 20;
const [name, cause, more, shown] = ["name", "cause", "more", "shown"].map((id) =>
  document.getElementById(id),
);
const drives = [...document.querySelectorAll(".drive")].map((element) => ({
  element,
  title: element.querySelector("b").textContent.toLowerCase(),
  causes: ["", ...element.dataset.causes.split(" ")],
}));
let limit = PAGE;

function show() {
  const words = name.value.toLowerCase().split(/\s+/);
  let fitting = 0;
  for (const { element, title, causes } of drives) {
    const fits = causes.includes(cause.value) && words.every((word) => title.includes(word));
    element.hidden = !(fits && ++fitting <= limit);
  }
  const count = (number) => number.toLocaleString("en");
  const which = fitting < drives.length ? " that fit the filter" : "";
  shown.textContent = `Showing ${count(Math.min(fitting, limit))} of ${count(fitting)}${which}.`;
  more.hidden = fitting <= limit;
}

function filter(text, number) {
  [name.value, cause.value, limit] = [text, number, PAGE];
  show();
}

function reveal(hash) {
  if (/^#cause-\d+$/.test(hash)) document.querySelector(`${hash} > details`).open = true;
  const drive = drives.find(({ element }) => `#${element.id}` === hash);
  if (!drive) return;
  if (drive.element.hidden) filter(drive.title, "");
  drive.element.hidden = false;
  drive.element.open = true;
  drive.element.scrollIntoView();
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.cause) filter("", target.dataset.cause);
  else if (target.hash) reveal(target.hash);
});
for (const field of [name, cause]) field.oninput = () => filter(name.value, cause.value);
more.onclick = () => {
  limit += 5 * PAGE;
  show();
};
window.onhashchange = () => reveal(location.hash);
document.getElementById("filter").hidden = drives.length < 2;
show();
reveal(location.hash);
