// The suites of chains.bats. `expected` comes from hsdb diff.

const column = (index) => texts(`.chains tbody td:nth-child(${index})`);

function checkInert() {
  same("elements made from names", all("main img, main b, main i, main script, header b").length, 0);
  holds("the hostile name is text", one("main").textContent.includes(expected.hostile));
}

async function checkOpening() {
  await follow(one("#to-comparison"));
  same("opening pair", picked(), ["v3", "v4&<b>"]);
  same("heading", one("#chains-answer").textContent, "3 chains changed significantly");
  same("biggest changes", texts(".mover .verdict.better"), ["runs faster", "runs faster", "runs faster"]);
  same("lines in the chart", all(".chart .series").length, 5);
  holds("spread of repeats", one(".chart .spread"));
  holds("change points", all(".chart .change-point").length >= 2);
  holds("what is left out", one("#left-out").textContent.includes("all 5 chains"));
  same("requests", performance.getEntriesByType("resource").length, 0);
  for (const selector of [".mover", ".legend a", ".chains a"]) {
    holds(`${selector} shows ids`, all(selector).every((link) => link.textContent.includes(link.hash.match(/chain=(\w{8})/)[1])));
  }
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
      [row.new.id, row.status, row.significant, ...row.printed]);
    same(`${diff.old} against ${diff.new}`, shown.sort(), wanted.sort());
  }
}

async function checkPairs() {
  await checkDiffs(expected.few);
  await pick("v1", "v2");
  same("a comment alone", [one("#chains-answer").textContent, all(".mover").length], ["No chain changed significantly", 0]);
  await press("]");
  same("]", picked(), ["v2", "v3"]);
  const labelled = texts(".flame button").filter((text) => /[-+\u2212][\d.]+%$/.test(text));
  holds("with estimated callers, a frame has its function's own growth", labelled.length > 0 && !labelled.some((text) => /^(all|main) /.test(text)));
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
    same(`the word on "${search}"`, one("#no-match").hidden || one("#no-match").textContent.includes(search), true);
    same(`whether "${search}" needs one`, one("#no-match").hidden, rows > 0);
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
    await checkOpening();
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
    same("a command for the shell", one("#missing code").textContent, "hsdb diff v3 'v4&<b>' --stream --top 0 -e cycles --scale total");
    await navigate(() => { location.hash = "chain=0000000&old=<img src=x>"; });
    same("a bad link", all("[role=alert]").length, 2);
    await open("old=v3&new=v2");
    same("a reversed link", [picked(), texts("[role=alert]").map((text) => text.includes("v3 as the old run"))], [["v2", "v3"], [true]]);
    await open("old=v2&new=v2");
    same("a link with one run twice", all("[role=alert]").length, 1);
    checkInert();
  },
  async many() {
    await follow(one("#to-comparison"));
    const [far, ...compared] = expected.many;
    await checkDiffs([{ ...far, rows: far.rows.map((row) => ({ ...row, significant: false })) }]);
    holds("it says how to get verdicts", one("#notes").textContent.includes("hsdb diff"));
    same("and findings", one("#unexplained code").textContent, "hsdb explain r10 r90 --top 0 --db many");
    await checkDiffs(compared);
    await navigate(() => one(".mover").click());
    same("marked lines", all(".listing .changed").length, 2);
    same("change points", texts("#change-points a"), ["\u25c7 r60: runs slower"]);
  },
  async namesakes() {
    await follow(one("#to-comparison"));
    holds("it compares the last two", one("h1").textContent.endsWith("from after to before"));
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
  async rounding() {
    const shown = all(".chains tbody tr").map((row) => [row.querySelector("a").dataset.id, ...[3, 4].map((i) => row.cells[i].textContent)]);
    same("hits", shown.sort(), expected.printed.sort());
  },
  async grouped() {
    let grouped = 0;
    for (const [before, after] of [[0, 1], [1, 2], [0, 2]]) {
      const pair = `old=g${before}&new=g${after}`;
      await open(pair);
      for (const link of all(".chains a").map(({ hash }) => hash)) {
        await open(link);
        grouped += all("#grouped").length;
        const figures = one(".fact .figure").firstChild.textContent.replaceAll("none", "0.00%").split(" \u2192 ");
        same(`the chart of ${link}`, [before, after].map((run) => tipAt(one(".chart"), run, 3).at(-1)), figures);
      }
    }
    holds("some chains are grouped otherwise than in the history", grouped > 0);

    await open("old=g0&new=g2");
    for (const name of ["innermost", "in_between"]) {
      enter(one("#search"), `${name} walk`, "input");
      holds(`a search for the inlined ${name}`, column(1).length > 0);
    }
    const link = all(".chains a").at(-1), { hash } = link;
    await follow(link.closest("tr").cells[2]);
    await goBack();
    same("the focus after going back", document.activeElement.hash, hash);
    await follow(one(".legend a"));
    await press("Escape");
    holds("Escape goes back to the link that was used", document.activeElement === one(".legend a"));
    one("#search").focus();
    await press("Escape");
    await open("old=g1&new=g2");
    same("other runs keep the focus", document.activeElement.id, "search");
  },
  async phone() {
    for (const fragment of ["", "old=g0&new=g1", "chain"]) {
      await (fragment === "chain" ? follow(all(".chains a").find((link) => link.textContent.includes("a_name"))) : open(fragment));
      holds(`"${fragment}" fits`, document.documentElement.scrollWidth <= 360);
      const names = all(".name, .place").filter((node) => !node.closest(".listing"));
      same(`names that are cut in "${fragment}"`, names.filter(isCut).map((node) => node.textContent), []);
      holds("the long name is there", !fragment || names.some((node) => node.textContent.includes("of_any_phone")));
    }
  },
  async gap() {
    await follow(one(".mover"));
    same("the edit across the gap", all(".listing .changed").length, 2);
    same("the chart in the gap", tipAt(one(".chart"), 1, 3), ["\u2013"]);
    await pick("v2", "plain.data");
    holds("no figure for that run", one(".fact .figure").textContent.endsWith("\u2192 \u2013"));
    await press("Escape");
    same("functions in place of chains", [all(".chains").length, all(".functions").length], [0, 1]);
  },
  async single() {
    same("heading", [one("h1").textContent, one("#picker").hidden, column(1).length], ["Where v1 spends its time", true, 5]);
    await navigate(() => one(".chains a").click());
    same("one side", all(".listing th").length, 1);
    checkInert();
  },
};
