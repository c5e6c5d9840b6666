// Building elements. Strings only ever become text nodes, so markup in users' text stays text.
// The scripts in this folder are joined into one module, in the order that page.py gives.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false && child !== "") element.append(child);
  }
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function setChildren(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

function card(title, aside, ...children) {
  const heading = html("div", { class: "heading" }, html("h2", {}, title), aside);
  return html("section", { class: "card" }, heading, children);
}

const muted = (...children) => html("span", { class: "muted" }, children);
const aside = (...children) => html("p", { class: "aside" }, children);
const badge = (kind, text = kind) => html("span", { class: `badge ${kind}` }, text);
const fact = (name, ...value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));

// Backquotes mark code, as they do in the terminal.
const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));

// Names wrap and are never cut short, since two of them may differ only at the end.
function breakable(name) {
  const parts = name.split(/(?<=_|\/|::)/).map((part) => [part, html("wbr")]);
  return html("span", { class: "breakable" }, parts);
}

const folded = (title, text) =>
  text && html("details", {}, html("summary", {}, title), html("pre", {}, text));

// A row of buttons of which one is pressed. Returns it, and a function that presses one.
function tabs(names, choose) {
  const press = (index) => {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === index));
    return choose(index);
  };
  const buttons = names.map((name, index) => html("button", { onclick: () => press(index) }, name));
  return [html("div", { class: "tabs" }, buttons), press];
}

// Unlike `scrollIntoView`, it leaves the page where it is.
function centreAcross(pane, element) {
  const [outer, inner] = [pane, element].map((one) => one.getBoundingClientRect());
  pane.scrollLeft += inner.x + inner.width / 2 - (outer.x + outer.width / 2);
}

const STEPS = {
  ArrowUp: -1,
  ArrowDown: 1,
  PageUp: -20,
  PageDown: 20,
  Home: -Infinity,
  End: Infinity,
};
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// Makes many items one stop of the Tab key, with arrow keys to move between them.
// Returns a function that moves the stop to an item.
function oneTabStop(items, steps = STEPS) {
  let stop = items[0];
  const moveTo = (item) => {
    stop.tabIndex = -1;
    item.tabIndex = 0;
    stop = item;
  };
  items.forEach((item, index) => {
    item.tabIndex = index ? -1 : 0;
    item.addEventListener("focus", () => moveTo(item));
    item.addEventListener("keydown", (event) => {
      if (!(event.key in steps) || event.altKey || event.metaKey) return;
      event.preventDefault();
      items[clamp(index + steps[event.key], 0, items.length - 1)].focus();
    });
  });
  return moveTo;
}

// A key handler that does what a click does.
const onPress = (action) => (event) => {
  if (event.key !== "Enter" && event.key !== " ") return;
  event.preventDefault();
  action();
};
