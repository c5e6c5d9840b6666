// Building elements. Strings only ever become text nodes, so markup in users' text stays text.
// The scripts in this folder are joined into one module, in the order that page.py gives.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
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
const badge = (kind, text = kind) => html("span", { class: `badge ${kind}` }, text);
const { format: digits } = new Intl.NumberFormat("en");
const count = (number, noun) => `${digits(number)} ${noun}${number === 1 ? "" : "s"}`;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const clip = (text, length) =>
  text.length <= length ? text : `${text.slice(0, Math.max(length - 1, 0))}…`;

// Backquotes mark code, as they do in the terminal.
const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));

function size(bytes) {
  const [unit, scale] =
    bytes >= 2 ** 20 ? ["MiB", 2 ** 20] : bytes >= 1024 ? ["KiB", 1024] : ["B", 1];
  return `${Number((bytes / scale).toFixed(1))} ${unit}`;
}

function duration(seconds) {
  if (seconds >= 1) return `${seconds.toFixed(1)} s`;
  return seconds < 0.001 ? "<1 ms" : `${Math.round(seconds * 1000)} ms`;
}

// A row of buttons of which one is pressed.
function tabs(names, chosen, choose) {
  const press = (index) => {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === index));
  };
  const buttons = names.map((name, index) =>
    html("button", { onclick: () => (press(index), choose(index)) }, name),
  );
  press(chosen);
  return html("div", { class: "tabs" }, buttons);
}

const ROWS_AT_ONCE = 100;

// Each column has a `title`, a `cell(row)` to show, a `value(row)` to sort by, and maybe a `kind`.
// Returns the element and a function that gives it its rows.
function sortableTable(columns, open) {
  const view = { rows: [], column: null, direction: 1, limit: ROWS_AT_ONCE };
  const element = html("div", { class: "table" });
  const change = (changes) => (Object.assign(view, changes), draw());
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));

  function heading(column) {
    const active = column === view.column;
    const order = active && (view.direction > 0 ? "ascending" : "descending");
    const first = column.kind === "figure" ? -1 : 1;
    const onclick = () => change({ column, direction: active ? -view.direction : first });
    const button = html("button", { onclick }, column.title);
    return html("th", { class: column.kind, "aria-sort": order }, button);
  }

  function line(row) {
    const cells = columns.map((column) => html("td", { class: column.kind }, column.cell(row)));
    return html(
      "tr",
      { onclick: (event) => event.target.closest("a, button") || open(row) },
      cells,
    );
  }

  function draw() {
    const { column, direction, limit } = view;
    const rows = [...view.rows];
    if (column) rows.sort((a, b) => direction * compare(column.value(a), column.value(b)));
    const head = html("thead", {}, html("tr", {}, columns.map(heading)));
    const more = { class: "more", onclick: () => change({ limit: limit * 4 }) };
    setChildren(
      element,
      html("table", {}, head, html("tbody", {}, rows.slice(0, limit).map(line))),
      rows.length > limit && html("button", more, `Show more of ${count(rows.length, "row")}`),
      rows.length === 0 && html("p", { class: "empty" }, "Nothing matches."),
    );
  }

  return [element, (rows) => change({ rows, limit: ROWS_AT_ONCE })];
}
