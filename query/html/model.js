// Reads the page's data, which page_data.c and code_pool.c write. TEXT is an index in `texts`, or null.
//
//   pair    [significant changes, note TEXT...], for each two runs, in the order of pairIndex()
//   chain   {cells: one per run, findings, steps, changes: [[run, verdict]...]}
//   cell    0 if absent, else [[member...], members in all, hits, cycles, executions, lowest, highest]
//   member  [path, cycles of each range...]
//   step    [from run, to run, edits left out, [side, file TEXT, line, hash, TEXT]...]
//   path    [id, range...]
//   range   [[line...], shape, symbol TEXT, dso TEXT, start TEXT, end TEXT, branch TEXT, offset]
//   shape   rows: [0, source TEXT, file TEXT, inlined function TEXT, hash], which takes the next line,
//           or [1 plain | 2 not taken | 3 taken, TEXT, size, distance to its target]
//
// `findings` has a letter for each pair, whose place in A-Za-z is status * verdicts + verdict. A
// number after a letter is how often it comes.

const data = JSON.parse(document.getElementById("data").textContent);
const runs = data.runs;
const SIDES = ["old", "new"];
const LONGEST_UNFOLDED = 64;
const TONES = {
  more_often: "worse", slower: "worse", hotter: "worse",
  less_often: "better", faster: "better", colder: "better",
};

const textAt = (index) => (index === null ? null : data.texts[index]);
const pairIndex = (pair) => (pair.new * (pair.new - 1)) / 2 + pair.old;
const verdictAt = (index) => ({ ...data.verdicts[index], tone: TONES[data.verdicts[index].name] ?? "" });

function readCell(cell) {
  if (!cell) return null;
  const [members, count, hits, cycles, executions, lowest = hits, highest = hits] = cell;
  return { members, count, hits, cycles, executions, lowest, highest };
}

const chains = data.chains.map((chain) => ({
  ...chain,
  cells: chain.cells.map(readCell),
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

// The status and verdict of a chain between two runs, or null if there is nothing to compare.
function findingOf(chain, pair) {
  if (pair.old === pair.new || !(chain.cells[pair.old] || chain.cells[pair.new])) return null;
  chain.letters ??= chain.findings.replace(/(\D)(\d+)/g, (_, letter, count) => letter.repeat(count));
  const letter = chain.letters.charCodeAt(pairIndex(pair));
  const code = letter < 97 ? letter - 65 : letter - 97 + 26;
  const verdict = verdictAt(code % data.verdicts.length);
  const status = data.statuses[Math.floor(code / data.verdicts.length)];
  return { status, verdict, significant: verdict.tone !== "" };
}

// A long name with "<…>" for its template arguments, so that its end stays in sight.
function foldTemplates(name) {
  if (name.length <= LONGEST_UNFOLDED) return name;
  let depth = 0, folded = "";
  for (const [token] of name.matchAll(/operator[<=>-]*|->|./gsu)) {
    if (token === ">" && depth) depth--;
    if (!depth) folded += token === "<" ? "<\u2026" : token;
    if (token === "<") depth++;
  }
  return depth ? name : folded;
}

// A chain as it is named and judged between two runs.
function rowOf(chain, pair) {
  const before = chain.cells[pair.old], after = chain.cells[pair.new];
  const member = (after ?? before ?? chain.cells.findLast(Boolean)).members[0];
  const ranges = rangesOf(member);
  const symbols = ranges.map((range) => range.symbol).filter((name, i, all) => name !== all[i - 1]);
  return {
    chain, ranges, old: before, new: after,
    id: idOf(member),
    route: symbols.map(foldTemplates).join(" \u203a "),
    fullRoute: symbols.join(" \u203a "),
    place: `${ranges[0].start} \u2192 ${ranges.at(-1).end}`,
    change: hitsIn(chain, pair.new) - hitsIn(chain, pair.old),
    finding: findingOf(chain, pair),
  };
}

// The chains that either run has: significant changes first, each kind by size.
function rowsOf(pair) {
  const significant = (row) => Number(row.finding?.significant ?? false);
  return chains
    .filter((chain) => chain.cells[pair.old] || chain.cells[pair.new])
    .map((chain) => rowOf(chain, pair))
    .sort((a, b) => significant(b) - significant(a) || Math.abs(b.change) - Math.abs(a.change) ||
      (b.new?.hits ?? 0) - (a.new?.hits ?? 0));
}

function summaryOf(pair) {
  if (pair.old === pair.new) return { significant: 0, notes: [] };
  const [significant, ...notes] = data.pairs[pairIndex(pair)];
  return { significant, notes: notes.map(textAt) };
}

// The chains that an id or its prefix names. One id can name other paths in other runs, so the
// two that are picked go first.
function findChains(prefix, pair) {
  if (prefix.length < 4) return [];
  const named = (cell) => cell?.members.some((member) => idOf(member).startsWith(prefix));
  const tries = [
    (chain) => named(chain.cells[pair.new]),
    (chain) => named(chain.cells[pair.old]),
    (chain) => chain.cells.some(named),
  ];
  return tries.map((test) => chains.filter(test)).find((found) => found.length) ?? [];
}

// The lines that differ between the two runs. One that came and went between them is left out.
// `exact` tells that `line` counts in that side's own run.
function editsOf(row, pair) {
  const edits = [];
  let more = 0;
  const steps = row.finding?.status === "changed" ? row.chain.steps : [];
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

