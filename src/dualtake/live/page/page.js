"use strict";

const EVERY = 250; // ms between two questions to the monitor
const PATIENCE = 2000; // ms, after which the monitor counts as gone
const STRIP = 300; // s of a saved ride in one chart
const MOST_STRIPS = 12;
const REASONS = {
  waiting: "No sample has come yet.",
  warming_up: "Collecting the first window.",
  intervening: "The person has taken over.",
  stale: "No sensor has current data.",
  ended: "The ride is over, and the monitor has closed.",
  disconnected: "The monitor does not answer. It has hung, or was killed.",
};
const MODALITIES = {
  skin: "Sweating",
  heart: "Heartbeat",
  gaze: "Eye movements",
  gaze_semantics: "Things looked at",
  manoeuvre: "Steering",
  can: "Speed and turning",
  pedals: "Pedals",
  states: "On/off signals",
  scene: "Traffic and lane",
  place: "Place on the road",
  request: "Takeover request",
  condition: "Driving style",
  history: "Takeovers so far",
  earlier_drives: "Earlier rides",
  source_profile: "Other mobilities",
};
const GENERAL_FAULTS = { gaps: "Gaps", restarts: "Restarts", malformed: "Malformed messages" };

const byId = (id) => document.getElementById(id);
const spaced = (name) => name.replaceAll("_", " ");

