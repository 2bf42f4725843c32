// The view of two runs: what `hsdb explain` says of them, where their time goes, and their chains.

const pairWords = (pair) => ["from ", tagOf(pair.old), " to ", tagOf(pair.new)];

function findingsWords({ slower, faster }) {
  const counts = [slower > 0 && counted(slower, "slowdown"), faster > 0 && counted(faster, "speed-up")].filter(Boolean);
  return `${counts.length ? counts.join(" and ") : "No finding"}${SCOPE}`;
}

function totalWords({ total }) {
  if (total[0] === null) return ["The totals are of different events, and do not compare."];
  const isClear = total[1] > 0 || total[2] < 0;
  return ["Total: ", element("strong", { class: isClear ? toneOf(total[0]) : null }, growthText(total[0])),
    total[1] === null ? "." : ` (${boundsText(total)}).`];
}

function restWords(comparison) {
  const { findings, slower, faster, unselected, rest, restIsNoise } = comparison, cut = slower + faster - findings.length;
  const nature = cut + unselected ? `with ${counted(cut + unselected, "finding")} not shown`
    : restIsNoise ? "within noise" : "in changes too small to tell apart";
  return [`Everything else: ${growthText(rest)}, ${nature}.`, ...(cut ? [" For all, run ", commandFor("explain", comparison), "."] : [])];
}

function notesOn(title, notes) {
  return notes.length > 0 && element("details", { class: "notes" }, element("summary", {}, title), notes.map((note) => paragraph("", withCode(note))));
}

function explanationCards(comparison) {
  const { findings, unselected, restIsNoise, even } = comparison;
  return [
    heading(`${findingsWords(comparison)} `, pairWords(comparison)),
    element("p", { class: "soft lead", id: "total" }, totalWords(comparison), " ", even.trim()),
    (findings.length > 0 || unselected > 0 || !restIsNoise) && element("section", { class: "card" },
      findings.map((finding) => findingRow(comparison, finding)),
      element("p", { class: findings.length ? "closing" : "closing alone", id: "rest" }, restWords(comparison))),
  ];
}

function comparisonView(pair, settings, pick) {
  const comparison = comparisonOf(pair), costs = comparison?.costs;
  const answer = runs.length === 1 ? [heading("Where ", tagOf(0), " spends its time"), paragraph("soft lead", "There is only one run, so nothing to compare.")]
    : comparison ? [...explanationCards(comparison), notesOn("How the runs were compared", comparison.notes)]
    : [heading(tagOf(pair.old), " and ", tagOf(pair.new)), element("p", { class: "notice", id: "unexplained" },
      "With so many runs, the page has findings only for change points, the latest neighbours, and the first and the last. For these two, run ",
      commandFor("explain", pair), ".")];
  return [
    ...answer,
    costs?.frames && flameCard(comparison),
    costs?.functions.length > 0 && !haveChains(pair) && functionsCard(comparison),
    ...chainCards(pair, settings, pick),
  ];
}
