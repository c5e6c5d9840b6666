// A stage's IR. Only the visible rows are built, since assembly can run to 100,000 lines.

const ROW_HEIGHT = 20;
const PANE_ROWS = 60;

async function listingPane(stage, selection) {
  if (!stage.listing) {
    const why = `Left out to keep the page small: ${stage.leftOut}`;
    return { element: html("p", { class: "pane empty" }, why), follow() {} };
  }
  const rows = listingRows(await unpack(stage.listing));
  // Rows come and go, so the pane keeps the focus, and this is the row that the keys are on.
  let cursor = 0;
  const sheet = html("div", { class: "sheet", style: `height: ${rows.length * ROW_HEIGHT}px` });
  const element = html(
    "div",
    {
      class: "pane listing",
      "data-pane": "listing",
      tabindex: 0,
      role: "listbox",
      "aria-label": stage.name,
      "aria-activedescendant": "cursor",
      onscroll: draw,
      onkeydown,
    },
    sheet,
  );

  function draw() {
    const first = Math.max(Math.floor(element.scrollTop / ROW_HEIGHT) - 5, 0);
    sheet.style.paddingTop = `${first * ROW_HEIGHT}px`;
    const visible = rows.slice(first, first + PANE_ROWS);
    setChildren(
      sheet,
      visible.map((row, offset) => drawRow(row, first + offset)),
    );
  }

  function drawRow({ number, text, place }, index) {
    const kind = !place ? "row plain" : place === selection.place ? "row lit" : "row";
    const id = index === cursor && "cursor";
    return html(
      "div",
      { class: kind, id, role: "option", title: place, onclick: () => choose(index) },
      html("span", { class: "line-number" }, number),
      html("span", { class: "text" }, highlighted(text)),
    );
  }

  function choose(index) {
    cursor = index;
    if (rows[index].place) selection.choose(rows[index].place, element);
  }

  function onkeydown(event) {
    if (!(event.key in STEPS)) return onPress(() => choose(cursor))(event);
    event.preventDefault();
    cursor = clamp(cursor + STEPS[event.key], 0, rows.length - 1);
    const top = cursor * ROW_HEIGHT;
    element.scrollTop = clamp(element.scrollTop, top + ROW_HEIGHT - element.clientHeight, top);
    draw();
  }

  function follow(place, from) {
    const lit = rows.flatMap((row, index) => (place && row.place === place ? [index] : []));
    if (lit.length > 0 && from !== element) {
      // Constants and allocations are hoisted far from the work of their line.
      cursor = lit.find((index) => !/constant|pointer_cast|alloc/.test(rows[index].text)) ?? lit[0];
      element.scrollTop = (cursor - 7) * ROW_HEIGHT;
    }
    draw();
  }

  return { element, follow };
}

// Debug information is hidden, since the highlighting shows it. Lines keep their numbers.
function listingRows({ text, places, origins }) {
  const names = places.map(placeName);
  return text
    .trimEnd()
    .split("\n")
    .map((line, index) => ({ number: index + 1, text: line, place: names[origins[index]] }))
    .filter(
      (row) => !/^#loc\d* = |^\s*\.loc\s|^!\d+ = (distinct )?!DI|^\$L__tmp|^\.Ltmp/.test(row.text),
    );
}

const LOCATION = / loc\((?:"[^"]*"|[^()"]|\((?:"[^"]*"|[^()"]|\([^()]*\))*\))*\)|,? !dbg !\d+/g;
const TYPE_NAMES = String.raw`tensor|memref|vector|index|ptr|float|half|[iuf]\d+|bf16`;
const IR_TOKEN = new RegExp(
  [
    String.raw`(?<comment>\/\/.*|; .*)`,
    String.raw`(?<string>"[^"]*")`,
    String.raw`(?<value>[%^@$][\w.$-]+|\b[sva](?:\d+\b|\[\d+:\d+\]))`,
    String.raw`(?<type>[!#][\w.]+|\b(?:${TYPE_NAMES})\b|\b(?:\d+x)+\w*)`,
    String.raw`(?<operation>\b[a-z_]\w*(?:\.[\w:]+)+|(?<=^\s+|%[\w.]+ = )[a-z]\w+)`,
    String.raw`(?<number>\b\d[\w.]*(?:(?<=e)[+-]\d+)?)`,
    String.raw`\w+|[^]`,
  ].join("|"),
  "g",
);

function highlighted(line) {
  return [...clip(line.replace(LOCATION, ""), 2000).matchAll(IR_TOKEN)].map((token) => {
    const kind = Object.keys(token.groups).find((name) => token.groups[name]);
    return kind ? html("span", { class: kind }, token[0]) : token[0];
  });
}
