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

// A name may wrap, best after its separators.
const named = (classes, text, title = null) => element("span", { class: `name ${classes}`, title },
  text.split(/(?<=::|[,(<]|[^_]_)/).flatMap((part) => [part, element("wbr")]));
const code = (text) => element("code", {}, text);
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? code(part) : part));
const heading = (...content) => element("h1", { tabindex: -1 }, ...content);
const paragraph = (classes, ...content) => element("p", { class: classes }, ...content);
const tagOf = (run) => element("span", { class: "tag", title: runs[run].tag }, labels[run]);
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

// As printf rounds: a tie goes to the even digit, where toFixed() goes up.
function fixed(value, decimals) {
  const exact = value.toFixed(60), end = exact.indexOf(".") + 1 + decimals;
  return (/^50*$/.test(exact.slice(end)) && /[02468]\.?$/.test(exact.slice(0, end)) ? Number(exact.slice(0, end)) : value).toFixed(decimals);
}

const ABSENT = "\u2013";
const whole = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (value) => (value === undefined ? ABSENT : `${fixed(value, 2)}%`);
const cyclesText = (value) => (value === null || value === undefined ? ABSENT : value.toFixed(1));
const compact = (value) => (value === null || value === undefined ? ABSENT
  : value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 }));

function signed(value, decimals) {
  const digits = fixed(Math.abs(value), decimals);
  return Number(digits) === 0 ? digits : (value < 0 ? "\u2212" : "+") + digits;
}

const growthText = (value) => `${signed(value, 1)}%`;
const boundsText = ([, low, high]) => (low === null ? "" : `${signed(low, 1)} to ${signed(high, 1)}`);
const toneOf = (growth) => (growth > 0 ? "worse" : growth < 0 ? "better" : "");

// Every answer says so if the page's options left code out.
const SCOPE = data.flags.selection ? " in the chosen code" : "";

const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// The command that gives all that the page has of two runs, and the rest, to paste into a shell.
function commandFor(verb, pair) {
  const { selection, common, own } = data.flags, tags = SIDES.map((side) => shellWord(runs[pair[side]].tag));
  return code(`hsdb ${verb} ${tags.join(" ")}${verb === "diff" ? " --stream" : own} --top 0${selection}${common}`);
}

// "old → new" of one field of a row's cells, or the one value if there is only one run.
function fromTo(row, field, format) {
  const [before, after] = SIDES.map((side) => (row[side] ? format(row[side][field]) : row[side] === null ? "none" : ABSENT));
  return runs.length > 1 ? `${before} \u2192 ${after}` : after;
}

// A run that lacks a chain says nothing about its cycles.
const cyclesOf = (row) => (row.old && row.new ? fromTo(row, "cycles", cyclesText) : cyclesText((row.new ?? row.old).cycles));

const STATUS_WORDS = { same: "same", moved: "moved", changed: "source changed", old_only: "old only", new_only: "new only" };
const verdictPill = (verdict) => span(`pill verdict ${verdict.tone}`, verdict.phrase);
// Chains can share all but their ids.
const chainName = (row) => [named("route", row.route, row.fullRoute), span("soft mono place", `${row.id.slice(0, 8)}\u2002${row.place}`)];
const statusPill = (status) => span(`pill status ${status}`, STATUS_WORDS[status]);

function editList(edits) {
  return element("div", { class: "edits mono" }, edits.map((edit) =>
    element("div", { class: `edit ${edit.side}` },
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

const linkToFinding = (pair, finding) => `${linkTo(pair)}&${new URLSearchParams({ finding: finding.key })}`;
