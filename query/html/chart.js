// Draws figures across runs. A line is {name, style, readings, marks}: each run's {value, lowest,
// highest} or null, and the runs that are change points.

const MARGIN = { left: 52, right: 8, top: 10, bottom: 26 };
const MOST_RUNS_WITH_DOTS = 24;

// A round step that divides `range` into three to six.
function tickStep(range) {
  const unit = 10 ** Math.floor(Math.log10(range / 3));
  return unit * [1, 2, 5, 10].find((factor) => range / (unit * factor) <= 6);
}

// Path data through points, broken where one is null.
function trace(points) {
  return points.map((point, i) =>
    (point ? `${points[i - 1] ? "L" : "M"}${point[0].toFixed(1)},${point[1].toFixed(1)}` : "")).join("");
}

// A measure of chains reads a cell. An axis starts at 0, unless its measure has a `leastRange`.
const HITS = {
  name: "Hits",
  tick: (value) => `${value}%`,
  format: percent,
  read: (cell) => (cell === undefined ? null : { value: cell?.hits ?? 0, lowest: cell?.lowest ?? 0, highest: cell?.highest ?? 0 }),
  shows: () => true,
};
const CYCLES = {
  name: "Cycles per execution",
  tick: String,
  format: cyclesText,
  read: (cell) => (cell?.cycles ? { value: cell.cycles, lowest: cell.cycles, highest: cell.cycles } : null),
  shows: (verdict) => verdict.name === "slower" || verdict.name === "faster",
};

function chainLine(row, cells, measure, style) {
  const changesOfChain = cells === row.chain.cells ? row.chain.changes : [];
  return {
    style, name: `${row.id.slice(0, 8)} ${row.route}`, readings: cells.map(measure.read),
    marks: changesOfChain.filter(({ verdict }) => measure.shows(verdict)).map(({ run }) => run),
  };
}

function makeScales(lines, measure, width, height) {
  const readings = lines.flatMap((line) => line.readings).filter(Boolean);
  let highest = Math.max(...readings.map((reading) => reading.highest), 0.01), lowest = 0;
  if (measure.leastRange) {
    lowest = Math.min(...readings.map((reading) => reading.lowest), highest);
    const room = Math.max(0, measure.leastRange - (highest - lowest)) / 2;
    [lowest, highest] = [Math.max(0, lowest - room), highest + room];
  }
  const step = tickStep(highest - lowest), first = Math.floor(lowest / step), ticks = Math.ceil(highest / step) - first;
  const slot = (width - MARGIN.left - MARGIN.right) / runs.length;
  return {
    width, height, slot,
    ticks: Array.from({ length: ticks + 1 }, (_, i) => Number(((first + i) * step).toPrecision(6))),
    x: (run) => MARGIN.left + (run + 0.5) * slot,
    y: (value) => height - MARGIN.bottom - ((value / step - first) / ticks) * (height - MARGIN.top - MARGIN.bottom),
    runAt: (x) => Math.min(runs.length - 1, Math.max(0, Math.floor((x - MARGIN.left) / slot))),
  };
}

// As many tags as fit, those of `stressed` first.
function drawTags(scales, stressed) {
  const placed = [];
  for (const run of new Set([...stressed, 0, runs.length - 1, ...runs.keys()])) {
    const half = labels[run].length * 3.5, x = Math.max(half, Math.min(scales.x(run), scales.width - half));
    if (placed.every((other) => Math.abs(other.x - x) > other.half + half + 10)) placed.push({ run, half, x });
  }
  return placed.map(({ run, x }) => graphic("text", {
    x, y: scales.height - 7, "text-anchor": "middle", class: stressed.includes(run) ? "tag picked" : "tag",
  }, labels[run]));
}

// A drift is a bar above the plot, so that it hides no step within it.
function drawSpan(scales, pair) {
  const x = scales.x(pair.old), width = scales.x(pair.new) - x, tone = toneOf(pair.change?.growth);
  return graphic("rect", pair.change?.shape === "drift" ? { class: `drift ${tone}`, x, width, y: 0, height: 5, rx: 2.5 }
    : { class: `span ${tone}`, x, width, y: MARGIN.top, height: scales.height - MARGIN.top - MARGIN.bottom });
}

