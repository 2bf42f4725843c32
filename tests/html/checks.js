// Uses a page as its reader would. page.bats sets `suite`, and `expected` from hsdb diff.

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const failures = [];
let checks = 0;

window.addEventListener("error", (event) => failures.push(event.message));
document.addEventListener("securitypolicyviolation", (event) => failures.push(`tried to load ${event.blockedURI}`));

function same(what, actual, wanted) {
  checks++;
  const [left, right] = [actual, wanted].map((value) => JSON.stringify(value));
  if (left !== right) failures.push(`${what}: ${left} is not ${right}`);
}

const holds = (what, condition) => same(what, Boolean(condition), true);

// Does something, and waits for the page to follow if that changed the address.
async function navigate(action) {
  const before = location.hash;
  const followed = new Promise((resolve) => window.addEventListener("hashchange", resolve, { once: true }));
  action();
  if (location.hash !== before) await followed;
}

const press = (key) => navigate(() =>
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true })));

function enter(control, value, event) {
  control.value = value;
  control.dispatchEvent(new Event(event, { bubbles: true }));
}

async function pick(before, after) {
  for (const [select, tag] of [[one("#new"), after], [one("#old"), before]]) {
    await navigate(() => enter(select, [...select.options].find((option) => option.text === tag).value, "change"));
  }
}

const picked = () => ["#old", "#new"].map((id) => one(id).selectedOptions[0].text);
const column = (index) => texts(`.chains tbody td:nth-child(${index})`);

function checkInert() {
  same("elements made from names", all("main img, main b, main i, main script, header b").length, 0);
  holds("the hostile name is text", one("main").textContent.includes(expected.hostile));
}

function checkOpening() {
  same("opening pair", picked(), ["v3", "v4&<b>"]);
  same("heading", one("h1").textContent, "3 significant changes from v3 to v4&<b>");
  same("biggest changes", texts(".mover .verdict.better"), ["runs faster", "runs faster", "runs faster"]);
  same("lines in the chart", all(".chart .series").length, 5);
  holds("spread of repeats", one(".chart .spread"));
  holds("change points", all(".chart .change-point").length >= 2);
  holds("what is left out", one("#left-out").textContent.includes("all 5 chains"));
  same("requests", performance.getEntriesByType("resource").length, 0);
  checkInert();
}

async function checkDiffs(diffs) {
  for (const diff of diffs) {
    await pick(diff.old, diff.new);
    const shown = all(".chains tbody tr").map((row) => [
      row.querySelector("a").dataset.id,
      row.querySelector(".status").classList[2],
      row.querySelector(".verdict").matches(".worse, .better"),
      row.cells[3].textContent, row.cells[4].textContent,
    ]);
    const wanted = diff.rows.map((row) =>
      [row.new.id, row.status, row.significant, `${row.old.hits.toFixed(2)}%`, `${row.new.hits.toFixed(2)}%`]);
    same(`${diff.old} against ${diff.new}`, shown.sort(), wanted.sort());
  }
}

async function checkPairs() {
  await checkDiffs(expected.few);
  await pick("v1", "v2");
  same("a comment alone", [one("h1").textContent, all(".mover").length], ["No significant change from v1 to v2", 0]);
  await press("]");
  same("]", picked(), ["v2", "v3"]);
  same("the regression", texts(".mover .verdict.worse"), ["runs slower", "runs slower", "runs slower"]);
}

function checkTable() {
  const newHits = all(".chains th button").find((button) => button.textContent === "New hits");
  const rising = column(5).map(parseFloat).sort((a, b) => a - b);
  newHits.click();
  same("falling", column(5).map(parseFloat), [...rising].reverse());
  newHits.click();
  same("rising", [column(5).map(parseFloat), newHits.parentNode.ariaSort], [rising, "ascending"]);
  newHits.click();
  for (const [search, rows] of [["</script> VEC", 3], ["add $4", 1], ["no such thing", 0], ["", 5]]) {
    enter(one("#search"), search, "input");
    same(`rows for "${search}"`, column(1).length, rows);
  }
  one("#only-significant").click();
  same("significant only", column(1).length, 3);
}

