// Draws chains across runs: a line each, with the spread of repeats and the change points.

const MARGIN = { left: 52, right: 8, top: 10, bottom: 26 };
const MOST_RUNS_WITH_DOTS = 24;

// A round step that divides `highest` into three to six.
function tickStep(highest) {
  const unit = 10 ** Math.floor(Math.log10(highest / 3));
  return unit * [1, 2, 5, 10].find((factor) => highest / (unit * factor) <= 6);
}

// Path data through points, broken where one is null.
function trace(points) {
  return points.map((point, i) =>
    (point ? `${points[i - 1] ? "L" : "M"}${point[0].toFixed(1)},${point[1].toFixed(1)}` : "")).join("");
}

// A measure gives each run's {value, lowest, highest}, or null where it has none.
const HITS = {
  name: "Hits",
  tick: (value) => `${value}%`,
  format: percent,
  read: (cell) => ({ value: cell?.hits ?? 0, lowest: cell?.lowest ?? 0, highest: cell?.highest ?? 0 }),
  shows: () => true,
};
const CYCLES = {
  name: "Cycles per execution",
  tick: String,
  format: cyclesText,
  read: (cell) => (cell?.cycles ? { value: cell.cycles, lowest: cell.cycles, highest: cell.cycles } : null),
  shows: (verdict) => verdict.name === "slower" || verdict.name === "faster",
};

function makeScales(lines, width, height) {
  const highest = Math.max(...lines.flatMap((line) => line.readings.map((reading) => reading?.highest ?? 0)), 0.01);
  const step = tickStep(highest), ticks = Math.ceil(highest / step);
  const slot = (width - MARGIN.left - MARGIN.right) / runs.length;
  return {
    width, height, slot,
    ticks: Array.from({ length: ticks + 1 }, (_, i) => Number((i * step).toPrecision(6))),
    x: (run) => MARGIN.left + (run + 0.5) * slot,
    y: (value) => height - MARGIN.bottom - (value / (ticks * step)) * (height - MARGIN.top - MARGIN.bottom),
    runAt: (x) => Math.min(runs.length - 1, Math.max(0, Math.floor((x - MARGIN.left) / slot))),
  };
}

// As many tags as fit, the two that are picked first.
function drawTags(scales, pair) {
  const longest = Math.max(12, Math.floor(scales.slot / 7.5));
  const placed = [];
  for (const run of new Set([pair.new, pair.old, ...runs.keys()])) {
    const tag = runs[run].tag.length > longest ? `\u2026${runs[run].tag.slice(1 - longest)}` : runs[run].tag;
    const half = tag.length * 3.5, x = Math.min(scales.x(run), scales.width - half);
    if (placed.every((other) => Math.abs(other.x - x) > other.half + half + 10)) placed.push({ run, tag, half, x });
  }
  return placed.map(({ run, tag, x }) => graphic("text", {
    x, y: scales.height - 7, "text-anchor": "middle", class: run === pair.old || run === pair.new ? "picked" : null,
  }, tag));
}

function drawFrame(scales, measure, pair) {
  const left = scales.x(pair.old);
  return [
    runs.length > 2 && graphic("rect", {
      class: "span", x: left, width: scales.x(pair.new) - left,
      y: MARGIN.top, height: scales.height - MARGIN.top - MARGIN.bottom,
    }),
    ...scales.ticks.flatMap((tick) => [
      graphic("line", { class: "gridline", x1: MARGIN.left, x2: scales.width - MARGIN.right, y1: scales.y(tick), y2: scales.y(tick) }),
      graphic("text", { x: MARGIN.left - 8, y: scales.y(tick) + 4, "text-anchor": "end" }, measure.tick(tick)),
    ]),
    ...drawTags(scales, pair),
  ];
}

function drawLine(line, scales, measure) {
  const points = (field) => line.readings.map((reading, run) => reading && [scales.x(run), scales.y(reading[field])]);
  const middle = points("value"), low = points("lowest"), high = points("highest");
  const parts = [];
  if (line.readings.some((reading) => reading && reading.highest > reading.lowest)) {
    parts.push(graphic("path", { class: "spread", d: `${trace([...high, ...[...low].reverse()])}Z` }));
  }
  parts.push(graphic("path", { class: "curve", d: trace(middle) }));
  middle.forEach((point, run) => {
    const alone = !middle[run - 1] && !middle[run + 1];
    if (!point || (runs.length > MOST_RUNS_WITH_DOTS && !alone)) return;
    parts.push(graphic("path", { class: "whisker", d: trace([low[run], high[run]]) }),
      graphic("circle", { class: "dot", cx: point[0], cy: point[1], r: 2.5 }));
  });
  for (const { run, verdict } of line.chain.changes) {
    if (!middle[run] || !measure.shows(verdict)) continue;
    parts.push(graphic("path", { class: "change-point", d: `M${middle[run][0]},${middle[run][1] - 6}l6,6l-6,6l-6,-6Z` }));
  }
  return graphic("g", { class: "series", style: line.style }, parts);
}

function describeRun(lines, measure, run) {
  const { tag, recordings, samples, meta } = runs[run];
  return [
    clipped("route", tag),
    span("clip soft", [counted(samples, "sample"), counted(recordings, "recording"), ...meta].join(", ")),
    ...lines.map(({ chain, name, style, readings }) => element("div", { class: "tip-row", style },
      span("swatch"), span("clip", name),
      span("", chain.changes.some((change) => change.run === run) ? "\u25c7 " : "", measure.format(readings[run]?.value)))),
  ];
}

// `series` is [{chain, name, style}]. A click calls `pick` with a run. The chart is drawn by its
// `draw` method, once it is in the document and has a width.
function chart(series, measure, pair, height, pick) {
  const lines = series.map((one) => ({ ...one, readings: one.chain.cells.map(measure.read) }));
  const box = element("div", { class: "chart" });
  box.draw = () => {
    const scales = makeScales(lines, box.clientWidth, height);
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
    }, drawFrame(scales, measure, pair), cursor, lines.map((line) => drawLine(line, scales, measure))), tip);
  };
  return box;
}

function chartCaption() {
  const spread = runs.some((run) => run.recordings > 1) ? "Band: lowest to highest repeat. " : "";
  return span("caption", `${spread}\u25c7 Change point. Click a run to compare it with the one before.`);
}

function sparkline(chain, pair, width, height) {
  const highest = Math.max(...runs.map((_, run) => hitsIn(chain, run)), 1e-9);
  const points = runs.map((_, run) =>
    [(run / (runs.length - 1)) * width, height - (hitsIn(chain, run) / highest) * height]);
  return graphic("svg", { class: "spark", width, height, "aria-hidden": "true" },
    graphic("path", { class: "curve", d: trace(points) }),
    SIDES.map((side) => graphic("circle", { class: "dot", cx: points[pair[side]][0], cy: points[pair[side]][1], r: 2.4 })));
}

