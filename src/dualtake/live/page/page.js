"use strict";

// Names come from users and their devices, so they only ever enter the page as text nodes.
const EVERY = 250; // ms between two questions to the monitor
const PATIENCE = 2000; // ms, after which the monitor counts as gone
const REASONS = {
  waiting: "No sample has come yet.",
  warming_up: "Collecting the first window.",
  intervening: "The person has taken over.",
  stale: "No sensor has current data.",
  disconnected: "The monitor has stopped, or does not answer.",
};

const byId = (id) => document.getElementById(id);
const spaced = (name) => name.replaceAll("_", " ");

function html(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const scale = (from, to, low, high) => (value) => low + ((value - from) / (to - from)) * (high - low);

function showNow(line, alarming, effects) {
  const known = typeof line.probability === "number";
  byId("probability").textContent = known ? `${(100 * line.probability).toFixed(0)}%` : "–";
  if (byId("state").textContent !== spaced(line.state)) byId("state").textContent = spaced(line.state);
  byId("state").className = `badge ${line.state}`;
  byId("alarm").hidden = !alarming;
  byId("reason").textContent =
    REASONS[line.state] ?? (line.missing ? `Missing: ${line.missing.join(", ")}` : "");
  document.body.classList.toggle("alarming", alarming);
  document.body.classList.toggle("offline", line.state === "disconnected");
  const largest = Math.max(1, ...Object.values(effects).map(Math.abs));
  const rows = Object.entries(effects).map(([name, effect]) => effectRow(name, effect, largest));
  byId("effects").replaceChildren(...rows);
}

function effectRow(name, effect, largest) {
  const width = (50 * Math.abs(effect)) / largest;
  const bar = svg("rect", {
    class: effect > 0 ? "raises" : "lowers",
    x: `${effect > 0 ? 50 : 50 - width}%`, width: `${width}%`, y: 5, height: 12,
  });
  const axis = svg("line", { class: "grid", x1: "50%", x2: "50%", y1: 0, y2: 22 });
  const size = Math.abs(effect).toFixed(2);
  const sign = Number(size) === 0 ? "" : effect > 0 ? "+" : "−";
  const label = html("th", "", name === "can" ? "CAN" : spaced(name));
  return html("tr", "", label, html("td", "", svg("svg", {}, axis, bar)), html("td", "", sign + size));
}

function drawChart(ride, x, width) {
  const bottom = byId("chart").clientHeight - 20;
  const y = scale(0, 1, bottom, 6);
  const level = (kind, at) => svg("line", { class: kind, x1: 0, x2: width, y1: y(at), y2: y(at) });
  const parts = [];
  for (const at of [0, 0.25, 0.5, 0.75, 1]) {
    const place = { x: -6, y: y(at) + 4, "text-anchor": "end" };
    parts.push(level("grid", at), svg("text", place, `${100 * at}%`));
  }
  for (let back = 0; back <= ride.span; back += 20) {
    const place = { x: x(ride.now - back), y: bottom + 16, "text-anchor": "middle" };
    parts.push(svg("text", place, back ? `−${back} s` : "now"));
  }
  let path = "";
  const alarms = [];
  ride.lines.forEach((line, index) => {
    const right = x(line.time);
    if (right < 0) return;
    if (line.probability === null) {
      const left = Math.max(x(line.time - ride.stride), 0);
      const box = { x: left, width: right - left, y: y(1), height: bottom - y(1) };
      parts.push(svg("rect", { class: line.state, "shape-rendering": "crispEdges", ...box }));
      return;
    }
    // The curve breaks where there was no prediction.
    const joined = path && ride.lines[index - 1].probability !== null;
    path += `${joined ? "L" : "M"}${right},${y(line.probability)}h0`;
    if (line.alarm) alarms.push(svg("circle", { class: "alarm", cx: right, cy: y(line.probability), r: 5 }));
  });
  for (const at of ride.takeovers.map(x).filter((at) => at >= 0)) {
    parts.push(svg("line", { class: "takeover", x1: at, x2: at, y1: y(1), y2: bottom }));
  }
  const threshold = `threshold ${(100 * ride.threshold).toFixed(0)}%`;
  byId("chart").replaceChildren(
    ...parts,
    level("threshold", ride.threshold),
    svg("text", { x: width + 10, y: y(ride.threshold) + 4 }, threshold),
    svg("path", { class: "curve", d: path }),
    ...alarms,
  );
}

// Each stretch without a gap is a band from the lowest to the highest value of its cells.
function trace(cells, cell, x) {
  const low = Math.min(...cells.map((c) => c[1]));
  const high = Math.max(...cells.map((c) => c[2]));
  const y = high > low ? scale(low, high, 24, 2) : () => 13;
  const stretches = [];
  cells.forEach((c, index) => {
    if (!index || c[0] - cells[index - 1][0] > 5 * cell) stretches.push([]);
    stretches.at(-1).push(c);
  });
  const edge = (stretch, side) => stretch.map((c) => `${x(c[0] + cell / 2)},${y(c[side])}`);
  const bands = stretches.map((s) => `M${[...edge(s, 2), ...edge(s, 1).reverse()].join("L")}Z`);
  return svg("svg", {}, svg("path", { class: "range", d: bands.join("") }));
}

function sensorRow(sensor, cell, x) {
  const rate = sensor.rate ? ` ${Number(sensor.rate.toPrecision(sensor.rate < 100 ? 2 : 3))} Hz` : "";
  const health = [html("span", `badge ${sensor.health}`, sensor.health), html("span", "quiet", rate)];
  const numeric = typeof sensor.latest === "number";
  const value = numeric ? String(Number(sensor.latest.toPrecision(3))) : (sensor.latest ?? "");
  const faults = Object.entries(sensor.faults).map(([kind, count]) => `${count} ${spaced(kind)}`);
  const measured = numeric && !/^any$|\d/.test(sensor.unit); // "0..1" is a range, and no unit
  const unit = html("span", "quiet", measured ? ` ${sensor.unit}` : "");
  return html(
    "tr", "",
    html("th", "", sensor.channel),
    html("td", "", ...health),
    html("td", "", trace(sensor.cells.filter((c) => x(c[0]) >= 0), cell, x)),
    html("td", "", value, unit, html("span", "faults", faults.join(", "))),
  );
}

function show(ride) {
  const line = ride.lines.at(-1) ?? { state: ride.now === null ? "waiting" : "warming_up" };
  const recent = (each) => each.alarm && ride.now - each.time < ride.horizon;
  showNow(line, ride.lines.some(recent), ride.effects);
  byId("model").textContent = ride.model;
  byId("question").textContent = `Takeover within ${ride.horizon} s`;
  byId("clock").textContent = ride.mobility + (ride.now === null ? "" : ` · ${ride.now.toFixed(0)} s`);
  const width = byId("chart").clientWidth;
  const x = scale(ride.now - ride.span, ride.now ?? 0, 0, width);
  drawChart(ride, x, width);
  byId("sensors").replaceChildren(...ride.sensors.map((sensor) => sensorRow(sensor, ride.cell, x)));
}

async function refresh() {
  const ride = await fetch("state", { signal: AbortSignal.timeout(PATIENCE) })
    .then((response) => response.json())
    .catch(() => null);
  setTimeout(refresh, EVERY);
  if (ride) show(ride);
  else showNow({ state: "disconnected" }, false, {});
}

refresh();
