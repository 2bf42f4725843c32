// Where two runs spend their time: a differential flame graph, and the hottest functions.

const LEVEL_HEIGHT = 24;
const NARROWEST_SHOWN = 0.002; // of the graph's width
const PALEST_SCALE = 5; // percent: where no frame grew by so much, none has the full colour

function frameTree(costs) {
  const [oldTotal, newTotal] = costs.totals;
  const frames = [{ name: "all", old: oldTotal, new: newTotal, growth: costs.ownGrowths ? 0 : newTotal - oldTotal, level: 0, children: [] }];
  for (const [name, before, after, number] of costs.frames) {
    const parent = frames[number], growth = costs.ownGrowths?.[name] ?? after - before;
    frames.push({ name: costs.names[name], old: before, new: after, growth, parent, level: parent.level + 1, children: [] });
    parent.children.push(frames.at(-1));
  }
  frames.forEach((frame) => frame.children.sort((a, b) => a.name.localeCompare(b.name, "en")));
  return frames;
}

const costText = ({ old: before, new: after }) => (runs.length > 1 ? `${percent(before)} \u2192 ${percent(after)}` : percent(after));

// The callers of `top`, `top` itself across the whole width, and all that it calls.
function layOut(top, side) {
  const boxes = [];
  for (let frame = top.parent; frame; frame = frame.parent) boxes.unshift({ frame, left: 0, width: 1, above: true });
  const place = (frame, left) => {
    const width = Math.min(frame[side] / top[side], 1 - left);
    if (width < NARROWEST_SHOWN) return;
    boxes.push({ frame, left, width });
    for (const child of frame.children) {
      place(child, left);
      left += child[side] / top[side];
    }
  };
  if (top[side] > 0) place(top, 0);
  return boxes;
}

// The functions in `stressed` are outlined.
function flameCard(comparison, stressed = []) {
  const { costs } = comparison, frames = frameTree(costs), compares = runs.length > 1;
  const largest = Math.max(PALEST_SCALE, ...frames.map((frame) => Math.abs(frame.growth)));
  const counting = costs.ownGrowths ? "by each function's own cost under all its callers" : "with all that it calls";
  const hint = "Callers are on top; click a frame to zoom. " + (compares
    ? `Red grew and green shrank, ${counting}, in percent of the total of ${labels[comparison.old]}. Colours are not tested against noise. ` : "");
  const graph = element("div", { class: "flame" }), status = element("p", { class: "flame-status" });
  const explain = () => status.replaceChildren(hint, ...(costs.note ? withCode(sentence(costs.note)) : []));
  const describe = (frame) => `${frame.name}: ${costText(frame)}` +
    (compares ? ` of ${labels[comparison.old]}, scaled (${costs.ownGrowths ? "estimated" : signed(frame.growth, 2)})` : "");
  let side = "new", top = frames[0];

  function box({ frame, left, width, above }) {
    const { growth } = frame, tell = () => status.replaceChildren(describe(frame));
    return element("button", {
      type: "button", class: [above && "above", stressed.includes(frame.name) && "stressed"].filter(Boolean).join(" "),
      "aria-label": describe(frame), title: describe(frame), tabindex: width < 0.05 ? -1 : null,
      style: `left:${100 * left}%;width:${100 * width}%;top:${frame.level * LEVEL_HEIGHT}px;` +
        `--tone:var(${growth > 0 ? "--hot" : "--cold"});--depth:${Math.round(100 * Math.min(1, Math.abs(growth) / largest) ** 0.7)}%`,
      focus: tell, blur: explain,
      click: () => {
        top = frame;
        draw();
        graph.children[frame.level].focus({ preventScroll: true });
      },
    }, span("clip", foldTemplates(frame.name, 0), Math.abs(growth) >= 0.5 && width >= 0.1 && ` ${growthText(growth)}`));
  }
  function draw() {
    const boxes = layOut(top, side);
    graph.replaceChildren(...boxes.map(box));
    graph.style.height = `${(Math.max(0, ...boxes.map(({ frame }) => frame.level)) + 1) * LEVEL_HEIGHT}px`;
    choices.forEach((button, i) => button.setAttribute("aria-pressed", SIDES[i] === side));
  }
  const choices = SIDES.map((each) => element("button", {
    type: "button",
    click: () => {
      [side, top] = [each, frames[0]];
      draw();
    },
  }, tagOf(comparison[each])));
  draw();
  explain();
  return card("Flame graph", compares && element("div", { class: "choice" }, span("caption", "Widths of"), choices), graph, status);
}

function functionsCard(comparison) {
  const { costs } = comparison, largest = Math.max(...costs.functions.flatMap((row) => row.slice(1)));
  const meter = (side, cost) => element("span", { class: `meter ${side}`, style: `width:${(100 * cost) / largest}%` });
  return card("Hottest functions",
    span("caption", "Own cost, without what they call", runs.length > 1 ? `, in percent of ${labels[comparison.old]}, scaled.` : "."),
    element("div", { class: "list functions" }, costs.functions.map(([name, before, after]) => element("div", {},
      named("", foldTemplates(costs.names[name]), costs.names[name]),
      span("", runs.length > 1 && meter("old", before), meter("new", after)),
      span("soft", costText({ old: before, new: after }))))),
    !costs.frames && paragraph("closing", "There is no flame graph: ", withCode(costs.note), "."));
}
