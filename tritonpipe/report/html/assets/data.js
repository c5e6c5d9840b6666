// The report, as page.py wrote it.

const report = JSON.parse(document.getElementById("data").textContent);
const SEVERITIES = ["error", "warning", "note"];

report.jobs.forEach((job, index) => {
  job.index = index;
  job.variant = Object.entries(job.varying)
    .map((pair) => pair.join("="))
    .join(" ");
  job.programs = job.grid?.reduce((product, axis) => product * axis, 1);
  job.seconds = sum(job.stages, (stage) => stage.seconds);
});

// IR and memory maps are unpacked only when they are shown.
async function unpack(key) {
  const bytes = Uint8Array.from(atob(report.listings[key]), (char) => char.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

const severityOrder = (finding) => -SEVERITIES.indexOf(finding.severity);
const placeName = ({ file, line }) => (line ? `${file}:${line}` : file);
const shortPlace = ({ file, line }) => placeName({ file: file.split("/").pop(), line });
const overLimit = (job, metric) => job.metrics[metric] > (job.limits[metric] ?? Infinity);

function metricText(metric, value) {
  if (metric.endsWith("_us")) return `${value.toFixed(1)} µs`;
  if (metric === "occupancy") return `${Math.round(value * 100)}%`;
  return metric.endsWith("_bytes") ? size(value) : String(value);
}

// Each sweep's jobs together, from the lowest estimate up. With no estimates, nothing moves.
function ranked(jobs) {
  if (!jobs.some((job) => job.metrics.estimated_us)) return jobs;
  const estimate = (job) => job.metrics.estimated_us ?? Number.MAX_VALUE;
  return [...Map.groupBy(jobs, familyName).values()].flatMap((family) =>
    family.toSorted((a, b) => estimate(a) - estimate(b)),
  );
}

// The jobs of one sweep have the same name here.
const familyName = (job) =>
  [job.kernel, job.target, job.namesToolchain && job.toolchain].filter(Boolean).join(", ");

function jobLink(index, place) {
  return `#${new URLSearchParams({ job: index, ...(place && { at: placeName(place) }) })}`;
}

const excerptsOf = (job) => job.excerpts.map((number) => report.excerpts[number]);

function sourceText(job, { file, line }) {
  const found = excerptsOf(job).find(
    (excerpt) => excerpt.file === file && excerpt.lines[line - excerpt.start],
  );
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
