// Ties the views to the address, the header and the keyboard. The fragment holds what a link needs.

const byId = (id) => document.getElementById(id);
const settings = { search: "", onlySignificant: false, column: null, rising: false, withInstructions: true };
let place = null; // {pair, row, problems}

function readRun(fields, name, problems) {
  const run = runKeys.indexOf(fields.get(name));
  if (run < 0 && fields.has(name)) problems.push(`This page has no run ${fields.get(name)}.`);
  return run < 0 ? null : run;
}

function readPair(fields, problems) {
  const [before, after] = SIDES.map((side) => readRun(fields, side, problems));
  const second = after ?? runs.length - 1, first = before ?? Math.max(second - 1, 0);
  if (first !== second) return { old: Math.min(first, second), new: Math.max(first, second) };
  return first > 0 ? { old: first - 1, new: first } : { old: 0, new: Math.min(1, runs.length - 1) };
}

function readPlace() {
  const fields = new URLSearchParams(location.hash.slice(1)), problems = [];
  const pair = readPair(fields, problems), prefix = fields.get("chain")?.toLowerCase();
  const found = prefix ? findRows(prefix, pair, readRun(fields, "of", problems)) : [];
  const unique = found.length === 1 || (found.length > 1 && prefix.length === 16);
  if (prefix && !unique) {
    problems.push(found.length ? `Several chains start with ${prefix}.` : `This page has no chain ${prefix}; try hsdb show.`);
  }
  return { pair, problems, row: unique ? found[0] : null };
}

// Picks other runs, and stays with the open chain under the id that it has there.
function go(pair) {
  const open = place.row, there = open && rowsOf(pair).filter((row) => row.chain === open.chain);
  location.hash = linkTo(pair, open && (there.length === 1 ? there[0] : open));
}

function pickStep(run) {
  go({ old: Math.max(run - 1, 0), new: Math.max(run, 1) });
}

function shiftRuns(by) {
  const pair = { old: place.pair.old + by, new: place.pair.new + by };
  if (pair.old >= 0 && pair.new < runs.length) go(pair);
}

// The old run always comes before the new one, so picking one may push the other along.
function pickSide(side, run) {
  const { pair } = place;
  go(side === "old" ? { old: run, new: Math.max(pair.new, run + 1) } : { old: Math.min(pair.old, run - 1), new: run });
}

const drawCharts = () => document.querySelectorAll(".chart").forEach((box) => box.draw());
const chainLinks = () => [...document.querySelectorAll(".chains a")];

function render() {
  const previous = place;
  place = readPlace();
  const { pair, row, problems } = place;
  const view = row ? detail(row, pair, settings, pickStep) : overview(pair, settings, pickStep);
  byId("main").replaceChildren(
    ...problems.map((problem) => element("p", { class: "notice", role: "alert" }, problem)), ...view.filter(Boolean));
  drawCharts();
  SIDES.forEach((side) => { byId(side).value = pair[side]; });
  byId("earlier").disabled = pair.old === 0;
  byId("later").disabled = pair.new === runs.length - 1;
  byId("home").href = linkTo(pair);
  document.title = `${document.querySelector("h1").textContent} \u00b7 ${data.title ?? "hsdb"}`;
  if (!previous || previous.row?.chain === row?.chain) return;

  // Coming back from a chain, go on from its row.
  const link = !row && chainLinks().find(({ hash }) => hash === linkTo(pair, previous.row));
  window.scrollTo(0, 0);
  (link || document.querySelector("h1")).focus();
}

function moveThroughChains(by) {
  if (place.row) {
    const rows = arrange(rowsOf(place.pair), settings);
    const next = rows[rows.findIndex((row) => row.id === place.row.id && row.run === place.row.run) + by];
    if (next) location.assign(linkTo(place.pair, next));
    return;
  }
  const links = chainLinks();
  links[Math.max(0, links.indexOf(document.activeElement) + by)]?.focus();
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
}

const toggleTheme = () => setTheme(document.documentElement.dataset.theme !== "dark");

const KEYS = new Map([
  ["/", () => byId("search")?.focus()],
  ["j", () => moveThroughChains(1)],
  ["k", () => moveThroughChains(-1)],
  ["[", () => shiftRuns(-1)],
  ["]", () => shiftRuns(1)],
  ["i", () => byId("instructions")?.click()],
  ["t", toggleTheme],
  ["Escape", () => place.row && location.assign(linkTo(place.pair))],
]);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  let action = KEYS.get(event.key);
  if (event.target.id === "search") {
    const leaves = event.key === "Enter" || event.key === "ArrowDown";
    action = leaves ? () => chainLinks()[0]?.focus() : null;
  } else if (event.target.tagName === "SELECT" && event.key !== "Escape") {
    action = null;
  }
  if (!action) return;
  event.preventDefault();
  action();
}

function leftOutText() {
  const shares = runs.map((_, run) => chains.reduce((sum, chain) => sum + hitsIn(chain, run), 0));
  const range = (values) => [...new Set([Math.min(...values), Math.max(...values)].map((value) => `${value.toFixed(1)}%`))].join(" to ");
  const which = chains.length === data.allChains ? `all ${counted(chains.length, "chain")}`
    : `${whole(chains.length)} of ${counted(data.allChains, "chain")}: the hottest and the most changed` +
      (data.filtered ? " of those that its options selected" : "");
  return [
    `This page has ${which}. They hold ${range(shares)} of a run's hits, and ${range(runs.map((run) => run.unchained))} is unchained.`,
    "Verdicts are judged over all chains, with a false discovery rate of 5% for each two runs.",
    ...data.notes.map((note) => `${note[0].toUpperCase()}${note.slice(1)}.`),
    `Made by hsdb ${data.version}.`,
  ].filter(Boolean).join(" ");
}

function start() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  setTheme(system.matches);
  system.addEventListener("change", () => setTheme(system.matches));
  byId("title").textContent = [data.title, data.event, counted(runs.length, "run")].filter(Boolean).join(" \u00b7 ");
  byId("left-out").textContent = leftOutText();
  byId("picker").hidden = runs.length < 2;
  for (const side of SIDES) {
    const options = runs.map((run, value) => element("option", { value }, run.tag));
    fill(byId(side), { change: (event) => pickSide(side, Number(event.target.value)) },
      side === "old" ? options.slice(0, -1) : options.slice(1));
  }
  byId("earlier").addEventListener("click", () => shiftRuns(-1));
  byId("later").addEventListener("click", () => shiftRuns(1));
  byId("theme").addEventListener("click", toggleTheme);
  document.addEventListener("keydown", onKey);
  window.addEventListener("hashchange", render);
  window.addEventListener("resize", drawCharts);
  render();
}

start();
