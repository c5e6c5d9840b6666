// What moved since an earlier report, or from one toolchain to the next.

const MOST_UNPAIRED = 20;

function changesCard(jobs, isFiltered) {
  const { since, moved: order, newJobs, missingJobs } = report.comparison;
  const shown = new Set(jobs);
  const among = (numbers) => numbers.map((at) => report.jobs[at]).filter((job) => shown.has(job));
  const [moved, compared] = [among(order), jobs.filter((job) => job.change)];
  const worse = moved.filter((job) => job.change.isWorse).length;
  const summary = compared.length
    ? `${digits(moved.length)} of ${count(compared.length, "job")} moved, ${worse} for the worse.`
    : "No job was compared.";
  const name = (job) => [
    html("a", { id: `change-${job.index}`, ...jobLink(job) }, breakable(familyName(job))),
    html("p", { class: "aside config" }, job.variant),
  ];
  const columns = [
    {
      title: "Change",
      value: (job) => Number(!job.change.isWorse),
      cell: ({ change }) => (change.isWorse ? badge("error", "worse") : badge("ok", "no worse")),
    },
    { title: "Job", kind: "name", value: jobName, cell: name },
    { title: "What moved", kind: "wide", value: (job) => job.change.moves[0]?.metric, cell: moves },
  ];
  const unpaired = (title, names) =>
    names.length > 0 &&
    html("p", { class: "body muted" }, `${title}: ${firstFew(names, MOST_UNPAIRED, "; ")}.`);
  return card(
    `What moved ${since}`,
    muted(summary),
    moved.length > 0 && sortableTable("changes", columns, moved),
    unpaired("New, so not compared", among(newJobs).map(jobName)),
    !isFiltered && unpaired("Not in this run", missingJobs),
  );
}

function moves(job) {
  const { change } = job;
  const toned = (isWorse, ...text) => html("span", { class: isWorse ? "error" : "ok" }, text);
  const figure = ({ metric, before, after, isWorse }) => {
    const { title, isShare } = report.metrics[metric];
    const text = `${metricText(metric, before, after)} → ${metricText(metric, after, before)}`;
    return fact(
      title,
      toned(isWorse, text, before > 0 && !isShare && ` (${growth(before, after)})`),
    );
  };
  const finding = (one) => `${one.rule}${one.file && ` at ${shortPlace(one)}`}`;
  return html(
    "dl",
    { class: "moves" },
    change.status && fact("status", toned(hasFailed(job), change.status.join(" → "))),
    change.moves.map(figure),
    change.new.map((one) => fact(`new ${one.severity}`, toned(true, finding(one)))),
    change.gone.map((one) => fact(`${one.severity} gone`, toned(false, finding(one)))),
    Object.entries(change.settings)
      .filter(([name]) => !(name === "toolchain" && job.namesToolchain))
      .map(([name, sides]) => fact(name, sides.join(" → "))),
  );
}
