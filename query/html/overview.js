// The opening view: the biggest changes, the chart of the hottest chains, and the table.

const MOVERS = 3;
const CHARTED = 6;

// `sort` gives a row's key; `rising` is the direction of the first click.
const COLUMNS = [
  {
    title: "Chain", rising: true, sort: (row) => row.route,
    cell: (row, pair) => element("a", { href: linkTo(pair, row), "data-id": row.id },
      clipped("route", row.route, row.fullRoute), span("clip soft mono", `${row.id.slice(0, 8)}  ${row.place}`)),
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
  { title: "All runs", width: 124, compares: true, cell: (row, pair) => sparkline(row.chain, pair, 96, 20) },
].filter((column) => (!column.compares || runs.length > 1) && (!column.timed || runs.some((run) => run.timed)));

function searchText(row) {
  const members = SIDES.flatMap((side) => row[side]?.members ?? []);
  const ranges = members.flatMap(rangesOf);
  row.searchText ??= [
    ...members.map(idOf), row.finding?.verdict.phrase, STATUS_WORDS[row.finding?.status],
    ...ranges.flatMap((range) => [range.symbol, range.dso, range.start, range.end]),
    ...ranges.flatMap((range) => range.rows.filter((line) => line[0] === 0).flatMap((line) => line.slice(1, 4).map(textAt))),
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
    heads.forEach((head, i) => {
      if (COLUMNS[i] === settings.column) head.setAttribute("aria-sort", settings.rising ? "ascending" : "descending");
      else head.removeAttribute("aria-sort");
    });
    body.replaceChildren(...shown.map((row) => element("tr",
      { click: (event) => event.target.closest("a") || location.assign(linkTo(pair, row)) },
      COLUMNS.map((column) => element("td", { class: column.number ? "number" : null }, column.cell(row, pair))))));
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
    element("table", { class: "chains" }, element("thead", {}, element("tr", {}, heads)), body)));
}

function moverCard(row, pair) {
  const { verdict, status } = row.finding, { edits } = editsOf(row, pair);
  const firstEdits = SIDES.flatMap((side) => edits.find((edit) => edit.side === side) ?? []);
  const timed = row.old?.cycles || row.new?.cycles;
  return element("a", { class: "card mover", href: linkTo(pair, row), "data-id": row.id },
    element("div", { class: "pills" }, verdictPill(verdict), status !== "same" && statusPill(status)),
    element("div", {}, clipped("route", row.route, row.fullRoute), clipped("soft mono", row.place)),
    element("div", { class: "mover-figure" },
      span(`figure ${verdict.tone}`, signed(row.change, 2), element("small", {}, "points of hits")),
      runs.length > 2 && sparkline(row.chain, pair, 96, 26)),
    element("p", { class: "soft" }, fromTo(row, "hits", percent), timed ? `\u2003${cyclesOf(row)} cycles` : ""),
    firstEdits.length > 0 && editList(firstEdits));
}

const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// The command that gives the page's verdicts on two runs, for the reader to paste into a shell.
const diffCommand = (before, after) => [
  "hsdb", "diff", before, after, "--stream",
  ...(data.chosenEvent ? ["-e", data.chosenEvent] : []),
  ...(data.scale === "median" ? [] : ["--scale", data.scale]),
].map(shellWord).join(" ");

function answer(rows, pair) {
  const heading = (text) => element("h1", { tabindex: -1 }, text);
  if (runs.length === 1) {
    return [heading(`Hot chains of ${runs[0].tag}`),
      element("p", { class: "soft" }, "There is only one run, so nothing to compare.")];
  }
  const [before, after] = SIDES.map((side) => runs[pair[side]].tag), summary = summaryOf(pair);
  if (!summary) {
    return [heading(`Hits from ${before} to ${after}`),
      element("p", { class: "notice", id: "notes" },
        "With so many runs, the page has verdicts only for neighbours, and for the first and the last. For these two, run ",
        element("code", {}, diffCommand(before, after)), ".")];
  }
  const { significant, notes } = summary, movers = rows.filter((row) => row.finding.significant);
  return [
    heading(`${significant ? counted(significant, "significant change") : "No significant change"} from ${before} to ${after}`),
    element("p", { class: "soft", id: "notes" },
      notes.join(" ").split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part)),
      " Hits are unscaled shares of a run.",
      !SIDES.every((side) => runs[pair[side]].timed) && " Cycles are missing where branches were not timed."),
    movers.length < significant && element("p", { class: "notice", id: "missing" },
      `This page has ${whole(movers.length)} of them. For all, run `, element("code", {}, diffCommand(before, after)), "."),
    movers.length > 0 && element("div", { class: "movers" }, movers.slice(0, MOVERS).map((row) => moverCard(row, pair))),
  ];
}

// The hottest by their peak, so that the lines and their colours stay when other runs are picked.
function hottestCard(pair, pick) {
  const peak = (chain) => Math.max(...runs.map((_, run) => hitsIn(chain, run)));
  const rows = [...chains].sort((a, b) => peak(b) - peak(a)).slice(0, CHARTED).map((chain) => rowOf(chain, pair));
  const series = rows.map((row, i) => ({ chain: row.chain, name: row.route, style: `--colour:var(--series-${i})` }));
  const plot = chart(series, HITS, pair, 260, pick);
  const stress = (chosen) => () => plot.querySelectorAll(".series").forEach((line, i) =>
    line.classList.toggle("faded", chosen !== null && i !== chosen));
  const legend = rows.map((row, i) => element("li", {}, element("a", {
    href: linkTo(pair, row), style: series[i].style,
    pointerenter: stress(i), focus: stress(i), pointerleave: stress(null), blur: stress(null),
  }, span("swatch"), span("", clipped("", row.route, row.fullRoute), clipped("soft mono", row.place)), span("soft", percent(row.new?.hits)))));
  return card("Hottest chains across runs", chartCaption(),
    element("div", { class: "chart-row" }, plot, element("ul", { class: "legend" }, legend)));
}

function overview(pair, settings, pick) {
  const rows = rowsOf(pair);
  return [...answer(rows, pair), runs.length > 1 && chains.length > 0 && hottestCard(pair, pick), tableCard(rows, pair, settings)];
}

