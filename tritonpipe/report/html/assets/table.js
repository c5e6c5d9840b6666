// A table that sorts. Its order and its length are kept in the address, under its name.

const ROWS_AT_ONCE = 100;
const collator = new Intl.Collator("en", { numeric: true });

// Rows that lack the value come last, in either direction.
function sorted(rows, { value }, direction) {
  const isBlank = (row) => (value(row) ?? "") === "";
  const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
  const filled = rows.filter((row) => !isBlank(row));
  filled.sort((a, b) => direction * compare(value(a), value(b)));
  return [...filled, ...rows.filter(isBlank)];
}

// Each column has a `title`, a `value(row)` to sort by, and maybe a `cell(row)` and a `kind`.
// A click on a row follows its link. `wanted` is a row that must be drawn, however far down it is.
function sortableTable(name, columns, rows, wanted) {
  const [sortKey, lengthKey] = [`${name}.sort`, `${name}.rows`];
  const change = (changes) => (address.set(changes), draw());
  const headings = columns.map(heading);
  const body = html("tbody");
  const more = html("button", { class: "more", onclick: showMore });

  // A first press sorts figures from the largest down, a second reverses, and a third undoes.
  function heading({ title, kind = "", lowestFirst = !kind.includes("figure") }) {
    const orders = lowestFirst ? [title, `-${title}`] : [`-${title}`, title];
    const onclick = () => change({ [sortKey]: orders[orders.indexOf(address.get(sortKey)) + 1] });
    return html("th", { class: kind }, html("button", { onclick }, title));
  }

  function line(row) {
    const onclick = ({ target, currentTarget }) => {
      if (target.closest("a, button, details") || !getSelection().isCollapsed) return;
      const link = currentTarget.querySelector("a[href]");
      link?.focus({ preventScroll: true });
      link?.click();
    };
    const cells = columns.map(({ kind, value, cell = value }) =>
      html("td", { class: kind }, cell(row)),
    );
    return html("tr", { onclick }, cells);
  }

  function showMore() {
    const shown = body.rows.length;
    change({ [lengthKey]: shown * 4 });
    body.rows[shown].querySelector("a[href]")?.focus();
  }

  function draw() {
    const order = address.get(sortKey);
    const by = columns.findIndex(({ title }) => order === title || order === `-${title}`);
    const direction = order === columns[by]?.title ? 1 : -1;
    headings.forEach((cell, index) => {
      cell.ariaSort = index === by ? (direction > 0 ? "ascending" : "descending") : null;
    });
    const ordered = by < 0 ? rows : sorted(rows, columns[by], direction);
    const asked = Number(address.get(lengthKey)) || 0;
    const length = Math.max(ROWS_AT_ONCE, asked, ordered.indexOf(wanted) + 1);
    setChildren(body, ordered.slice(0, length).map(line));
    more.hidden = rows.length <= length;
    more.textContent = `Show more of ${count(rows.length, "row")}`;
  }

  if (rows.length === 0) return html("p", { class: "empty" }, "Nothing matches.");
  draw();
  const table = html("table", {}, html("thead", {}, html("tr", {}, headings)), body);
  return html("div", { class: `table ${name}`, "data-pane": name }, table, more);
}
