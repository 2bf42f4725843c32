// The suites of findings.bats. `expected` has what hsdb history and hsdb explain print.

const ascii = (text) => text.replaceAll("\u2212", "-");
const frame = (name) => all(".flame button").find((button) => button.title.startsWith(`${name}:`));
const share = (name) => frame(name).offsetWidth / one(".flame").offsetWidth;
const sourceRows = (box) => [...box.querySelectorAll(".source-row")].map((row) => [...row.children].map((cell) => ascii(cell.textContent).trim()));
const stepCard = () => all(".change").find((card) => card.textContent.startsWith("Step"));

// Each as the command line starts it: "+12.3%  count_words  story.c:16".
const findingLines = () => all(".finding").map((row) =>
  ascii([".figure", ".route", ".place"].map((selector) => row.querySelector(selector).textContent).join("  ")));
const printedFindings = (text) => text.match(/[-+][\d.]+%  \w+  story\.c:\d+/g);

function checkOverview() {
  const { history, historyText } = expected;
  same("heading", one("h1").textContent, "2 changes in 14 runs, from v1 to v14");
  same("the step", stepCard().querySelector("h2").textContent, "Step at v6, after v5");
  same("what changed", texts(".finding .route").sort(), ["count_words", "creep"]);
  same("findings", findingLines().sort(), printedFindings(historyText).sort());
  same("changes", all(".change").map((card) => ascii(`${card.querySelector("h2").textContent}: ${card.querySelector(".pill").textContent} ` +
    `(${card.querySelector(".commits").textContent})`)).reverse(), historyText.match(/^(Step|Drift) .*/gm));
  same("unstable", texts("#unstable .route"), ["flicker"]);
  history.runs.forEach((run, i) => {
    const [total, low, high] = [run.total, run.low, run.high].map((value) => ((100 * value) / history.runs[0].total).toFixed(1));
    same(`the total of ${run.tag}`, tipAt(one(".chart"), i, 14)[0].split(",")[0], `${total}% (${low} to ${high})`);
  });
  same("the intervals, the step and the drift are drawn", [".spread", ".span.worse", ".drift.worse"].map((part) => all(`.chart ${part}`).length), [1, 1, 1]);
}

function checkDiff() {
  const { line } = expected, rows = sourceRows(one(".source-rows"));
  holds("heading", one("h1").textContent.endsWith("% count_words"));
  same("the diff", rows.slice(3, 7), [[`${line - 1}`, "", "/* </script><b>bold</b> */"],
    [`${line - 1}`, "-", "return x * 3;"], [`${line}`, "+", "return x / 3;"], [`${line + 1}`, "", "}"]]);
  same("source is text", all("main b, main script").length, 0);
}

// v6 has 8000 samples in count_words() of 36720; v5 has 4000 of 31600.
function checkFlame() {
  same("the callers", ["main", "parse", "count_words"].map((name) => frame(name).offsetTop / 24), [1, 2, 3]);
  same("a frame's figures", frame("parse").title, "parse: 12.66% \u2192 25.32% of v5, scaled (+12.66)");
  holds("its width", Math.abs(share("parse") - 8000 / 36720) < 0.005);
  const colour = (name) => getComputedStyle(frame(name)).backgroundColor;
  same("only growth is coloured", [colour("parse") === colour("steady_a"), colour("steady_b") === colour("steady_a")], [false, true]);
  one(".choice button").click();
  holds("its width before", Math.abs(share("parse") - 4000 / 31600) < 0.005);
  frame("parse").click();
  same("zoomed", [share("count_words"), frame("creep"), document.activeElement === frame("parse")], [1, undefined, true]);
}

function checkExplanation() {
  holds("the total", expected.explainText.startsWith(ascii(one("#total").textContent.trim())));
  same("findings", findingLines(), printedFindings(expected.explainText));
  holds("the rest", expected.explainText.includes(ascii(one("#rest").textContent)));
}

const SUITES = {
  async story() {
    checkOverview();
    const link = () => stepCard().querySelector(".finding a");
    for (const leave of [() => press("Escape"), goBack]) {
      await follow(link());
      same("the link", location.hash, "#old=v5&new=v6&finding=count_words");
      checkDiff();
      await leave();
      holds("the focus is back on the finding", document.activeElement === link());
    }
    await follow(stepCard().querySelector("h2 a"));
    checkExplanation();
    checkFlame();
    await open("old=v5&new=v6&finding=nothing");
    same("a link to no finding", all("[role=alert]").length, 1);
    same("requests", performance.getEntriesByType("resource").length, 0);
  },
  async two() {
    same("heading", one("h1").textContent, "2 slowdowns from v5 to v6");
    checkExplanation();
    same("no flame graph", all(".flame").length, 0);
    same("the hottest function", texts(".functions > :first-child > *"), ["count_words", "", "12.66% \u2192 25.32%"]);
    await press("j");
    await follow(document.activeElement);
    checkDiff();
  },
  async few() {
    same("heading", one("h1").textContent, "1 slowdown from v1 to v5");
    same("the finding, and the totals", [texts(".finding .route"), all(".chart .dot").length], [["creep"], 3]);
  },
  async chosen() {
    same("overview", one("h1").textContent, "No change beyond noise in the chosen code, in 14 runs, from v1 to v14");
    holds("it names the choice", one("#cautions").textContent.includes("-S steady_a"));
    await open("old=v5&new=v6");
    same("two runs", one("h1").textContent, "No finding in the chosen code from v5 to v6");
    holds("it counts the others", one("#rest").textContent.includes("2 findings not shown"));
  },
  async phone() {
    const views = [() => open(""), () => follow(stepCard().querySelector(".finding a")), () => follow(one(".crumb"))];
    for (const [index, show] of views.entries()) {
      await show();
      holds(`view ${index} fits`, document.documentElement.scrollWidth <= 360);
      same(`what is cut in view ${index}`, all(".name, .place, span.tag, .source-row").filter(isCut).map((node) => node.textContent), []);
      const forms = texts(".tag, option").filter((text) => expected.commit.includes(text.replace("\u2026", "")));
      same(`forms of a tag in view ${index}`, [...new Set(forms)], [expected.commit.slice(0, 8)]);
    }
  },
};
