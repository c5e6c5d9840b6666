// A job's status and figures, wherever they are shown.

// A sentence for each limit of the chip that the job is over.
function exceededLimits(job) {
  const figures = Object.entries(job.limits)
    .filter(([metric]) => overLimit(job, metric))
    .map(([metric, limit]) => {
      const value = job.metrics[metric];
      const [has, allowed] = [metricText(metric, value, limit), metricText(metric, limit, value)];
      return `${report.metrics[metric].title}: ${has}, over the limit of ${allowed}`;
    });
  const axes = job.axisLimits.map(
    (limit, axis) =>
      job.grid?.[axis] > limit &&
      `axis ${axis} of the grid: ${digits(job.grid[axis])}, over the limit of ${digits(limit)}`,
  );
  return [...figures, ...axes.filter(Boolean)];
}

// Why the job cannot be used, or else nothing. A baseline or --select may have hidden the finding.
function problemOf(job) {
  const isRefused = hasFailed(job) || job.excuse;
  const finding = job.findings.find(
    // An autotuner that skips the config turns its errors into notes.
    ({ severity, consequence }) =>
      severity === "error" || (isRefused && consequence.startsWith("does not")),
  );
  return finding?.message ?? (exceededLimits(job).join("; ") || job.failure?.message || job.excuse);
}

function statusBadge(job) {
  const isOver = job.status === "ok" && exceededLimits(job).length > 0;
  if (isOver) return badge("error", "over a limit");
  return job.status === "not checked" ? badge("warning", job.status) : badge(job.status);
}

function tally(job, format) {
  const found = Map.groupBy(job.findings, (finding) => finding.severity);
  return SEVERITIES.filter((severity) => found.has(severity)).map((severity) =>
    badge(severity, format(found.get(severity).length, severity)),
  );
}

// A figure, over a bar that shows how much of its limit it takes.
function gauge(job, metric) {
  const [value, limit] = [job.metrics[metric], job.limits[metric]];
  if (value == null) return null;
  const most = report.metrics[metric].isShare ? 1 : limit;
  const bar = most && html("i", { style: `--share: ${Math.min(value / most, 1)}` });
  const kind = `gauge ${overLimit(job, metric) ? "error" : ""}`;
  const title = limit && `of ${metricText(metric, limit, value)}`;
  return html("span", { class: kind, title }, metricText(metric, value, limit), bar);
}

const limiter = (job, metric) => job.limitedBy[metric] && `limited by ${job.limitedBy[metric]}`;
