// The first view: every finding and job, to sort and filter.

function overview() {
  const [problemTable, showProblems] = sortableTable(problemColumns(), (problem) => {
    if (problem.jobs.length) location.hash = jobLink(problem.jobs[0], problem);
  });
  const [jobTable, showJobs] = sortableTable(jobColumns(), (job) => {
    location.hash = jobLink(job.index);
  });
  const [sweeps, stages] = [html("div"), html("div")];
  const filters = filterBar((filter) => {
    const chosen = report.jobs.filter((job) => jobMatches(job, filter));
    showJobs(ranked(chosen));
    showProblems(matchingProblems(filter));
    setChildren(sweeps, sweepCard(chosen));
    setChildren(stages, stagesCard(chosen));
  });
  const order = muted("errors first, then the costliest");
  const findings = report.problems.length > 0 && card("Findings", order, problemTable);
  const jobs = card("Jobs", null, jobTable);
  return html("div", {}, totals(), filters, findings, jobs, sweeps, stages);
}

function totals() {
  const stages = Map.groupBy(
    report.jobs.flatMap((job) => job.stages),
    (stage) => stage.status,
  );
  const problems = Map.groupBy(report.problems, (problem) => problem.severity);
  const tile = (title, items = [], kind = "") =>
    html(
      "div",
      { class: `card tile ${items.length ? kind : ""}` },
      html("b", {}, digits(items.length)),
      muted(items.length === 1 ? title.replace(/s\b/, "") : title),
    );
  return html(
    "div",
    { class: "tiles" },
    tile("jobs", report.jobs),
    tile(
      "failed",
      report.jobs.filter((job) => job.status.startsWith("failed")),
      "error",
    ),
    SEVERITIES.map((severity) => tile(`${severity}s`, problems.get(severity), severity)),
    tile("stages ran", stages.get("ran")),
    tile("stages cached", stages.get("cached")),
  );
}

function filterBar(apply) {
  const choice = (name, everything, values) =>
    html(
      "select",
      { name, "aria-label": name },
      html("option", { value: "" }, everything),
      [...new Set(values)].map((value) => html("option", { value }, value)),
    );
  const ofJobs = (key) => report.jobs.map((job) => job[key]);
  const read = () => {
    const filter = Object.fromEntries(new FormData(form));
    apply({ ...filter, words: filter.search.toLowerCase().split(/\s+/) });
  };
  const placeholder = "Filter by kernel, config, rule, file or message";
  const form = html(
    "form",
    { class: "filters", oninput: read, onsubmit: (event) => event.preventDefault() },
    html("input", { type: "search", name: "search", placeholder, "aria-label": placeholder }),
    choice("target", "All targets", ofJobs("target")),
    choice("status", "Any status", ofJobs("status")),
    choice("severity", "Any severity", SEVERITIES),
  );
  read();
  return form;
}

const jobText = (job) => `${job.kernel} ${job.target} ${job.config} ${job.variant}`;
const findingText = (finding) => `${finding.rule} ${placeName(finding)} ${finding.message}`;
const hasWords = (text, words) => words.every((word) => text.toLowerCase().includes(word));
const allows = (filter, key, item) => !filter[key] || filter[key] === item[key];

function jobMatches(job, filter, findings = job.findings) {
  const chosen = findings.filter((finding) => allows(filter, "severity", finding));
  return (
    allows(filter, "target", job) &&
    allows(filter, "status", job) &&
    (!filter.severity || chosen.length > 0) &&
    hasWords([jobText(job), ...chosen.map(findingText)].join(" "), filter.words)
  );
}

// A problem keeps only the jobs that match. One with no job is matched on its own text.
function matchingProblems(filter) {
  return report.problems.flatMap((problem) => {
    const jobs = problem.jobs.filter((index) => jobMatches(report.jobs[index], filter, [problem]));
    const alone = problem.jobs.length === 0 && allows(filter, "severity", problem);
    const matches = jobs.length > 0 || (alone && hasWords(findingText(problem), filter.words));
    return matches ? [{ ...problem, jobs }] : [];
  });
}

function problemColumns() {
  const listed = (key) => (problem) =>
    [...new Set(problem.jobs.map((index) => report.jobs[index][key]))].join(", ");
  const [kernel, target] = [listed("kernel"), listed("target")];
  const place = (problem) => {
    const href = problem.jobs.length > 0 && jobLink(problem.jobs[0], problem);
    return html("a", { href, title: placeName(problem) }, shortPlace(problem));
  };
  // A problem with no job has no view of its own, so its details are shown here.
  const description = (problem) => [
    prose(problem.message),
    problem.jobs.length === 0 &&
      [...problem.details, problem.help].map((text) => html("p", { class: "aside" }, prose(text))),
  ];
  return [
    {
      title: "Severity",
      value: (problem) => -severityOrder(problem),
      cell: (problem) => badge(problem.severity),
    },
    { title: "Rule", value: (problem) => problem.rule, cell: (problem) => ruleName(problem.rule) },
    { title: "Finding", kind: "wide", value: (problem) => problem.message, cell: description },
    { title: "Kernel", kind: "name", value: kernel, cell: kernel },
    { title: "Target", kind: "name", value: target, cell: target },
    { title: "Place", kind: "name", value: placeName, cell: place },
    {
      title: "Jobs",
      kind: "figure",
      value: (problem) => problem.jobs.length,
      cell: (problem) => problem.jobs.length || null,
    },
  ];
}

function jobColumns() {
  const text = (title, key, kind) => ({
    title,
    kind,
    value: (job) => job[key],
    cell: (job) => job[key],
  });
  const figures = Object.entries(report.metrics)
    .filter(([metric]) => report.jobs.some((job) => metric in job.metrics))
    .map(([metric, title]) => ({
      title,
      kind: "figure",
      value: (job) => job.metrics[metric] ?? -1,
      cell: (job) => gauge(job, metric),
    }));
  return [
    {
      ...text("Kernel", "kernel", "name"),
      cell: (job) => html("a", { href: jobLink(job.index) }, job.kernel),
    },
    text("Target", "target"),
    report.jobs.some((job) => job.namesToolchain) && text("Toolchain", "toolchain"),
    {
      title: "Config",
      kind: "wide config",
      value: (job) => job.variant || job.config,
      cell: (job) => job.variant || clip(job.config, 80),
    },
    { ...text("Status", "status"), cell: (job) => badge(job.status) },
    ...figures,
    {
      title: "Findings",
      kind: "figure",
      value: (job) => job.findings.length,
      cell: (job) => tally(job, (number) => number),
    },
    {
      title: "Time",
      kind: "figure",
      value: (job) => job.seconds,
      cell: (job) => duration(job.seconds),
    },
  ].filter(Boolean);
}

function tally(job, format) {
  const found = Map.groupBy(job.findings, (finding) => finding.severity);
  return SEVERITIES.filter((severity) => found.has(severity)).map((severity) =>
    badge(severity, format(found.get(severity).length, severity)),
  );
}

// A figure, over a bar that shows how much of its limit it takes.
function gauge(job, metric) {
  const value = job.metrics[metric];
  if (value == null) return null;
  const limit = job.limits[metric];
  const bar = limit && html("i", { style: `--share: ${Math.min(value / limit, 1)}` });
  const kind = `gauge ${overLimit(job, metric) ? "error" : ""}`;
  return html(
    "span",
    { class: kind, title: limit && `of ${size(limit)}` },
    metricText(metric, value),
    job.limitedBy[metric] && muted(` ${job.limitedBy[metric]}`),
    bar,
  );
}
