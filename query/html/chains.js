// The chains of two runs: the biggest changes, the chart of the hottest chains, and the table.

const MOVERS = 3;
const CHARTED = 6;

// `sort` gives a row's key; `rising` is the direction of the first click.
const COLUMNS = [
  {
    title: "Chain", rising: true, sort: (row) => row.route,
    cell: (row, pair) => element("a", { class: "stop", href: linkTo(pair, row), "data-id": row.id }, chainName(row)),
  },
  {
    title: "Verdict", width: 170, compares: true, rising: true,
    sort: (row) => `${Number(!row.finding.significant)}${row.finding.verdict.phrase}`,
    cell: (row) => verdictPill(row.finding.verdict),
  },
  {
    title: "Status", width: 128, compares: true, rising: true, sort: (row) => row.finding.status,
    cell: (row) => statusPill(row.finding.status),
  },
  { title: "Old hits", width: 86, compares: true, number: true, sort: (row) => row.old?.hits ?? -1, cell: (row) => percent(row.old?.hits) },
  { title: runs.length > 1 ? "New hits" : "Hits", width: 92, number: true, sort: (row) => row.new?.hits ?? -1, cell: (row) => percent(row.new?.hits) },
  {
    title: "Change", width: 88, compares: true, number: true, sort: (row) => Math.abs(row.change),
    cell: (row) => span(row.finding.verdict.tone, signed(row.change, 2)),
  },
  { title: "Cycles", width: 124, timed: true, number: true, sort: (row) => (row.new ?? row.old).cycles ?? -1, cell: (row) => cyclesOf(row) },
  { title: "All runs", width: 124, compares: true, cell: (row, pair) => sparkline(cellsOf(row, pair), pair, 96, 20) },
].filter((column) => (!column.compares || runs.length > 1) && (!column.timed || runs.some((run) => run.timed)));

function searchText(row) {
  const members = SIDES.flatMap((side) => row[side]?.members ?? []);
  const ranges = members.flatMap(rangesOf);
  row.searchText ??= [
    ...members.map(idOf), row.finding?.verdict.phrase, STATUS_WORDS[row.finding?.status],
    ...ranges.flatMap((range) => [range.symbol, range.dso, range.start, range.end]),
    ...ranges.flatMap((range) => range.rows.filter((line) => line[0] === 0)
      .flatMap(([, source, file, , ...inlined]) => [source, file, ...inlined].map(textAt))),
  ].join("\n").toLowerCase();
  return row.searchText;
}

// The rows that the reader's search lets through, in the reader's order.
function arrange(rows, settings) {
  const words = settings.search.toLowerCase().split(/\s+/).filter(Boolean);
  const kept = rows.filter((row) => (!settings.onlySignificant || row.finding?.significant) &&
    words.every((word) => (row.searchText ?? searchText(row)).includes(word)));
  const { column, rising } = settings;
  if (!column) return kept;
  return kept.sort((a, b) => (Number(column.sort(a) > column.sort(b)) - Number(column.sort(a) < column.sort(b))) * (rising ? 1 : -1));
}

function tableCard(rows, pair, settings) {
  const body = element("tbody"), count = element("span", { class: "caption", id: "count", role: "status" });
  const nothing = element("p", { class: "empty", id: "no-match" });
  const sortBy = (column) => {
    settings.rising = settings.column === column ? !settings.rising : Boolean(column.rising);
    settings.column = column;
    refresh();
  };
  const heads = COLUMNS.map((column) => element("th",
    { scope: "col", class: column.number ? "number" : null, style: column.width ? `width:${column.width}px` : null },
    column.sort ? element("button", { type: "button", click: () => sortBy(column) }, column.title) : column.title));
  function refresh() {
    const shown = arrange(rows, settings);
    count.textContent = shown.length === rows.length ? counted(rows.length, "chain") : `${shown.length} of ${counted(rows.length, "chain")}`;
    nothing.hidden = shown.length > 0;
    nothing.textContent = `No ${settings.onlySignificant ? "significant " : ""}chain on this page` +
      (settings.search.trim() ? ` matches \u201c${settings.search.trim()}\u201d.` : ".") +
      (chains.length < data.allChains ? ` It has ${whole(chains.length)} of ${counted(data.allChains, "chain")}.` : "");
    heads.forEach((head, i) => {
      if (COLUMNS[i] === settings.column) head.setAttribute("aria-sort", settings.rising ? "ascending" : "descending");
      else head.removeAttribute("aria-sort");
    });
    body.replaceChildren(...shown.map((row) => element("tr",
      { click: (event) => event.target.closest("a") || event.currentTarget.querySelector("a").click() },
      COLUMNS.map((column) => element("td", { class: column.number ? "number" : null, "data-title": column.title }, column.cell(row, pair))))));
  }
  const update = (changes) => {
    Object.assign(settings, changes);
    refresh();
  };
  refresh();
  return card("Chains", [
    count,
    runs.length > 1 && checkbox("only-significant", "Significant only", settings.onlySignificant, (onlySignificant) => update({ onlySignificant })),
    element("input", {
      id: "search", type: "search", value: settings.search, placeholder: "Function, file, source or id",
      "aria-label": "Search chains", input: (event) => update({ search: event.target.value }),
    }),
  ], element("div", { class: "scroll" },
    element("table", { class: "chains" }, element("thead", {}, element("tr", {}, heads)), body)), nothing);
}

