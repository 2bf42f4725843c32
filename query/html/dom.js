// Builds elements and formats numbers. Names come from recordings, so they only ever become text nodes.

function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== false));
  return node;
}

// A property that is a function listens to the event of its name.
const element = (tag, properties = {}, ...children) => fill(document.createElement(tag), properties, children);
const graphic = (tag, properties = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
const span = (classes, ...children) => element("span", { class: classes }, ...children);
const clipped = (classes, text, title = text) => element("span", { class: `clip ${classes}`, title }, text);

const ABSENT = "\u2013";
const whole = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (value) => (value === undefined ? ABSENT : `${value.toFixed(2)}%`);
const cyclesText = (value) => (value === null || value === undefined ? ABSENT : value.toFixed(value < 100 ? 1 : 0));
const compact = (value) => (value === null || value === undefined ? ABSENT
  : value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 }));

function signed(value, decimals) {
  const digits = Math.abs(value).toFixed(decimals);
  return Number(digits) === 0 ? digits : (value < 0 ? "\u2212" : "+") + digits;
}

// "old → new" of one field of a row's cells, or the one value if there is only one run.
function fromTo(row, field, format) {
  const [before, after] = SIDES.map((side) => (row[side] ? format(row[side][field]) : "none"));
  return runs.length > 1 ? `${before} \u2192 ${after}` : after;
}

// A run that lacks a chain says nothing about its cycles.
const cyclesOf = (row) => (row.old && row.new ? fromTo(row, "cycles", cyclesText) : cyclesText((row.new ?? row.old).cycles));

const STATUS_WORDS = { same: "same", moved: "moved", changed: "source changed", old_only: "old only", new_only: "new only" };
const verdictPill = (verdict) => span(`pill verdict ${verdict.tone}`, verdict.phrase);
const statusPill = (status) => span(`pill status ${status}`, STATUS_WORDS[status]);

function editList(edits) {
  return element("div", { class: "edits mono" }, edits.map((edit) =>
    element("div", { class: `edit clip ${edit.side}`, title: edit.text },
      edit.side === "old" ? "\u2212 " : "+ ", span("soft", `${edit.file}:${edit.line}  `), edit.text ?? "")));
}

function card(title, controls, ...content) {
  return element("section", { class: "card" },
    element("div", { class: "card-head" }, element("h2", {}, title), controls), ...content);
}

function checkbox(id, label, checked, change) {
  return element("label", {},
    element("input", { id, type: "checkbox", checked, change: (event) => change(event.target.checked) }), label);
}

// The fragment for two runs, and for a chain if `row` is given. Its id may name another path in the
// new run, so an id from elsewhere says where.
function linkTo(pair, row) {
  const fields = new URLSearchParams(row ? { chain: row.id } : {});
  for (const side of SIDES) fields.set(side, runKeys[pair[side]]);
  if (row && row.run !== pair.new) fields.set("of", runKeys[row.run]);
  return `#${fields}`;
}

