// The view of one chain: its figures, its history, the edits on its path, and its code.

function ratioText(row, field) {
  const before = row.old?.[field], after = row.new?.[field];
  return runs.length > 1 && before && after ? `${signed(100 * (after / before - 1), 0)}%` : "";
}

function facts(row) {
  const fact = (title, field, format, change) => SIDES.some((side) => row[side] && row[side][field] !== null) &&
    element("div", { class: "card fact" }, element("p", { class: "caption" }, title),
      span("figure", fromTo(row, field, format), element("small", {}, change)));
  return element("div", { class: "facts" },
    fact("Hits", "hits", percent, row.finding ? `${signed(row.change, 2)} points` : ""),
    fact(CYCLES.name, "cycles", cyclesText, ratioText(row, "cycles")),
    fact("Executions per recording, unscaled", "executions", compact, ratioText(row, "executions")));
}

function historyCards(row, pair, pick) {
  const cells = cellsOf(row, pair), isGrouped = cells !== row.chain.cells;
  const plot = (measure) => chart([
    isGrouped && { ...chainLine(row, row.chain.cells, measure, "--colour:var(--faint)"), name: "Its group" },
    chainLine(row, cells, measure, null),
  ].filter(Boolean), measure, { pair, height: 170, pick });
  const pills = element("div", { class: "pills", id: "change-points" }, row.chain.changes.map(({ run, verdict }) =>
    element("a", { class: `pill ${verdict.tone}`, href: linkTo({ old: run - 1, new: run }, rowOf(row.chain, { old: run - 1, new: run })) },
      `\u25c7 ${labels[run]}: ${verdict.phrase}`)));
  return element("div", {}, isGrouped && element("p", { class: "notice", id: "grouped" },
    "Across all runs this path is followed in a group with others, which these two runs tell apart. " +
    "The grey line and the change points are the group's."),
  element("div", { class: "pair-of-charts" },
    card(HITS.name, row.chain.changes.length ? pills : span("caption", "No change point"), plot(HITS)),
    row.chain.cells.some((cell) => cell?.cycles) && card(CYCLES.name, null, plot(CYCLES))));
}

function editsCard(row, pair) {
  const { edits, more } = editsOf(row, pair);
  const caption = [
    more > 0 && `${counted(more, "more edited line")} left out.`,
    edits.some((edit) => !edit.exact) && "Lines are numbered as in the runs where they were edited.",
  ];
  return edits.length > 0 && card("Edited lines on this path", span("caption", caption.filter(Boolean).join(" ")), editList(edits));
}

function codeCard(row, pair, settings) {
  if (!row.old && !row.new) return card("Code", null, element("p", { class: "empty" }, "Neither of these runs has the chain."));
  const box = element("div", { class: "scroll" });
  const show = (withInstructions) => {
    settings.withInstructions = withInstructions;
    box.replaceChildren(listingTable(row, pair, withInstructions));
  };
  show(settings.withInstructions);
  return card("Code, in execution order", [
    span("caption", "* Edited line. A range's cycles cover all its sightings, in this chain or not."),
    checkbox("instructions", "Instructions", settings.withInstructions, show),
  ], box);
}

function chainView(row, pair, settings, pick) {
  return [
    element("a", { class: "link crumb", href: linkTo(pair) }, "\u2039 ", runs.length > 1 ? `${labels[pair.old]} to ${labels[pair.new]}` : labels[0]),
    heading(named("", row.route)),
    row.fullRoute !== row.route && element("p", { class: "soft mono full-route" }, row.fullRoute),
    element("div", { class: "pills subject" },
      row.finding ? [verdictPill(row.finding.verdict), statusPill(row.finding.status)] : [],
      element("a", { class: "link mono", id: "permalink", href: linkTo(pair, row), title: "Link to this chain" }, row.id),
      span("soft mono", row.place)),
    facts(row),
    runs.length > 1 && historyCards(row, pair, pick),
    editsCard(row, pair),
    codeCard(row, pair, settings),
  ];
}