function moverCard(row, pair) {
  const { verdict, status } = row.finding, { edits } = editsOf(row, pair);
  const firstEdits = SIDES.flatMap((side) => edits.find((edit) => edit.side === side) ?? []);
  const timed = row.old?.cycles || row.new?.cycles;
  return element("a", { class: "card mover", href: linkTo(pair, row), "data-id": row.id },
    element("div", { class: "pills" }, verdictPill(verdict), status !== "same" && statusPill(status)),
    element("div", {}, chainName(row)),
    element("div", { class: "mover-figure" },
      span(`figure ${verdict.tone}`, signed(row.change, 2), element("small", {}, "points of hits")),
      runs.length > 2 && sparkline(cellsOf(row, pair), pair, 96, 26)),
    element("p", { class: "soft" }, fromTo(row, "hits", percent), timed ? `\u2003${cyclesOf(row)} cycles` : ""),
    firstEdits.length > 0 && editList(firstEdits));
}

function chainsAnswer(rows, pair) {
  const summary = summaryOf(pair), title = (text) => element("h2", { class: "part", id: "chains-answer" }, text);
  if (!summary) {
    return [title("Hits of chains"), element("p", { class: "notice", id: "notes" },
      "With so many runs, the page has verdicts only for neighbours, change points, and the first and the last. For these two, run ",
      commandFor("diff", pair), ".")];
  }
  const { significant, notes } = summary, movers = rows.filter((row) => row.finding.significant);
  return [
    title(`${significant ? counted(significant, "chain") : "No chain"}${SCOPE} changed significantly`),
    element("p", { class: "soft", id: "notes" }, withCode(notes.join(" ")), " Hits are unscaled shares of a run.",
      !SIDES.every((side) => runs[pair[side]].timed) && " Cycles are missing where branches were not timed."),
    movers.length < significant && element("p", { class: "notice", id: "missing" },
      `This page has ${whole(movers.length)} of them. For all, run `, commandFor("diff", pair), "."),
    movers.length > 0 && element("div", { class: "movers" }, movers.slice(0, MOVERS).map((row) => moverCard(row, pair))),
  ];
}

// The hottest by their peak, so that the lines and their colours stay when other runs are picked.
function hottestCard(pair, pick) {
  const peak = (chain) => Math.max(...runs.map((_, run) => hitsIn(chain, run)));
  const rows = [...chains].sort((a, b) => peak(b) - peak(a)).slice(0, CHARTED).map((chain) => rowOf(chain, pair));
  const series = rows.map((row, i) => chainLine(row, row.chain.cells, HITS, `--colour:var(--series-${i})`));
  const plot = chart(series, HITS, { pair, height: 260, pick });
  const stress = (chosen) => () => plot.querySelectorAll(".series").forEach((line, i) =>
    line.classList.toggle("faded", chosen !== null && i !== chosen));
  const legend = rows.map((row, i) => element("li", {}, element("a", {
    href: linkTo(pair, row), style: series[i].style,
    pointerenter: stress(i), focus: stress(i), pointerleave: stress(null), blur: stress(null),
  }, span("swatch"), span("", chainName(row)), span("soft", percent(row.new?.hits)))));
  return card("Hottest chains across runs", chartCaption(),
    element("div", { class: "chart-row" }, plot, element("ul", { class: "legend" }, legend)));
}

function chainCards(pair, settings, pick) {
  if (!haveChains(pair)) {
    return [chains.length > 0 && paragraph("soft part", "There are no chains to compare, since a run has no branch stacks.")];
  }
  const rows = rowsOf(pair);
  if (runs.length === 1) return [tableCard(rows, pair, settings)];
  return [...chainsAnswer(rows, pair), runs.length > 2 && chains.length > 0 && hottestCard(pair, pick), tableCard(rows, pair, settings)];
}
