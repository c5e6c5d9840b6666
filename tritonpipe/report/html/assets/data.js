// The report, as data.py wrote it.

const report = JSON.parse(document.getElementById("data").textContent);
const SEVERITIES = ["error", "warning", "note"];
const ESTIMATE = "estimated_us";
const KNOWN = "failed (known)";

// The jobs of one sweep have the same name here.
const familyName = (job) =>
  [job.kernel, job.target, job.namesToolchain && job.toolchain].filter(Boolean).join(", ");

const jobName = (job) => [familyName(job), job.variant].filter(Boolean).join(", ");
const overLimit = (job, metric) => job.metrics[metric] > (job.limits[metric] ?? Infinity);
const hasFailed = (job) => job.status.startsWith("failed");

// A stage that several jobs share has one `work`, and ran once for all of them.
const workSeconds = (stages) =>
  sum([...new Map(stages.map(({ work, seconds }) => [work, seconds])).values()], Number);

report.jobs.forEach((job, index) => {
  job.index = index;
  job.variant = Object.entries(job.varying)
    .map((pair) => pair.join("="))
    .join(" ");
});

// An occurrence is a finding with its job, which a note on the whole run lacks.
// A finding has one `number` in all the jobs that share it, and counts once.
const notes = new Map(report.notes.map((note) => [note.number, note]));
report.problems = report.problems.map((pairs, index) => ({
  index,
  occurrences: pairs.map(([at, number]) => {
    const job = report.jobs[at];
    const finding = job ? job.findings.find((one) => one.number === number) : notes.get(number);
    return { job, finding };
  }),
}));

// One for each number. A problem's worst occurrence is its first.
const findingsOf = (problems) =>
  problems.flatMap(({ occurrences }) =>
    [...Map.groupBy(occurrences, ({ finding }) => finding.number).values()].map(
      ([{ finding }]) => finding,
    ),
  );

const families = Map.groupBy(report.jobs, familyName);

for (const family of families.values()) {
  const estimated = family.filter((job) => job.metrics[ESTIMATE]);
  estimated.sort((a, b) => a.metrics[ESTIMATE] - b.metrics[ESTIMATE]);
  if (family.length > 1) estimated.forEach((job, index) => (job.rank = index + 1));
}

// Each sweep's jobs together, from the lowest estimate up. With no estimates, nothing moves.
function ranked(jobs) {
  if (!jobs.some((job) => job.rank)) return jobs;
  const rank = (job) => job.rank ?? report.jobs.length + 1;
  return [...Map.groupBy(jobs, familyName).values()].flatMap((family) =>
    family.toSorted((a, b) => rank(a) - rank(b)),
  );
}

// IR and memory maps are unpacked only when they are shown.
async function unpack(key) {
  const bytes = Uint8Array.from(atob(report.listings[key]), (char) => char.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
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
