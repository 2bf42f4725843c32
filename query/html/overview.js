// The opening view, as `hsdb history` has it: each run's total, and the change points with their findings.

const FINDINGS_PER_CHANGE = 5; // more are folded

// The clock events count nanoseconds.
const eventsText = (events) => (/^(cpu|task)-clock/.test(data.event) ? `${(events / 1e9).toPrecision(3)} s` : compact(events));

const TOTAL = {
  name: "Total",
  tick: (value) => `${value}%`,
  format: (value, run) => (value === undefined ? ABSENT
    : `${value.toFixed(1)}% (${runs[run].total.slice(1).map((bound) => bound.toFixed(1)).join(" to ")}), ${eventsText(runs[run].events)}`),
  leastRange: 10,
};

function totalsCard(pick) {
  const readings = runs.map(({ total: [value, lowest, highest] }) => (value === null ? null : { value, lowest, highest }));
  const marks = changes.filter(({ change }) => change.shape === "step").map((pair) => pair.new);
  return card("Total of each run",
    span("caption", `${data.event} per recording, unscaled, in percent of ${labels[0]}. Band: 95% interval. `,
      marks.length > 0 && "\u25c7 Step. ", marks.length < changes.length && "Bar: drift. ", "Click a run to compare it with the one before."),
    chart([{ name: TOTAL.name, style: null, readings, marks }], TOTAL, { spans: changes, height: 220, pick }));
}

// As git takes it.
function commitRange(pair) {
  const commits = SIDES.map((side) => runs[pair[side]].meta.find((meta) => meta.startsWith("commit="))
    ?.slice("commit=".length).replace(/^([0-9a-f]{12})[0-9a-f]+$/, "$1"));
  return commits.every(Boolean) && span("soft commits", "commits ", code(commits.join("..")));
}

function findingsCard(comparison, title, findings, ...controls) {
  const rows = findings.map((finding) => findingRow(comparison, finding)), folded = rows.splice(FINDINGS_PER_CHANGE);
  const href = linkTo(comparison), more = comparison.costs.frames ? "Flame graph and details \u203a" : "Details \u203a";
  const unfold = (event) => {
    event.target.parentNode.replaceWith(...folded);
    comparison.isUnfolded = true;
    folded[0].querySelector("a").focus();
  };
  const section = card(element("a", { href }, title), [...controls, commitRange(comparison), element("a", { class: "link", href }, more)], rows,
    comparison.isUnfolded ? folded
      : folded.length > 0 && paragraph("closing", element("button", { type: "button", click: unfold }, `Show ${counted(folded.length, "more finding")}`)),
    comparison.even !== "" && paragraph("closing caption", totalWords(comparison), " ", comparison.even.trim()));
  section.classList.add("change");
  return section;
}

function changeCard(comparison) {
  const { shape, growth, findings } = comparison.change;
  const title = shape === "step" ? ["Step at ", tagOf(comparison.new), ", after ", tagOf(comparison.old)] : ["Drift ", ...pairWords(comparison)];
  return findingsCard(comparison, title, findings.map((index) => comparison.findings[index]), span(`pill ${toneOf(growth)}`, growthText(growth)));
}

function unstableCard() {
  return data.unstable.length > 0 && card("Unstable functions", span("caption", "Their flips are not counted as changes."),
    element("div", { class: "list", id: "unstable" }, data.unstable.map(({ name, flips, first, last, lower, higher }) => element("p", {},
      named("route", name), span("soft", ` flips between ${percent(lower)} and ${percent(higher)} of the total, ${flips} times `,
        pairWords({ old: first, new: last }), ".")))));
}

function overviewView(pick) {
  const ends = comparisonOf({ old: 0, new: runs.length - 1 });
  const closing = [unstableCard(), notesOn("How the runs were compared",
    ["Findings are scaled, in percent of the total of the run before their change.", ...data.notes])];

  // So few runs can hide a change point that two of them, compared, do show.
  const telling = changes.length || runs.length >= data.runsForScatter ? []
    : [ends, ...data.comparisons.filter((pair) => pair.old + 1 === pair.new)].filter((pair) => pair.findings.length);
  if (telling.length) {
    return [
      ...explanationCards(telling[0]), totalsCard(pick),
      ...telling.slice(1).map((pair) => findingsCard(pair, [`${findingsWords(pair)} `, ...pairWords(pair)], pair.findings)),
      ...closing,
    ];
  }
  return [
    heading(changes.length ? counted(changes.length, "change") : "No change beyond noise", `${SCOPE}${SCOPE && ","} in ${runs.length} runs, `, pairWords(ends)),
    element("p", { class: "soft lead", id: "total" }, totalWords(ends), " ",
      element("a", { class: "link", href: linkTo(ends) }, "Compare the first with the last \u203a")),
    totalsCard(pick),
    ...changes.toReversed().map(changeCard),
    ...closing,
  ];
}
