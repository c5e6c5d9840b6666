// A job's source, with each finding under its line.

const LINES_OF_CONTEXT = 5;

function sourcePane(job, selection) {
  const unplaced = Map.groupBy(job.findings, placeName);
  const boxes = (findings) => findings.map((finding) => findingBox(finding, selection));
  const lines = new Map();
  const excerpts = excerptsOf(job).map((excerpt) => {
    const drawn = excerpt.lines.map((tokens, offset) => {
      const number = excerpt.start + offset;
      const place = placeName({ file: excerpt.file, line: number });
      const findings = unplaced.get(place) ?? [];
      unplaced.delete(place);
      const onclick = () => selection.choose(place, pane);
      const row = html(
        "div",
        { class: "row", role: "button", onclick, onkeydown: onPress(onclick) },
        html("span", { class: "line-number" }, number),
        html("span", { class: "text" }, underlined(tokens, findings[0])),
      );
      const line = html("div", {}, row, boxes(findings));
      if (!lines.has(place)) lines.set(place, line);
      return line;
    });
    return html("div", {}, html("div", { class: "file" }, excerpt.file), drawn);
  });
  const elsewhere = [...unplaced.values()].map(boxes);
  const failure = job.failure && findingBox(job.failure, selection);
  const pane = html("div", { class: "pane source", "data-pane": "source" });
  setChildren(pane, failure, elsewhere, excerpts);
  const moveTabStop = oneTabStop([...pane.querySelectorAll(".row")]);
  selection.watch((place, from) => {
    pane.querySelector(".lit")?.classList.remove("lit");
    const line = lines.get(place);
    if (unplaced.has(place)) pane.scrollTop = 0;
    if (!line) return;
    line.firstChild.classList.add("lit");
    moveTabStop(line.firstChild);
    if (from !== pane) scrollToLine(pane, line);
  });
  return pane;
}

// Shows the line below its file's name, and as much of its findings as there is room for.
function scrollToLine(pane, line) {
  const header = line.parentElement.firstChild.offsetHeight;
  const room = pane.clientHeight - header - line.offsetHeight;
  const top = line.offsetTop - header - pane.scrollTop;
  if (top >= 0 && top <= room) return;
  pane.scrollTop += top - clamp(room, 0, LINES_OF_CONTEXT * ROW_HEIGHT);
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
