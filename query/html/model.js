// Reads the page's data, which is no interface. The *_data.c files and code_pool.c write it.
//
//   comparison  {old, new, costs}, and for two runs what explains them, with `change` at a change point
//   finding     {growth: [value, low, high], functions, at: excerpt, edits: [excerpt...], ...}
//   excerpt     {position, function, line, gone, rows: [[" " | "-" | "+", line, text]...], leftOut}
//   costs       {names, functions: [[name, old, new]...], frames: [[name, old, new, parent]...], totals},
//               in percent of the old run, scaled. Frames count from 1; without callers there are none.
//               With estimated callers it has `ownGrowths`, one per name.
//
// The rest is there if some run has chains. TEXT is an index in `texts`, or null.
//
//   pair    [old run, new run, significant changes, scale, note TEXT...]: two runs that were compared
//   factors the scale of each run in the series, which the change points are found on
//   chain   {cells: one per run, findings, steps, changes: [[run, verdict]...]}
//   cell    0 if absent, else [[member...], members in all, hits, cycles, executions, lowest, highest]
//   member  [path, cycles of each range...]
//   step    [from run, to run, edits left out, [side, file TEXT, line, hash, TEXT]...]
//   standIn [chain, finding, step, old cell, new cell]: a row of the diff of the step's two runs
//   path    [id, range...]
//   range   [[line...], shape, symbol TEXT, dso TEXT, start TEXT, end TEXT, branch TEXT, offset]
//   shape   rows: [0, source TEXT, file TEXT, hash, inlined function TEXT...], which takes the next line,
//           or [1 plain | 2 not taken | 3 taken, TEXT, size, distance to its target]
//
// `findings` has a letter for each pair, whose place in A-Za-z is the finding: status * verdicts +
// verdict. A number after a letter is how often it comes. A status past the last one means that
// stand-ins take the chain's place.

const data = { pairs: [], chains: [], standIns: [], ...JSON.parse(document.getElementById("data").textContent) };
const runs = data.runs;
const SIDES = ["old", "new"];
const LONGEST_UNFOLDED = 64;
const TONES = {
  more_often: "worse", slower: "worse", hotter: "worse",
  less_often: "better", faster: "better", colder: "better",
};

// What links call some things: their names, with a mark for each earlier one of that name.
function keysOf(names) {
  const keys = [];
  for (let name of names) {
    while (keys.includes(name)) name += "*";
    keys.push(name);
  }
  return keys;
}

// The one short form of each tag, for every place that shows it. Tags that differ still do.
function labelsOf(tags) {
  for (let more = 0; ; more += 2) {
    const labels = tags.map((tag) => {
      const letters = [...tag.replace(/\b[0-9a-f]{20,}\b/g, (hash) => hash.slice(0, 8 + more))], half = 10 + more;
      return (letters.length > 2 * half + 1 ? [...letters.slice(0, half), "\u2026", ...letters.slice(-half)] : letters).join("");
    });
    if (new Set(labels).size === new Set(tags).size) return labels;
  }
}

const runKeys = keysOf(runs.map((run) => run.tag));
const labels = labelsOf(runs.map((run) => run.tag));

for (const comparison of data.comparisons) {
  const keys = keysOf((comparison.findings ??= []).map((finding) => finding.functions[0]));
  comparison.findings.forEach((finding, i) => Object.assign(finding, { key: keys[i], name: finding.functions[0] }));
}

const samePair = (one, other) => one.old === other.old && one.new === other.new;
// Undefined for two runs that the page does not explain. A comparison is a pair too.
const comparisonOf = (pair) => data.comparisons.find((comparison) => samePair(comparison, pair));
const changes = data.comparisons.filter((comparison) => comparison.change);
const haveChains = (pair) => SIDES.every((side) => runs[pair[side]].hasChains);

const textAt = (index) => (index === null ? null : data.texts[index]);
const pairIndices = new Map(data.pairs.map(([before, after], index) => [`${before} ${after}`, index]));
// Undefined for two runs that were not compared.
const pairIndex = (pair) => pairIndices.get(`${pair.old} ${pair.new}`);
const verdictAt = (index) => ({ ...data.verdicts[index], tone: TONES[data.verdicts[index].name] ?? "" });

function readCell(cell) {
  if (!cell) return null;
  const [members, count, hits, cycles, executions, lowest = hits, highest = hits] = cell;
  return { members, count, hits, cycles, executions, lowest, highest };
}

// A cell is null where the run lacks the chain, and undefined where the run cannot tell.
const chains = data.chains.map((chain) => ({
  ...chain,
  cells: chain.cells.map((cell, run) => (runs[run].hasChains ? readCell(cell) : undefined)),
  changes: chain.changes.map(([run, verdict]) => ({ run, verdict: verdictAt(verdict) })),
}));

const idOf = (member) => data.paths[member[0]][0];
const hitsIn = (chain, run) => chain.cells[run]?.hits ?? 0;

function rangesOf(member) {
  return data.paths[member[0]].slice(1).map((index, place) => {
    const [lines, shape, symbol, dso, start, end, branch, offset] = data.ranges[index];
    return {
      lines, offset, rows: data.shapes[shape], cycles: member[place + 1] ?? null,
      symbol: textAt(symbol ?? dso), dso: textAt(dso),
      start: textAt(start), end: textAt(end), branch: textAt(branch),
    };
  });
}

// Null where stand-ins take the chain's place.
function readFinding(code) {
  const verdict = verdictAt(code % data.verdicts.length);
  const status = data.statuses[Math.floor(code / data.verdicts.length)];
  return status ? { status, verdict, significant: verdict.tone !== "" } : null;
}

