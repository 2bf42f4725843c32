// Sets a chain's old and new code side by side.

const LARGEST_ALIGNMENT = 4e6; // cells of the table of common subsequences
const REGISTER = /%\w+|\b[xwvqdsbh]\d+\b/g; // another choice of registers is no difference
const FLOW_WORDS = [null, "", "not taken", "taken"];

function isEdited(edits, file, line, hash) {
  return edits.some((edit) => edit.file === file && (edit.exact ? edit.line === line : hash && edit.hash === hash));
}

// Entries of two sides line up where their keys are equal.
function rangeEntries(range, edits, withInstructions) {
  const entries = [], seen = new Set(), lines = range.lines.values();
  let offset = range.offset, last = null;
  for (const row of range.rows) {
    if (row[0] === 0) {
      const [, text, fileIndex, hash, inlined = null] = row, line = lines.next().value, file = textAt(fileIndex);
      const where = `${file}:${line}`, changed = isEdited(edits, file, line, hash);
      if (withInstructions ? where !== last : !seen.has(where)) {
        entries.push({
          kind: "source", key: changed ? "edited" : `source ${hash || where}`,
          where, changed, code: textAt(text) ?? "", aside: textAt(inlined) ?? "",
        });
      }
      seen.add(last = where);
    } else if (withInstructions) {
      const [flow, text, size, distance] = row;
      const target = distance === undefined ? "" : `<${signed(offset + distance, 0)}>`;
      entries.push({
        kind: "instruction", key: `instruction ${textAt(text).replace(REGISTER, "")}`, where: `+${offset}`,
        code: textAt(text) + target, aside: FLOW_WORDS[flow],
      });
      offset += size;
    }
  }
  return entries;
}

function entriesOf(cell, edits, withInstructions) {
  return (cell?.members ?? []).flatMap((member) => rangesOf(member).flatMap((range, place) => [
    { kind: "range", key: `range ${range.symbol}`, range, id: place === 0 && cell.count > 1 ? idOf(member) : null },
    ...rangeEntries(range, edits, withInstructions),
  ]));
}

// The pairs of indices of a longest common subsequence of keys.
function commonEntries(left, right) {
  const columns = right.length + 1;
  if ((left.length + 1) * columns > LARGEST_ALIGNMENT) return [];
  const table = new Uint16Array((left.length + 1) * columns), common = [];
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      table[i * columns + j] = left[i].key === right[j].key ? table[(i + 1) * columns + j + 1] + 1
        : Math.max(table[(i + 1) * columns + j], table[i * columns + j + 1]);
    }
  }
  for (let i = 0, j = 0; i < left.length && j < right.length;) {
    if (left[i].key === right[j].key) common.push([i++, j++]);
    else if (table[(i + 1) * columns + j] >= table[i * columns + j + 1]) i++;
    else j++;
  }
  return common;
}

// Rows of {old, new, alike}. Between common entries, the rest stand beside others of their kind.
function align(left, right) {
  const rows = [];
  let i = 0, j = 0;
  for (const [nextLeft, nextRight] of [...commonEntries(left, right), [left.length, right.length]]) {
    while (i < nextLeft || j < nextRight) {
      const both = i < nextLeft && j < nextRight;
      const together = both && left[i].kind === right[j].kind;
      const leftFirst = both ? nextLeft - i >= nextRight - j : i < nextLeft;
      const before = together || leftFirst ? left[i++] : null, after = together || !leftFirst ? right[j++] : null;
      rows.push({ old: before, new: after, alike: before?.key === after?.key });
    }
    if (i < left.length) rows.push({ old: left[i++], new: right[j++], alike: true });
  }
  return rows;
}

function rangeCell({ range, id }) {
  const figures = [id && `chain ${id}`, range.branch, range.cycles !== null && `${cyclesText(range.cycles)} cycles`];
  return element("td", { class: "range" }, element("div", {},
    element("span", { title: `${range.symbol} (${range.dso})` },
      named("route", foldTemplates(range.symbol)), span("soft", ` \u2002${range.start} \u2192 ${range.end}`)),
    span("soft", figures.filter(Boolean).join(" \u00b7 "))));
}

// A long file name wraps, and its line number does not.
function whereCell(where) {
  const colon = Math.max(where.lastIndexOf(":"), 0);
  return element("span", { class: "where", title: where }, span("clip", where.slice(0, colon)), where.slice(colon));
}

function entryCell(entry, side, differs) {
  if (!entry) return element("td");
  if (entry.kind === "range") return rangeCell(entry);
  const classes = [entry.kind, side, differs && "only", entry.changed && "changed"];
  const sign = differs && entry.kind === "instruction" ? (side === "old" ? "\u2212" : "+") : "";
  return element("td", { class: classes.filter(Boolean).join(" ") }, element("div", { class: "row" },
    whereCell(entry.where), span("mark", entry.changed ? "*" : sign),
    span("code", entry.code), clipped("aside", foldTemplates(entry.aside, 0).split("::").at(-1), entry.aside)));
}

function sideHeading(cell, side, pair) {
  const leftOut = cell && cell.count > cell.members.length;
  const detail = !cell ? "not sampled" : cell.count === 1 ? idOf(cell.members[0])
    : `${cell.count} chains${leftOut ? `, the hottest ${cell.members.length} listed` : ""}`;
  return element("th", { scope: "col" }, span("clip", tagOf(pair[side]), span("soft mono", `\u2003${detail}`)));
}

function listingTable(row, pair, withInstructions) {
  const sides = runs.length > 1 ? SIDES : ["new"];
  const { edits } = editsOf(row, pair);
  const [left, right] = SIDES.map((side) => (sides.includes(side)
    ? entriesOf(row[side], edits.filter((edit) => edit.side === side), withInstructions) : []));
  const compared = left.length > 0 && right.length > 0;
  return element("table", { class: "listing" },
    element("thead", {}, element("tr", {}, sides.map((side) => sideHeading(row[side], side, pair)))),
    element("tbody", {}, align(left, right).map((line) =>
      element("tr", {}, sides.map((side) => entryCell(line[side], side, compared && !line.alike))))));
}

