// Ties the views to the address, the header and the keyboard. The fragment holds what a link needs.

const byId = (id) => document.getElementById(id);
const settings = { search: "", onlySignificant: false, column: null, rising: false, withInstructions: true };
// The view that is shown: {kind, link, pair, problems}, with `row` for a chain and `finding` for a finding.
let place = null;
const openers = {}; // by kind: the view of a wider kind from which the last such view was opened
const departures = new Map(); // by a view's link: where the reader was when leaving it

function readRun(fields, name, problems) {
  const run = runKeys.indexOf(fields.get(name));
  if (run < 0 && fields.has(name)) problems.push(`This page has no run ${fields.get(name)}.`);
  return run < 0 ? null : run;
}

function readPair(fields, problems) {
  const [before, after] = SIDES.map((side) => readRun(fields, side, problems));
  const second = after ?? runs.length - 1, first = before ?? Math.max(second - 1, 0);
  const pair = first !== second ? { old: Math.min(first, second), new: Math.max(first, second) }
    : first > 0 ? { old: first - 1, new: first } : { old: 0, new: Math.min(1, runs.length - 1) };
  if ((before ?? pair.old) !== pair.old || (after ?? pair.new) !== pair.new) {
    const fault = first > second ? `The link has ${labels[first]} as the old run and ${labels[second]} as the new one`
      : `The link leaves nothing to compare ${labels[first]} with`;
    problems.push(`${fault}. This page compares runs in their order, so it shows ${labels[pair.old]} to ${labels[pair.new]}.`);
  }
  return pair;
}

function readChain(fields, pair, problems) {
  const prefix = fields.get("chain")?.toLowerCase();
  if (!prefix) return null;
  const found = findRows(prefix, pair, readRun(fields, "of", problems));
  if (found.length === 1 || (found.length > 1 && prefix.length === 16)) return found[0];
  problems.push(found.length ? `Several chains start with ${prefix}.` : `This page has no chain ${prefix}; try hsdb show.`);
  return null;
}

function readFindingKey(fields, pair, problems) {
  const key = fields.get("finding"), finding = comparisonOf(pair)?.findings.find((each) => each.key === key);
  if (key && !finding) problems.push(`This page has no finding in ${key} for these runs.`);
  return finding;
}

function readPlace() {
  const fields = new URLSearchParams(location.hash.slice(1)), problems = [];
  const pair = readPair(fields, problems), common = { pair, problems };
  const row = readChain(fields, pair, problems), finding = readFindingKey(fields, pair, problems);
  if (row) return { ...common, kind: "chain", link: linkTo(pair, row), row };
  if (finding) return { ...common, kind: "finding", link: linkToFinding(pair, finding), finding };
  if (runs.length > 2 && !SIDES.some((side) => fields.has(side))) return { ...common, kind: "overview", link: "#" };
  return { ...common, kind: "comparison", link: linkTo(pair) };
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
const linksTo = (link) => [...byId("main").querySelectorAll("a")].filter((node) => node.getAttribute("href") === link);

// From the widest to the narrowest.
const VIEWS = {
  overview: () => overviewView(pickStep),
  comparison: ({ pair }) => comparisonView(pair, settings, pickStep),
  finding: ({ pair, finding }) => findingView(comparisonOf(pair), finding),
  chain: ({ pair, row }) => chainView(row, pair, settings, pickStep),
};

const depthOf = (view) => Object.keys(VIEWS).indexOf(view.kind);

// A click does not give a link the focus in every browser.
function noteClick(event) {
  event.target.closest("a")?.focus({ preventScroll: true });
}

function noteDeparture() {
  const focused = document.activeElement, link = focused.getAttribute("href");
  departures.set(place.link, { link, index: linksTo(link).indexOf(focused), id: focused.id, scroll: window.scrollY });
}

// Back in a view, the reader goes on from the link to the one just left, or else from where they were.
function restoreFocus(previous) {
  if (previous.kind === place.kind && !samePair(previous.pair, place.pair)) {
    if (document.activeElement === document.body || document.activeElement.disabled) {
      const control = byId(departures.get(previous.link).id);
      (control && !control.disabled ? control : document.querySelector("h1")).focus({ preventScroll: true });
    }
    return;
  }
  const isBack = depthOf(place) < depthOf(previous), departure = isBack ? departures.get(place.link) : null;
  const opener = departure ? linksTo(departure.link)[departure.index] : null, links = isBack ? linksTo(previous.link) : [];
  const target = links.includes(opener) ? opener : links.find((node) => node.matches(".stop")) ?? links[0] ?? opener;
  window.scrollTo(0, departure?.scroll ?? 0);
  (target ?? document.querySelector("h1")).focus({ preventScroll: !target });
}

function renderHeader() {
  const { pair, kind } = place;
  SIDES.forEach((side) => { byId(side).value = pair[side]; });
  byId("picker").hidden = runs.length < 3 || kind === "overview";
  byId("left-out").hidden = kind === "overview" || kind === "finding";
  byId("earlier").disabled = pair.old === 0;
  byId("later").disabled = pair.new === runs.length - 1;
  byId("to-comparison").href = linkTo(pair);
  byId("to-overview").ariaCurrent = kind === "overview" ? "page" : null;
  byId("to-comparison").ariaCurrent = kind === "overview" ? null : "page";
  document.title = `${document.querySelector("h1").textContent} \u00b7 ${data.title ?? "hsdb"}`;
}

function render() {
  const previous = place;
  if (previous) noteDeparture();
  place = readPlace();
  if (previous && depthOf(previous) < depthOf(place)) openers[place.kind] = previous;
  byId("main").replaceChildren(
    ...place.problems.map((problem) => element("p", { class: "notice", role: "alert" }, problem)),
    ...VIEWS[place.kind](place).filter(Boolean));
  drawCharts();
  renderHeader();
  if (previous) restoreFocus(previous);
}

// To the view that this one was opened from, or else to the one that holds it.
function goBack() {
  const { kind, pair } = place, opener = openers[kind];
  if (opener && (opener.kind === "overview" || samePair(opener.pair, pair))) location.assign(opener.link);
  else if (kind === "chain" || kind === "finding") location.assign(linkTo(pair));
  else if (kind === "comparison" && runs.length > 2) location.assign("#");
}

function move(by) {
  const { kind, pair, row, finding } = place;
  if (kind === "chain") {
    const rows = arrange(rowsOf(pair), settings);
    const next = rows[rows.findIndex((each) => each.id === row.id && each.run === row.run) + by];
    if (next) location.assign(linkTo(pair, next));
  } else if (kind === "finding") {
    const { findings } = comparisonOf(pair), next = findings[findings.indexOf(finding) + by];
    if (next) location.assign(linkToFinding(pair, next));
  } else {
    const stops = [...document.querySelectorAll(".stop")];
    stops[Math.max(0, stops.indexOf(document.activeElement) + by)]?.focus();
  }
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
}

const toggleTheme = () => setTheme(document.documentElement.dataset.theme !== "dark");

const KEYS = new Map([
  ["/", () => byId("search")?.focus()],
  ["j", () => move(1)],
  ["k", () => move(-1)],
  ["[", () => shiftRuns(-1)],
  ["]", () => shiftRuns(1)],
  ["i", () => byId("instructions")?.click()],
  ["t", toggleTheme],
  ["Escape", goBack],
]);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  let action = KEYS.get(event.key);
  if (event.target.id === "search") {
    const leaves = event.key === "Enter" || event.key === "ArrowDown" || (event.key === "Escape" && !event.target.value);
    action = leaves ? () => chainLinks()[0]?.focus() : null;
  } else if (event.target.tagName === "SELECT" && event.key !== "Escape") {
    action = null;
  }
  if (!action) return;
  event.preventDefault();
  action();
}

