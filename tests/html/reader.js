// Uses a page as its reader would.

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
const open = (fragment) => navigate(() => { location.hash = fragment; });

// A link and the browser's own button change the address only later.
const leaveBy = (action) => new Promise((resolve) => {
  window.addEventListener("hashchange", resolve, { once: true });
  action();
});
const follow = (link) => leaveBy(() => link.click());
const goBack = () => leaveBy(() => history.back());

// Whether some of a node's text lies outside the window, or outside an element around it.
function isCut(node) {
  const range = document.createRange();
  range.selectNodeContents(node);
  const { right } = range.getBoundingClientRect();
  for (let box = node; box; box = box.parentElement) {
    if (right > box.getBoundingClientRect().right + 1) return true;
  }
  return false;
}

// What a chart says while the pointer is over the run that has the place `run` among `count`.
function tipAt(chart, run, count) {
  const { left, width } = chart.getBoundingClientRect();
  chart.querySelector("svg").dispatchEvent(new PointerEvent("pointermove", { clientX: left + 52 + ((width - 60) * (run + 0.5)) / count }));
  return [...chart.querySelectorAll(".tip-row > :last-child")].map((node) => node.textContent.replace("\u25c7 ", ""));
}

async function runSuite(suite) {
  if (document.readyState !== "complete") await new Promise((resolve) => window.addEventListener("load", () => setTimeout(resolve)));
  await suite().catch((error) => failures.push(`${error} ${error.stack}`));
  const result = `result: ${failures.length ? failures.join("; ").replaceAll("\n", " ") : `passed ${checks} checks`}`;
  if (window.parent !== window) {
    window.parent.postMessage(result, "*");
  } else {
    window.dump(`${result}\n`);
    window.close();
  }
}
