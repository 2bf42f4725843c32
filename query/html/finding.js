// A finding: its row in a list, and its own view with the source diff.

const BRIEF_LINES = 3; // of each side of a diff, in a list
const ROW_SIDES = { "-": "old", "+": "new" };

const fileOf = (excerpt) => excerpt.position?.replace(/:\d+$/, "");
const isLineOf = (excerpt, [mark, line]) => excerpt.line === line && mark !== (excerpt.gone ? "+" : "-");

// The rows lose the indentation that they share. The line of `at` is marked, if that is given.
function sourceRows(rows, at = null) {
  const indent = Math.min(...rows.map(([, , text]) => text.search(/\S/)).filter((place) => place >= 0));
  return element("div", { class: "source-rows" }, rows.map(([mark, line, text]) =>
    element("div", { class: `source-row ${ROW_SIDES[mark] ?? ""} ${at && isLineOf(at, [mark, line]) ? "landing" : ""}` },
      span("", line), span("", mark === "-" ? "\u2212" : mark), span("", text.slice(indent)))));
}

// The edited lines nearest to the one that the edit is named by.
function briefRows(edit) {
  return ["-", "+"].flatMap((wanted) => {
    const rows = edit.rows.filter(([mark]) => mark === wanted), focus = rows.findIndex(([, line]) => line === edit.line);
    return rows.slice(Math.max(0, focus - BRIEF_LINES + 1)).slice(0, BRIEF_LINES);
  });
}

function positionOf({ at, runtime, dso }) {
  return at.position ? `${at.position}${at.gone ? " (gone)" : ""}` : runtime ? "(no own caller)" : dso;
}

const remarksOf = (finding) => [
  finding.manner, finding.functions.length > 1 && `also in ${finding.functions.slice(1).map((name) => foldTemplates(name)).join(", ")}`,
].filter(Boolean).join("; ");

const causeless = (comparison) => (comparison.knowsEdits ? "No edit is a likely cause." : "The runs have no source to compare.");

function findingRow(comparison, finding) {
  const [growth] = finding.growth, [edit] = finding.edits, rows = edit ? briefRows(edit) : [];
  const more = edit ? edit.rows.filter(([mark]) => mark !== " ").length + edit.leftOut - rows.length : 0;
  return element("div", { class: "finding" },
    element("div", {}, span(`figure ${toneOf(growth)}`, growthText(growth)), span("caption bounds", boundsText(finding.growth))),
    element("a", { class: "stop", href: linkToFinding(comparison, finding) },
      named("route", foldTemplates(finding.name), finding.name), span("soft mono place", positionOf(finding)),
      paragraph("soft name", remarksOf(finding)), span("link", rows.length ? "Source diff \u203a" : "Details \u203a")),
    element("div", {},
      paragraph("caption name cause", edit ? `Likely cause: ${edit.position}` : causeless(comparison),
        rows.length > 0 && more > 0 && `, and ${counted(more, "more line")}`),
      rows.length > 0 && sourceRows(rows)));
}

function excerptCard(title, excerpt, at) {
  const caption = [excerpt.function && `in ${foldTemplates(excerpt.function)}`, excerpt.leftOut > 0 && `${counted(excerpt.leftOut, "more edited line")} left out`,
    at && excerpt !== at && "the cost lands on the marked line"];
  return card([`${title} `, span("name", excerpt.position)], span("caption name", caption.filter(Boolean).join("; ")),
    excerpt.rows.length ? sourceRows(excerpt.rows, at) : paragraph("empty", "The run does not keep the text of this file."));
}

function findingChainsCard(pair, finding) {
  const rows = new Map(finding.chains.flatMap((id) => findRows(id, pair, null).slice(0, 1)).map((row) => [linkTo(pair, row), row]));
  return rows.size > 0 && card("Chains through it", null, element("div", { class: "list" }, [...rows].map(([href, row]) =>
    element("a", { href }, row.finding && verdictPill(row.finding.verdict), chainName(row)))));
}

function findingView(comparison, finding) {
  const { at, edits, growth } = finding, bounds = boundsText(growth), remarks = remarksOf(finding);
  const isAt = (edit) => fileOf(edit) === fileOf(at) && edit.gone === at.gone &&
    edit.rows.some((row) => isLineOf(at, row) && at.rows.some((other) => isLineOf(at, other) && other[2] === row[2]));
  return [
    element("a", { class: "link crumb", href: linkTo(comparison) }, "\u2039 ", tagOf(comparison.old), " to ", tagOf(comparison.new)),
    heading(span(toneOf(growth[0]), growthText(growth[0])), " ", named("", finding.name)),
    paragraph("soft lead name", `Of the total of ${labels[comparison.old]}`, bounds && ` (${bounds})`, ", at ", code(positionOf(finding)),
      remarks && `; ${remarks}`, ". ", edits.length ? "" : causeless(comparison)),
    ...edits.map((edit, i) => excerptCard(i ? "Or:" : "Likely cause:", edit, isAt(edit) ? at : null)),
    at.position && !edits.some(isAt) && excerptCard("The cost lands on", at, at),
    comparison.costs.frames && flameCard(comparison, finding.functions),
    findingChainsCard(comparison, finding),
    paragraph("notes", "For its instructions, run ", code(finding.command), "."),
  ];
}