function chainsLeftOut() {
  const having = [...runs.keys()].filter((run) => runs[run].hasChains);
  const range = (values) => [...new Set([Math.min(...values), Math.max(...values)].map((value) => `${value.toFixed(1)}%`))].join(" to ");
  const shares = range(having.map((run) => chains.reduce((sum, chain) => sum + hitsIn(chain, run), 0)));
  const which = chains.length === data.allChains ? `all ${counted(chains.length, "chain")}`
    : `${whole(chains.length)} of ${counted(data.allChains, "chain")}: the hottest and the most changed${SCOPE}`;
  return `This page has ${which}. They hold ${shares} of a run's hits, and ${range(having.map((run) => runs[run].unchained))} is unchained. ` +
    "Their verdicts are judged over all chains, with a false discovery rate of 5% for each two runs. ";
}

function start() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  setTheme(system.matches);
  system.addEventListener("change", () => setTheme(system.matches));
  byId("title").textContent = [data.title, data.event, counted(runs.length, "run")].filter(Boolean).join(" \u00b7 ");
  byId("left-out").textContent = data.allChains ? chainsLeftOut() : "";
  byId("version").textContent = `Made by hsdb ${data.version}.`;
  byId("views").hidden = runs.length < 3;
  document.querySelectorAll(".for-chains").forEach((node) => { node.hidden = !chains.length; });
  byId("cautions").append(...data.warnings.map((warning) => paragraph("notice", sentence(warning))));
  if (SCOPE) {
    byId("cautions").append(paragraph("notice", "This page was made with ", code(data.flags.selection.trim()),
      ". Changes in other code are left out."));
  }
  for (const side of SIDES) {
    const options = runs.map((run, value) => element("option", { value, title: run.tag }, labels[value]));
    fill(byId(side), { change: (event) => pickSide(side, Number(event.target.value)) },
      side === "old" ? options.slice(0, -1) : options.slice(1));
  }
  byId("earlier").addEventListener("click", () => shiftRuns(-1));
  byId("later").addEventListener("click", () => shiftRuns(1));
  byId("theme").addEventListener("click", toggleTheme);
  document.addEventListener("keydown", onKey);
  byId("main").addEventListener("click", noteClick);
  history.scrollRestoration = "manual";
  window.addEventListener("hashchange", render);
  window.addEventListener("resize", drawCharts);
  render();
}

start();
