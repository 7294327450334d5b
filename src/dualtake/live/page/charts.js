"use strict";

// Horizontal places are percentages, so a chart fits any screen or paper without being redrawn.
// Names come from users and their devices, so they only ever enter the page as text nodes.

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const scale = (from, to, low, high) => (value) => low + ((value - from) / (to - from)) * (high - low);
const percent = (share) => `${(100 * share).toFixed(share < 0.095 && share > 0 ? 1 : 0)}%`;
const seconds = (time, digits = 0) => `${time.toFixed(digits)} s`;
const stretched = (...paths) => svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", overflow: "visible" }, ...paths);

// Outcomes differ in shape as well as in colour.
const SHAPES = {
  hit: "M-5,0a5,5 0 1,0 10,0a5,5 0 1,0 -10,0",
  unknown: "M-4,0a4,4 0 1,0 8,0a4,4 0 1,0 -8,0",
  false: "M-4,-4L4,4M-4,4L4,-4",
  caught: "M-5,-4H5L0,5Z",
  missed: "M-5,-4H5L0,5Z",
  unscored: "M-3,-3H3V3H-3Z",
};

function mark(kind, outcome, x, y, title = "") {
  const shape = svg("path", { class: `${kind} ${outcome}`, d: SHAPES[outcome] }, svg("title", {}, title));
  return svg("svg", { x, y, overflow: "visible" }, shape);
}

function legend() {
  const line = (kind) => svg("line", { class: kind, x1: 0, x2: 18, y1: 7, y2: 7 });
  const box = (kind) => svg("rect", { class: kind, width: 18, height: 14 });
  return [
    ["threshold", line("threshold")],
    ["hit", mark("alarm", "hit", 9, 7)],
    ["false alarm", mark("alarm", "false", 9, 7)],
    ["outcome unknown", mark("alarm", "unknown", 9, 7)],
    ["takeover caught", mark("takeover", "caught", 9, 7)],
    ["missed", mark("takeover", "missed", 9, 7)],
    ["not scored", mark("takeover", "unscored", 9, 7)],
    ["intervening", box("intervening")],
    ["no prediction", box("blank")],
  ].map(([name, symbol]) => [svg("svg", { class: "key" }, symbol), name]);
}

function ticks(from, to, most) {
  const steps = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600];
  const step = steps.find((each) => (to - from) / each <= most) ?? 86400;
  const first = Math.ceil(Math.max(from, 0) / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

// The curve's points from `from` to `to`, in runs of windows that follow each other and are alike.
function runs(curve, from, to) {
  const found = [];
  curve.time.forEach((time, i) => {
    if (time < from || time > to) return;
    const point = { time, probability: curve.probability[i], threshold: curve.threshold[i] };
    const last = found.at(-1)?.at(-1);
    const alike = last && (last.probability === null) === (point.probability === null);
    if (!(alike && time - last.time < 1.9 * curve.step)) found.push([]);
    found.at(-1).push(point);
  });
  return found;
}

function chartParts(ride, curve, from, to) {
  const x = scale(from, to, 0, 100);
  const y = scale(0, 1, 100, 0);
  const within = (event) => event.time >= from && event.time <= to;
  const box = (kind, start, end) => {
    const left = Math.max(x(start), 0);
    return svg("rect", { class: kind, x: `${left}%`, width: `${Math.max(x(end) - left, 0)}%`, height: "100%" });
  };
  const parts = [box("blank", ride.start, Math.min(ride.now, to))];
  const paths = { probability: "", threshold: "" };
  for (const run of runs(curve, from, to)) {
    const edges = [run[0].time - curve.step, run.at(-1).time];
    if (ride.now - edges[1] < 1.5 * curve.step) edges[1] = Math.min(ride.now, to);
    parts.push(box("predicted", ...edges));
    const onset = ride.takeovers.find((each) => each.time > edges[0] && each.time <= run[0].time);
    if (run[0].probability === null) parts.push(box("intervening", onset?.time ?? edges[0], edges[1]));
    else for (const name in paths) paths[name] += `M${run.map((p) => `${x(p.time)},${y(p[name])}`).join("L")}h0`;
  }
  for (const at of [0, 0.5, 1]) {
    parts.push(
      svg("line", { class: "grid", x2: "100%", y1: `${y(at)}%`, y2: `${y(at)}%` }),
      svg("text", { x: -6, y: `${y(at)}%`, dy: 4, "text-anchor": "end" }, percent(at)),
    );
  }
  for (const at of ticks(from - ride.zero, to - ride.zero, 6)) {
    const place = { x: `${x(at + ride.zero)}%`, y: "100%", dy: 15, "text-anchor": "middle" };
    parts.push(svg("text", place, seconds(at)));
  }
  const when = (event) => seconds(event.time - ride.zero, 1);
  for (const each of ride.takeovers.filter(within)) {
    const at = `${x(each.time)}%`;
    parts.push(svg("line", { class: "onset", x1: at, x2: at, y2: "100%" }));
    parts.push(mark("takeover", each.outcome, at, -6, `Takeover at ${when(each)}`));
  }
  parts.push(stretched(...["threshold", "probability"].map((name) => svg("path", { class: name, d: paths[name] }))));
  for (const each of ride.alarms.filter(within)) {
    const title = `Alarm at ${when(each)}, at ${percent(each.probability)}`;
    parts.push(mark("alarm", each.outcome, `${x(each.time)}%`, `${y(each.probability)}%`, title));
  }
  return parts;
}

// Each stretch without a gap is a band from the lowest to the highest value of its cells.
function trace(ride, allCells) {
  const cells = allCells.filter((cell) => cell[0] >= ride.now - ride.span);
  const x = scale(ride.now - ride.span, ride.now, 0, 100);
  const low = Math.min(...cells.map((cell) => cell[1]));
  const high = Math.max(...cells.map((cell) => cell[2]));
  const y = high > low ? scale(low, high, 92, 8) : () => 50;
  const stretches = [];
  cells.forEach((cell, index) => {
    if (!index || cell[0] - cells[index - 1][0] > 5 * ride.cell) stretches.push([]);
    stretches.at(-1).push(cell);
  });
  const edge = (stretch, side) => stretch.map((cell) => `${x(cell[0])},${y(cell[side])}`);
  const bands = stretches.map((s) => `M${[...edge(s, 2), ...edge(s, 1).reverse()].join("L")}Z`);
  return svg("svg", { class: "trace" }, stretched(svg("path", { class: "range", d: bands.join("") })));
}

function effectBar(effect, largest) {
  const width = (50 * Math.abs(effect)) / largest;
  const place = { x: `${effect > 0 ? 50 : 50 - width}%`, width: `${width}%`, y: 5, height: 12 };
  const axis = svg("line", { class: "grid", x1: "50%", x2: "50%", y2: 22 });
  return svg("svg", {}, axis, svg("rect", { class: effect > 0 ? "raises" : "lowers", ...place }));
}