// Between runs that were not compared there is no verdict, and the steps between tell the status.
function findingBySteps(chain, pair) {
  const before = chain.cells[pair.old], after = chain.cells[pair.new];
  const status = !before ? "new_only" : !after ? "old_only"
    : chain.steps.some(([from, to]) => from >= pair.old && to <= pair.new) ? "changed"
    : idOf(before.members[0]) === idOf(after.members[0]) ? "same" : "moved";
  return { status, verdict: { name: "untested", phrase: "not tested", tone: "" }, significant: false };
}

function findingOf(chain, pair) {
  if (pair.old === pair.new || !haveChains(pair) || !(chain.cells[pair.old] || chain.cells[pair.new])) return null;
  if (pairIndex(pair) === undefined) return findingBySteps(chain, pair);
  chain.letters ??= chain.findings.replace(/(\D)(\d+)/g, (_, letter, count) => letter.repeat(count));
  const letter = chain.letters.charCodeAt(pairIndex(pair));
  return readFinding(letter < 97 ? letter - 65 : letter - 97 + 26);
}

// A long name with "<…>" for its template arguments, so that its end stays in sight.
function foldTemplates(name, longest = LONGEST_UNFOLDED) {
  if (name.length <= longest) return name;
  let depth = 0, folded = "";
  for (const [token] of name.matchAll(/operator[<=>-]*|->|./gsu)) {
    if (token === ">" && depth) depth--;
    if (!depth) folded += token === "<" ? "<\u2026" : token;
    if (token === "<") depth++;
  }
  return depth ? name : folded;
}

const sameCell = (one, other) => one?.count === other?.count && one?.hits === other?.hits;

// The row's own figures in all runs. Where the two runs group chains otherwise than the history
// does, only theirs are known.
function cellsOf(row, pair) {
  if (SIDES.every((side) => sameCell(row[side], row.chain.cells[pair[side]]))) return row.chain.cells;
  return runs.map((_, run) => (run === pair.old ? row.old : run === pair.new ? row.new : undefined));
}

// `run` is the one that the row takes its id and its name from.
function makeRow(chain, pair, before, after, finding, steps) {
  const run = after ? pair.new : before ? pair.old : chain.cells.findLastIndex(Boolean);
  const member = (after ?? before ?? chain.cells[run]).members[0];
  const ranges = rangesOf(member);
  const symbols = ranges.map((range) => range.symbol).filter((name, i, all) => name !== all[i - 1]);
  return {
    chain, finding, steps, run, old: before, new: after,
    id: idOf(member),
    route: symbols.map((name) => foldTemplates(name)).join(" \u203a "),
    fullRoute: symbols.join(" \u203a "),
    place: `${ranges[0].start} \u2192 ${ranges.at(-1).end}`,
    change: (after?.hits ?? 0) - (before?.hits ?? 0),
  };
}

// A chain as it is named and judged between two runs. It may have no finding.
const rowOf = (chain, pair) =>
  makeRow(chain, pair, chain.cells[pair.old], chain.cells[pair.new], findingOf(chain, pair), chain.steps);

// What the two runs have: significant changes first, each kind by size.
function rowsOf(pair) {
  const significant = (row) => Number(row.finding?.significant ?? false);
  const standIns = data.standIns
    .filter(([, , [from, to]]) => from === pair.old && to === pair.new)
    .map(([chain, code, step, before, after]) =>
      makeRow(chains[chain], pair, readCell(before), readCell(after), readFinding(code), [step]));
  return chains
    .map((chain) => rowOf(chain, pair))
    .filter((row) => row.finding || runs.length === 1)
    .concat(standIns)
    .sort((a, b) => significant(b) - significant(a) || Math.abs(b.change) - Math.abs(a.change) ||
      (b.new?.hits ?? 0) - (a.new?.hits ?? 0));
}

function summaryOf(pair) {
  if (pairIndex(pair) === undefined) return null;
  const [, , significant, , ...notes] = data.pairs[pairIndex(pair)];
  return { significant, notes: notes.map(textAt) };
}

// The rows that an id or its prefix names. One id can name other paths in other runs, so it is
// sought in the run `origin` first, if that is not null, and then in the two that are picked.
function findRows(prefix, pair, origin) {
  if (prefix.length < 4) return [];
  const named = (cell) => cell?.members.some((member) => idOf(member).startsWith(prefix));
  const rows = rowsOf(pair);
  const ofChains = (wanted) => chains.filter(wanted)
    .map((chain) => rows.find((row) => row.chain === chain) ?? rowOf(chain, pair));
  const inRun = (run) => {
    const side = SIDES.find((each) => pair[each] === run);
    return side ? rows.filter((row) => named(row[side])) : ofChains((chain) => named(chain.cells[run]));
  };
  return [origin ?? pair.new, pair.new, pair.old].map(inRun).find((found) => found.length) ??
    ofChains((chain) => chain.cells.some(named));
}

// The lines that differ between the two runs. One that came and went between them is left out.
// `exact` tells that `line` counts in that side's own run.
function editsOf(row, pair) {
  const edits = [];
  let more = 0;
  const steps = row.finding?.status === "changed" ? row.steps : [];
  for (const [from, to, leftOut, ...list] of steps) {
    if (from < pair.old || to > pair.new) continue;
    more += leftOut;
    for (const [sideIndex, file, line, hash, text] of list) {
      const side = SIDES[sideIndex], run = side === "old" ? from : to;
      const undone = edits.findIndex((edit) =>
        hash && edit.hash === hash && edit.side !== side && edit.step < to);
      if (undone >= 0) edits.splice(undone, 1);
      else edits.push({ side, line, hash, step: to, file: textAt(file), text: textAt(text), exact: run === pair[side] });
    }
  }
  edits.sort((a, b) => SIDES.indexOf(a.side) - SIDES.indexOf(b.side));
  return { edits, more };
}
