// The source beside a stage's IR. Choosing a line on either side highlights the other's.

const ROW_HEIGHT = 20;
const PANE_ROWS = 60;

// `selection` is shared with the memory map. Returns the card and a function that shows a stage.
function codeCard(job, selection) {
  const stages = job.stages.filter((stage) => stage.listing || stage.leftOut);
  const source = sourcePane(job, selection);
  if (stages.length === 0) return [card("Source", null, source)];
  const listing = listingPane(selection);
  const bar = html("div");
  const names = stages.map((stage) => stage.name);
  const show = (name) => {
    const chosen = names.indexOf(name);
    const choose = (index) => listing.show(stages[index]);
    setChildren(bar, tabs(names, chosen, choose));
    choose(chosen);
  };
  // The last MLIR is the closest to the hardware that still reads like the source.
  const mlir = stages.findLast((stage) => stage.isMlir);
  show((mlir ?? stages[0]).name);
  const panes = html("div", { class: "panes" }, source, listing.element);
  const hint = muted("Click a line to light its counterparts.");
  return [card("Source and IR", [hint, bar], panes), show];
}

function sourcePane(job, selection) {
  const unplaced = Map.groupBy(job.findings, placeName);
  const rows = new Map();
  const excerpts = excerptsOf(job).map(({ file, start, lines }) => {
    const drawn = lines.map((tokens, offset) => {
      const place = placeName({ file, line: start + offset });
      const findings = unplaced.get(place) ?? [];
      unplaced.delete(place);
      const row = html(
        "div",
        { class: "row", onclick: () => selection.choose(place, pane) },
        html("span", { class: "line-number" }, start + offset),
        html("span", { class: "text" }, underlined(tokens, findings[0])),
      );
      if (!rows.has(place)) rows.set(place, row);
      return [row, findings.map((finding) => findingBox(finding, selection))];
    });
    return [html("div", { class: "file" }, file), drawn];
  });
  const elsewhere = [...unplaced.values()].flat().map((finding) => findingBox(finding, selection));
  const pane = html("div", { class: "pane source" }, elsewhere, excerpts);
  selection.watch((place, from) => {
    pane.querySelector(".lit")?.classList.remove("lit");
    rows.get(place)?.classList.add("lit");
    if (rows.has(place) && from !== pane)
      pane.scrollTop = rows.get(place).offsetTop - 7 * ROW_HEIGHT;
  });
  return pane;
}

function underlined(tokens, finding) {
  const [first, last] = finding?.columns ?? [0, 0];
  let column = 1;
  return tokens.map(([kind, text]) => {
    const marked = first <= column && column <= last;
    column += [...text].length;
    return html("span", { class: marked ? `${kind} marked ${finding.severity}` : kind }, text);
  });
}

function findingBox(finding, selection) {
  const related = (place) =>
    html(
      "li",
      {},
      html(
        "button",
        { class: "place", onclick: () => selection.choose(placeName(place)) },
        shortPlace(place),
      ),
      " ",
      prose(place.message),
    );
  return html(
    "div",
    { class: `finding ${finding.severity}` },
    html("p", {}, ruleName(finding.rule), " ", html("b", {}, prose(finding.message))),
    html(
      "ul",
      {},
      finding.details.map((detail) => html("li", {}, prose(detail))),
      finding.related.map(related),
    ),
    finding.help
      ? html("p", { class: "help" }, html("b", {}, "help: "), prose(finding.help))
      : null,
    finding.log
      ? html("details", {}, html("summary", {}, "The compiler said"), html("pre", {}, finding.log))
      : null,
  );
}

// Only the visible rows are built, since assembly can run to a hundred thousand lines.
function listingPane(selection) {
  let [rows, shown] = [[], null];
  const sheet = html("div", { class: "sheet" });
  const element = html("div", { class: "pane listing", onscroll: draw }, sheet);

  function draw() {
    const first = Math.max(Math.floor(element.scrollTop / ROW_HEIGHT) - 5, 0);
    sheet.style.height = `${rows.length * ROW_HEIGHT}px`;
    sheet.style.paddingTop = `${first * ROW_HEIGHT}px`;
    if (rows.length) setChildren(sheet, rows.slice(first, first + PANE_ROWS).map(drawRow));
  }

  function drawRow({ number, text, place }) {
    const kind = !place ? "row plain" : place === selection.place ? "row lit" : "row";
    const onclick = () => place && selection.choose(place, element);
    return html(
      "div",
      { class: kind, title: place, onclick },
      html("span", { class: "line-number" }, number),
      html("span", { class: "text" }, highlighted(text)),
    );
  }

  function reveal(place, from) {
    const lit = rows.flatMap((row, index) => (place && row.place === place ? [index] : []));
    // Constants and allocations are hoisted far from the work of their line.
    const work = lit.find((index) => !/constant|pointer_cast|alloc/.test(rows[index].text));
    draw();
    if (lit.length && from !== element) element.scrollTop = ((work ?? lit[0]) - 7) * ROW_HEIGHT;
  }

  async function show(stage) {
    shown = stage;
    const listing = stage.listing && (await unpack(stage.listing));
    if (shown !== stage) return;
    rows = listing ? listingRows(listing) : [];
    const why = `Left out to keep the page small: ${stage.leftOut}`;
    if (!listing) setChildren(sheet, html("p", { class: "empty" }, why));
    element.scrollTop = 0;
    reveal(selection.place);
  }

  selection.watch(reveal);
  return { element, show };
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
