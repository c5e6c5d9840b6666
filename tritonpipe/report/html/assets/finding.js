// The parts of a finding.

function ruleName(rule) {
  const manual = document.getElementById(`manual-${rule}`);
  if (!manual) return html("span", { class: "rule" }, rule);
  const onclick = () => manual.showModal();
  return html("button", { class: "rule", title: "About this rule", onclick }, rule);
}

const newMark = (finding) => finding.isNew && [badge("new"), " "];

// The element that shows the fault: its program, lane and offset, or its two values.
const witness = (finding) =>
  finding.witness.length > 0 &&
  html(
    "dl",
    { class: "witness" },
    finding.witness.map(([name, value]) => fact(name, value)),
  );

// All that follows the message. `drawPlace` draws each related place.
function explanation(finding, drawPlace) {
  const list = (items) =>
    html(
      "ul",
      {},
      items.map((item) => html("li", {}, item)),
    );
  return [
    witness(finding),
    list(finding.details.map(prose)),
    finding.help && html("p", { class: "help" }, html("b", {}, "help: "), prose(finding.help)),
    list(finding.related.map((place) => [drawPlace(place), " ", prose(place.message)])),
    folded("The compiler said", finding.log),
  ];
}

function findingBox(finding, selection) {
  const button = (place) => {
    const onclick = () => selection.choose(placeName(place));
    return html("button", { class: "place", title: placeName(place), onclick }, shortPlace(place));
  };
  const message = html("b", {}, prose(finding.message));
  return html(
    "div",
    { class: `finding ${finding.severity}` },
    html("p", {}, newMark(finding), ruleName(finding.rule), " ", message),
    explanation(finding, button),
  );
}