function html(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// Text that is set again loses its selection, and a screen reader would say it again.
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function showHeading(ride) {
  const name = ride.name + (ride.drive > 1 ? `, drive ${ride.drive}` : "");
  document.title = `DualTake: ${name}`;
  setText("name", name);
  setText("source", ride.source);
  byId("source").classList.toggle("replay", ride.is_replay);
  setText("clock", ride.mobility + (ride.now === null ? "" : ` · ${seconds(ride.now - ride.zero)}`));
  const zero = ride.zero ? ` Times count from ${seconds(ride.zero)} on the drive's clock.` : "";
  setText("model", `Model: ${ride.model}.${zero}`);
  const notices = Object.entries(ride.distrusted).map(([channel, why]) => `${channel} is not used: ${why}`);
  if (ride.drive > 1) notices.push(`The clock restarted, so this is drive ${ride.drive}. Before it: ${ride.earlier}`);
  if (byId("notices").textContent !== notices.join("")) {
    byId("notices").replaceChildren(...notices.map((text) => html("li", "", text)));
  }
}

function showNow(ride, line) {
  const known = typeof line.probability === "number";
  setText("question", `Takeover within ${ride.horizon} s`);
  setText("probability", known ? percent(line.probability) : "–");
  setText("state", spaced(line.state));
  byId("state").className = `badge ${line.state}`;
  byId("calibrating").hidden = !line.calibrating;
  const reasons = [
    REASONS[line.state] ?? `Alarms are raised above ${percent(ride.threshold)}.`,
    line.calibrating && "The level is still a guess.",
    line.missing && line.state !== "stale" && `Missing: ${line.missing.join(", ")}.`,
  ];
  setText("reason", reasons.filter(Boolean).join(" "));
  const alarm = ride.alarms.at(-1);
  const held = Boolean(alarm) && line.time - alarm.time < ride.horizon;
  const raised = alarm && `at ${seconds(alarm.time - ride.zero)}, at ${percent(alarm.probability)}`;
  setText("alarm", held ? `Alarm raised ${raised}` : alarm ? `Last alarm ${raised}` : "No alarm yet");
  document.body.classList.toggle("alarming", held);
  const effects = known ? ride.effects : {};
  const largest = Math.max(1, ...Object.values(effects).map(Math.abs));
  byId("effects").replaceChildren(...ride.modalities.map((name) => effectRow(name, effects[name], largest)));
}

function effectRow(name, effect, largest) {
  const verb = Math.abs(effect) < 0.1 ? "little" : effect > 0 ? "raises" : "lowers";
  return html(
    "tr", "",
    html("th", "", Object.hasOwn(MODALITIES, name) ? MODALITIES[name] : name),
    html("td", "", effectBar(effect ?? 0, largest)),
    html("td", "", effect === undefined ? "" : verb),
  );
}

function showAccount({ account, budget, ended }) {
  const figures = {
    "Takeovers": account.takeovers,
    "Caught": account.caught,
    "Missed": account.missed,
    "Alarms": account.alarms,
    "Hits": account.hits,
    "False alarms": account.false_alarms,
    "Median lead time": account.caught ? seconds(account.median_lead_time, 1) : "–",
    "False alarms an hour": account.false_alarms_per_hour?.toFixed(0) ?? "–",
    "Budget an hour": budget,
  };
  const figure = ([name, value]) => html("div", "", html("dt", "quiet", name), html("dd", "", String(value)));
  byId("account").replaceChildren(...Object.entries(figures).map(figure));
  setText("account-title", ended ? "The ride's account" : "The ride so far");
  const unscored = account.takeovers - account.caught - account.missed;
  const unknown = account.alarms - account.hits - account.false_alarms;
  setText("unscored", `Not scored: ${unscored} · Outcome unknown: ${unknown}`);
}

function showCharts(ride, strips) {
  if (ride.now === null) return;
  byId("chart").replaceChildren(...chartParts(ride, ride.recent, ride.now - ride.span, ride.now));
  const length = Math.max(ride.now - ride.start, 10) / strips;
  const strip = (_, index) => {
    const parts = chartParts(ride, ride.whole, ride.start + index * length, ride.start + (index + 1) * length);
    return svg("svg", { class: "chart", role: "img", "aria-label": "The probability over the ride" }, ...parts);
  };
  byId("whole").replaceChildren(...Array.from({ length: strips }, strip));
}

// Once the monitor is gone, a sensor's health is unknown, and only its totals stay true.
function sensorRow(ride, sensor, running) {
  const rate = sensor.rate ? ` ${Number(sensor.rate.toPrecision(sensor.rate < 100 ? 2 : 3))} Hz` : "";
  const lasting = ["absent", "not_used"].includes(sensor.health);
  const badge = running || lasting ? [html("span", `badge ${sensor.health}`, spaced(sensor.health))] : [];
  const total = `${sensor.samples.toLocaleString("en")} samples`;
  const numeric = typeof sensor.latest === "number";
  const latest = numeric ? String(Number(sensor.latest.toPrecision(3))) : (sensor.latest ?? "");
  const measured = numeric && !/^any$|\d/.test(sensor.unit); // "0..1" is a range, and no unit
  const value = running ? [latest, html("span", "quiet", measured ? ` ${sensor.unit.replace("beats per minute", "bpm")}` : "")] : [];
  const faults = Object.entries(sensor.faults).map(([kind, count]) => `${count} ${spaced(kind)}`);
  return html(
    "div", "sensor",
    html("span", "channel", sensor.channel),
    html("span", "", ...badge, html("span", "quiet", lasting ? "" : running ? rate : total)),
    trace(ride, sensor.cells),
    html("span", "value", ...value, html("span", "faults", faults.join(", "))),
  );
}

function showEvents(ride) {
  const takeovers = ride.takeovers.map((each) => [
    each.time,
    `Takeover${each.kind ? ` (${each.kind})` : ""}`,
    { caught: `caught ${each.lead_time?.toFixed(1)} s ahead`, missed: "missed", unscored: "not scored" }[each.outcome],
  ]);
  const alarms = ride.alarms.map((each) => [each.time, `Alarm at ${percent(each.probability)}`, each.outcome]);
  const row = ([time, ...cells]) => html("tr", "", ...[seconds(time - ride.zero, 1), ...cells].map((c) => html("td", "", c)));
  byId("events").tBodies[0].replaceChildren(...[...alarms, ...takeovers].sort((a, b) => a[0] - b[0]).map(row));
}

// `gone` is the state of a monitor that no longer runs.
function show(ride, gone, strips = 1) {
  ride.zero = Math.abs(ride.start) < 3600 ? 0 : Math.floor(ride.start);
  const waiting = { state: ride.now === null ? "waiting" : "warming_up" };
  showHeading(ride);
  showNow(ride, gone ? { state: gone } : (ride.line ?? waiting));
  showAccount(ride);
  showCharts(ride, strips);
  byId("sensors").replaceChildren(...ride.sensors.map((sensor) => sensorRow(ride, sensor, !gone)));
  setText("faults", Object.entries(GENERAL_FAULTS).map(([kind, name]) => `${name}: ${ride.faults[kind] ?? 0}`).join(" · "));
  document.body.classList.toggle("offline", gone === "disconnected");
}

function follow() {
  let latest = null;
  const ask = (path, options) => fetch(path, options).then((response) => response.json()).catch(() => null);
  const take = (ride) => {
    if (latest?.ended) return;
    latest = ride ?? latest;
    if (latest) show(latest, latest.ended ? "ended" : ride ? null : "disconnected");
    else setText("state", "disconnected");
  };
  async function refresh() {
    const ride = await ask("state", { signal: AbortSignal.timeout(PATIENCE) });
    if (!(ride ?? latest)?.ended) setTimeout(refresh, EVERY);
    take(ride);
  }
  // A hidden tab's timers may wait a minute, but an answer reaches it at once.
  async function awaitEnd() {
    const ride = await ask("end");
    if (ride?.ended) take(ride);
    else if (!latest?.ended) setTimeout(awaitEnd, ride ? 0 : PATIENCE);
  }
  refresh();
  awaitEnd();
}

byId("legend").replaceChildren(...legend().map((entry) => html("span", "", ...entry)));
if (byId("saved")) {
  const ride = JSON.parse(byId("saved").textContent);
  document.body.classList.add("is-saved");
  show(ride, "ended", Math.min(Math.ceil((ride.now - ride.start) / STRIP), MOST_STRIPS) || 1);
  setText("whole-title", `Probability of a takeover within ${ride.horizon} s`);
  showEvents(ride);
} else {
  follow();
}