function checkRegression() {
  same("cycles", texts(".fact .figure")[1], "15.0 \u2192 45.0+200%");
  same("marked lines", texts(".listing .changed .code").map((text) => text.split(/: +/).at(-1)),
    ["imul %edx, %edx", "idiv %rcx"]);
  same("marked lines stand side by side", new Set(all(".listing .changed").map((cell) => cell.parentNode)).size, 1);
  same("instructions that differ", texts(".listing .instruction.only .code").map((text) => text.slice(0, 4)), ["imul", "idiv"]);
  holds("source is text", one(".listing").textContent.includes("# </SCRIPT><b>bold</b>"));
  holds("line numbers", texts(".listing .new .where").includes(`flow.s:${expected.line + 1}`));
  same("change points", texts("#change-points a"), ["\u25c7 v3: runs slower", "\u25c7 v4&<b>: runs faster"]);
  checkInert();
}

async function checkKeyboard() {
  await press("/");
  same("/", document.activeElement.id, "search");
  await press("ArrowDown");
  await press("j");
  holds("j", document.activeElement === all(".chains a")[1]);
  await press("k");
  const { id } = document.activeElement.dataset;
  await navigate(() => document.activeElement.click());
  same("the chain's own link", [one("#permalink").textContent, location.hash], [id, `#chain=${id}&old=v2&new=v3`]);
  checkRegression();
  await pick("v1", "v3");
  same("marks across two steps", all(".listing .changed").length, 2);
  await pick("v2", "v4&<b>");
  same("marks once the edit is undone", all(".listing .changed").length, 0);
  await press("i");
  same("i", all(".listing .instruction").length, 0);
  await pick("v2", "v3");
  await press("Escape");
  same("Escape", document.activeElement.dataset.id, id);

  const colour = () => getComputedStyle(document.body).backgroundColor, before = colour();
  await press("t");
  holds("t", colour() !== before);
}

const SUITES = {
  async whole() {
    checkOpening();
    await checkPairs();
    checkTable();
    await checkKeyboard();
  },
  async link() {
    same("pair", picked(), ["v2", "v3"]);
    checkRegression();
    await press("Escape");
    holds("changes that are left out", one("#missing").textContent.includes("1 of them"));
    holds("chains that are left out", one("#left-out").textContent.includes("1 of 5 chains"));
    await press("]");
    same("a command for the shell", one("#missing code").textContent, "hsdb diff v3 'v4&<b>' --stream -e cycles --scale total");
    await navigate(() => { location.hash = "chain=0000000&old=<img src=x>"; });
    same("a bad link", all("[role=alert]").length, 2);
    checkInert();
  },
  async many() {
    const [far, ...compared] = expected.many;
    await checkDiffs([{ ...far, rows: far.rows.map((row) => ({ ...row, significant: false })) }]);
    holds("it says how to get verdicts", one("#notes").textContent.includes("hsdb diff"));
    await checkDiffs(compared);
    await navigate(() => one(".mover").click());
    same("marked lines", all(".listing .changed").length, 2);
    same("change points", texts("#change-points a"), ["\u25c7 r60: runs slower"]);
  },
  async namesakes() {
    const heading = one("h1").textContent;
    holds("it opens on the last two", heading.endsWith("from after to before"));
    const links = () => ["old_only", "new_only"].map((status) => one(`.chains .${status}`).closest("tr").querySelector("a"));
    same("the two loops share an id", links()[0].dataset.id, links()[1].dataset.id);
    for (const [index, status, source] of [[0, "old only", "shl %esi"], [1, "new only", "dec %ecx"]]) {
      await navigate(() => links()[index].click());
      same("the runs stay", picked(), ["after", "before"]);
      same("the row that was clicked opens", one(".subject .status").textContent, status);
      holds("with its own source", one(".listing").textContent.includes(source));
      await press("Escape");
      holds("back on its row", document.activeElement === links()[index]);
    }
    await press("[");
    same("[", picked(), ["before", "after"]);
  },
  async single() {
    same("heading", [one("h1").textContent, one("#picker").hidden, column(1).length], ["Hot chains of v1", true, 5]);
    await navigate(() => one(".chains a").click());
    same("one side", all(".listing th").length, 1);
    checkInert();
  },
};

SUITES[suite]().catch((error) => failures.push(error.stack)).then(() => {
  const result = Object.assign(document.createElement("output"), { id: "result" });
  result.textContent = failures.length ? failures.join("; ").replaceAll("\n", " ") : `passed ${checks} checks`;
  document.body.append(result);
});
