// The report, as html.py wrote it.

const report = JSON.parse(document.getElementById("data").textContent);
const SEVERITIES = ["error", "warning", "note"];

report.jobs.forEach((job, index) => {
  job.index = index;
  job.variant = Object.entries(job.settings)
    .map((pair) => pair.join("="))
    .join(" ");
  job.programs = job.grid?.reduce((product, axis) => product * axis, 1);
  job.seconds = job.stages.reduce((sum, stage) => sum + stage.seconds, 0);
});

// IR and memory maps are unpacked only when they are shown.
async function unpack(key) {
  const bytes = Uint8Array.from(atob(report.listings[key]), (char) => char.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

const placeName = ({ file, line }) => (line ? `${file}:${line}` : file);
const shortPlace = ({ file, line }) => placeName({ file: file.split("/").pop(), line });
const metricText = (metric, value) => (metric.endsWith("_bytes") ? size(value) : String(value));
const overLimit = (job, metric) => job.metrics[metric] > (job.limits[metric] ?? Infinity);

function jobLink(index, place) {
  return `#${new URLSearchParams({ job: index, ...(place && { at: placeName(place) }) })}`;
}

function sourceText(job, { file, line }) {
  const excerpts = job.excerpts.map((number) => report.excerpts[number]);
  const found = excerpts.find((each) => each.file === file && each.lines[line - each.start]);
  const tokens = found?.lines[line - found.start] ?? [];
  return tokens
    .map(([, text]) => text)
    .join("")
    .trim();
}

function ruleName(rule) {
  const manual = document.getElementById(`manual-${rule}`);
  if (!manual) return html("span", { class: "rule" }, rule);
  const onclick = () => manual.showModal();
  return html("button", { class: "rule", title: "About this rule", onclick }, rule);
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}
