// The first view: the whole report, as far as it passes the filter.

function overview() {
  const [tiles, cards] = [html("div", { class: "tiles" }), html("div")];
  // The job that the reader has come from.
  const left = report.jobs[Number.parseInt(address.get("row"))];
  const draw = () => {
    const filter = new Filter();
    const [jobs, problems, tests] = [filter.jobs(), filter.problems(), filter.tests()];
    setChildren(tiles, totals(jobs, problems, tests));
    setChildren(
      cards,
      report.comparison && changesCard(jobs, filter.isOn),
      report.problems.length > 0 && findingsCard(problems),
      report.tests.length > 0 && testsCard(tests, filter.isOn),
      sweepCard(jobs),
      jobsCard(jobs, left),
      stagesCard(jobs),
    );
  };
  draw();
  const start = () => {
    const link = left && document.getElementById(`job-${left.index}`);
    link?.scrollIntoView({ block: "center" });
    link?.focus();
  };
  return { element: html("div", {}, tiles, filterBar(draw), cards), start };
}

function totals(jobs, problems, tests) {
  // Counts what passes the filter, and says how many the report has if that is more.
  const tile = (title, kind, [shown, all], counts = () => true) => {
    const [number, total] = [shown, all].map((items) => items.filter(counts).length);
    return html(
      "div",
      { class: `card tile ${number ? kind : ""}` },
      html("b", {}, digits(number)),
      number !== total && muted(` of ${digits(total)}`),
      html("p", {}, total === 1 ? title.replace(/s\b/, "") : title),
    );
  };
  const isKnown = (job) => job.status === KNOWN;
  const findings = [problems, report.problems].map(findingsOf);
  const [ofJobs, ofTests] = [
    [jobs, report.jobs],
    [tests, report.tests],
  ];
  return [
    tile("jobs", "", ofJobs),
    tile("failed", "error", ofJobs, (job) => job.status === "failed"),
    report.jobs.some(isKnown) && tile(KNOWN, "warning", ofJobs, isKnown),
    SEVERITIES.map((severity) =>
      tile(`${severity}s`, severity, findings, (finding) => finding.severity === severity),
    ),
    report.tests.length > 0 && [
      tile("tests passed", "ok", ofTests, (test) => test.outcome === "passed"),
      tile("tests failed", "error", ofTests, (test) => test.outcome === "failed"),
    ],
    report.comparison && tile("got worse", "error", ofJobs, (job) => job.change?.isWorse),
  ];
}

const consequence = (finding) => finding.consequence !== "other" && finding.consequence;

function findingsCard(problems) {
  const listed = ({ jobs }, key) => firstFew(unique(jobs.map((job) => job[key])), 3);
  const kernel = (problem) => [
    breakable(listed(problem, "kernel")),
    aside(problem.job ? listed(problem, "target") : problem.finding.target),
  ];
  const place = ({ index, job, finding, occurrences }) => {
    const link = job && { id: `finding-${index}`, ...jobLink(job, finding) };
    const others = unique(occurrences.map((one) => placeName(one.finding))).length - 1;
    return [
      html("a", { ...link, title: placeName(finding) }, breakable(shortPlace(finding))),
      others > 0 && aside(`and ${count(others, "other line")}`),
    ];
  };
  // A finding with no job has no view of its own, so all of it is shown here.
  const description = ({ job, finding }) => [
    newMark(finding),
    prose(finding.message),
    job
      ? [job.variant && html("p", { class: "aside config" }, job.variant), witness(finding)]
      : html("div", { class: "explanation" }, explanation(finding, shortPlace)),
  ];
  const columns = [
    {
      title: "Severity",
      value: ({ finding }) => SEVERITIES.indexOf(finding.severity),
      cell: ({ finding }) => badge(finding.severity),
    },
    {
      title: "Rule",
      value: ({ finding }) => finding.rule,
      cell: ({ finding }) => [ruleName(finding.rule), aside(consequence(finding))],
    },
    { title: "Finding", kind: "wide", value: ({ finding }) => finding.message, cell: description },
    { title: "Kernel", kind: "name", value: (problem) => listed(problem, "kernel"), cell: kernel },
    { title: "Place", kind: "name", value: ({ finding }) => placeName(finding), cell: place },
    { title: "Jobs", kind: "figure", value: ({ jobs }) => jobs.length || null },
  ];
  const order = muted("The worst consequence first.");
  return card("Findings", order, sortableTable("findings", columns, problems));
}

function jobsCard(jobs, wanted) {
  const figures = Object.entries(report.metrics)
    .filter(([metric, { isMajor }]) => isMajor && jobs.some((job) => metric in job.metrics))
    .map(([metric, { title }]) => ({
      title,
      kind: "figure",
      lowestFirst: metric === ESTIMATE,
      value: (job) => job.metrics[metric],
      cell: (job) => [gauge(job, metric), aside(job.limitedBy[metric])],
    }));
  // Where no finding says why a job cannot be used, its row does.
  const config = (job) => [
    job.variant || job.config,
    !job.findings.some((finding) => finding.severity === "error") && aside(prose(problemOf(job))),
  ];
  const isRanked = jobs.some((job) => job.rank);
  const columns = [
    isRanked && { title: "Rank", kind: "figure", lowestFirst: true, value: (job) => job.rank },
    {
      title: "Kernel",
      kind: "name",
      value: (job) => job.kernel,
      cell: (job) => html("a", { id: `job-${job.index}`, ...jobLink(job) }, breakable(job.kernel)),
    },
    { title: "Status", value: (job) => job.status, cell: statusBadge },
    { title: "Target", value: (job) => job.target },
    jobs.some((job) => job.namesToolchain) && {
      title: "Toolchain",
      kind: "name",
      value: (job) => job.toolchain,
      cell: (job) => breakable(job.toolchain),
    },
    {
      title: "Config",
      kind: "wide config",
      value: (job) => job.variant || job.config,
      cell: config,
    },
    ...figures,
    report.problems.length > 0 && {
      title: "Findings",
      kind: "figure",
      value: (job) => job.findings.length,
      cell: (job) => tally(job, digits),
    },
    {
      title: "Stage time",
      kind: "figure",
      value: (job) => workSeconds(job.stages),
      cell: (job) => muted(duration(workSeconds(job.stages))),
    },
  ].filter(Boolean);
  const hint = isRanked && muted("Ranked by the estimate. Under a figure is what limits it.");
  return card("Jobs", hint, sortableTable("jobs", columns, jobs, wanted));
}