function drawFrame(scales, measure, spans) {
  return [
    ...(runs.length > 2 ? spans : []).map((pair) => drawSpan(scales, pair)),
    ...scales.ticks.flatMap((tick) => [
      graphic("line", { class: "gridline", x1: MARGIN.left, x2: scales.width - MARGIN.right, y1: scales.y(tick), y2: scales.y(tick) }),
      graphic("text", { x: MARGIN.left - 8, y: scales.y(tick) + 4, "text-anchor": "end" }, measure.tick(tick)),
    ]),
    ...drawTags(scales, [...spans.map((pair) => pair.new), ...spans.map((pair) => pair.old)]),
  ];
}

function drawLine(line, scales) {
  const points = (field) => line.readings.map((reading, run) => reading && [scales.x(run), scales.y(reading[field])]);
  const middle = points("value"), low = points("lowest"), high = points("highest");
  const parts = [];
  if (line.readings.every(Boolean) && line.readings.some((reading) => reading.highest > reading.lowest)) {
    parts.push(graphic("path", { class: "spread", d: `${trace([...high, ...[...low].reverse()])}Z` }));
  }
  parts.push(graphic("path", { class: "curve", d: trace(middle) }));
  middle.forEach((point, run) => {
    const alone = !middle[run - 1] && !middle[run + 1];
    if (!point || (runs.length > MOST_RUNS_WITH_DOTS && !alone)) return;
    parts.push(graphic("path", { class: "whisker", d: trace([low[run], high[run]]) }),
      graphic("circle", { class: "dot", cx: point[0], cy: point[1], r: alone ? 4 : 2.5 }));
  });
  for (const run of line.marks.filter((each) => middle[each])) {
    parts.push(graphic("path", { class: "change-point", d: `M${middle[run][0]},${middle[run][1] - 6}l6,6l-6,6l-6,-6Z` }));
  }
  return graphic("g", { class: "series", style: line.style }, parts);
}

function describeRun(lines, measure, run) {
  const { recordings, samples, meta } = runs[run];
  return [
    span("route", tagOf(run)),
    span("clip soft", [counted(samples, "sample"), counted(recordings, "recording"), ...meta].join(", ")),
    ...lines.map(({ name, style, readings, marks }) => element("div", { class: "tip-row", style },
      span("swatch"), span("clip", name),
      span("", marks.includes(run) ? "\u25c7 " : "", measure.format(readings[run]?.value, run)))),
  ];
}

// It shades `pair`, or else each of `spans`. A click calls `pick` with a run. The chart is drawn by
// its `draw` method, once it is in the document and has a width.
function chart(lines, measure, { pair, spans = [pair], height, pick }) {
  const box = element("div", { class: "chart" });
  box.draw = () => {
    const scales = makeScales(lines, measure, box.clientWidth, height);
    const tip = element("div", { class: "tip", hidden: "" });
    const cursor = graphic("line", { class: "cursor", y1: MARGIN.top, y2: height - MARGIN.bottom, hidden: "" });
    const runUnder = (event) => scales.runAt(event.clientX - box.getBoundingClientRect().left);
    const setHidden = (hidden) => [tip, cursor].forEach((node) => node.toggleAttribute("hidden", hidden));
    const point = (event) => {
      const run = runUnder(event), x = scales.x(run);
      fill(cursor, { x1: x, x2: x }, []);
      tip.replaceChildren(...describeRun(lines, measure, run));
      setHidden(false);
      tip.style.left = `${Math.max(0, x > scales.width / 2 ? x - tip.offsetWidth - 14 : x + 14)}px`;
    };
    box.replaceChildren(graphic("svg", {
      height, role: "img", "aria-label": `${measure.name} across ${counted(runs.length, "run")}`,
      pointermove: point, pointerleave: () => setHidden(true), click: (event) => pick(runUnder(event)),
    }, drawFrame(scales, measure, spans), cursor, lines.map((line) => drawLine(line, scales))), tip);
  };
  return box;
}

function chartCaption() {
  const spread = runs.some((run) => run.recordings > 1) ? "Band: lowest to highest repeat. " : "";
  return span("caption", `${spread}\u25c7 Change point. Click a run to compare it with the one before.`);
}

function sparkline(cells, pair, width, height) {
  const highest = Math.max(...cells.map((cell) => cell?.hits ?? 0), 1e-9);
  const points = cells.map((cell, run) =>
    cell !== undefined && [(run / (runs.length - 1)) * width, height - ((cell?.hits ?? 0) / highest) * height]);
  return graphic("svg", { class: "spark", width, height, "aria-hidden": "true" },
    graphic("path", { class: "curve", d: trace(points) }),
    SIDES.map((side) => graphic("circle", { class: "dot", cx: points[pair[side]][0], cy: points[pair[side]][1], r: 2.4 })));
}
