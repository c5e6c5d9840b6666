// A sweep's configs against the limits that decide which of them can run.

const SWEEP = { width: 1360, left: 92, right: 84, panelHeight: 104, gap: 34, widestBar: 64 };

// Shows one kernel and target at a time. `current` is the job to point out, if any.
function sweepCard(jobs, current) {
  const compiled = ranked(jobs.filter((job) => job.status !== "stale"));
  const families = Map.groupBy(compiled, familyName);
  const sweeps = [...families].filter(
    ([, members]) => members.length > 1 && measures(members).length > 0,
  );
  if (sweeps.length === 0) return null;
  const body = html("div", { class: "body" });
  const show = (index) => setChildren(body, sweepView(sweeps[index][1], current));
  const picker = html(
    "select",
    { "aria-label": "sweep", oninput: (event) => show(event.target.selectedIndex) },
    sweeps.map(([name]) => html("option", {}, name)),
  );
  show(0);
  return card("Sweep", sweeps.length > 1 ? picker : muted(sweeps[0][0]), body);
}

function measures(jobs) {
  const figures = ["estimated_us", "ub_bytes", "shared_bytes", "registers"].map((metric) => ({
    title: report.metrics[metric],
    value: (job) => job.metrics[metric],
    limit: jobs.find((job) => job.limits[metric])?.limits[metric],
    format: (value) => metricText(metric, value),
  }));
  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  const grid = {
    title: "programs in the grid",
    value: (job) => job.programs,
    limit: jobs[0].gridLimit,
    format: (value) => (value < 1e6 ? digits(value) : compact.format(value)),
  };
  return [...figures, grid].filter((measure) => jobs.some(measure.value));
}

const isUsable = (job) =>
  job.status === "ok" && !job.findings.some((finding) => finding.severity === "error");

function sweepView(jobs, current) {
  const panels = measures(jobs);
  const slot = (SWEEP.width - SWEEP.left - SWEEP.right) / jobs.length;
  const keys = [...new Set(jobs.flatMap((job) => Object.keys(job.varying)))].slice(0, 4);
  const floor = panels.length * (SWEEP.panelHeight + SWEEP.gap);
  const height = floor + keys.length * 18 + 12;
  const scales = panels.map((measure, index) => sweepScale(jobs, measure, index));
  const columns = jobs.map((job, index) =>
    svg(
      "a",
      {
        href: jobLink(job.index),
        transform: `translate(${SWEEP.left + index * slot} 0)`,
        class: `config ${isUsable(job) ? "ok" : "error"} ${job === current ? "lit" : ""}`,
      },
      svg("title", {}, [job.variant, ...scales.map((scale) => scale.caption(job))].join("\n")),
      svg("rect", { class: "slot", width: slot, height: floor, rx: 4 }),
      scales.map((scale) => scale.bar(job, slot)),
    ),
  );
  const picture = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${SWEEP.width} ${height}` },
    scales.map((scale) => scale.axis),
    columns,
    scales.map((scale) => scale.limit),
    keys.map((key, row) => configLabels(jobs, key, slot, floor + 4 + 18 * (row + 1))),
  );
  const usable = jobs.filter(isUsable).length;
  const summary = ` of ${count(jobs.length, "config")} have no error. Scales are logarithmic.`;
  const key = html(
    "span",
    { class: "key" },
    badge("ok", "no error"),
    badge("error", "over this limit"),
    badge("skipped", "another error"),
  );
  return [html("p", { class: "summary" }, html("b", {}, usable), muted(summary), key), picture];
}

function sweepScale(jobs, { title, value, limit, format }, index) {
  const powers = [...jobs.map(value), limit].filter((figure) => figure > 0).map(Math.log2);
  const [low, high] = [Math.floor(Math.min(...powers)) - 1, Math.max(...powers) + 0.5];
  const floor = (index + 1) * (SWEEP.panelHeight + SWEEP.gap);
  const y = (figure) =>
    floor - ((Math.log2(figure) - low) / (high - low)) * (SWEEP.panelHeight - 8);
  const step = Math.ceil((high - low) / 4);
  const ticks = Array.from(
    { length: Math.ceil((high - low) / step) },
    (_, n) => 2 ** (low + n * step),
  );
  const bar = (job, slot) => {
    const [figure, width] = [value(job), Math.min(slot * 0.72, SWEEP.widestBar)];
    return (
      figure > 0 && [
        svg("rect", {
          class: figure > (limit ?? Infinity) ? "bar over" : "bar",
          rx: 2,
          x: (slot - width) / 2,
          width,
          y: y(figure),
          height: floor - y(figure),
        }),
        width >= 52 && svg("text", { class: "amount", x: slot / 2, y: floor - 5 }, format(figure)),
      ]
    );
  };
  return {
    bar,
    caption: (job) => `${title}: ${value(job) == null ? "unknown" : format(value(job))}`,
    axis: [
      svg("text", { class: "measure", x: SWEEP.left, y: floor - SWEEP.panelHeight - 2 }, title),
      ticks.filter((tick) => tick >= 1).map((tick) => gridLine(SWEEP, y(tick), format(tick))),
    ],
    limit: limit && limitLine(SWEEP, y(limit), `limit ${format(limit)}`),
  };
}

// Neighbours with one value share a label, so the outer axes of a large matrix stay readable.
function configLabels(jobs, key, slot, y) {
  const runs = [];
  jobs.forEach((job, index) => {
    const value = job.varying[key] ?? "";
    if (runs.at(-1)?.value === value) runs.at(-1).length += 1;
    else runs.push({ value, start: index, length: 1 });
  });
  const labels = runs
    .filter((run) => run.length * slot >= run.value.length * 6.5 + 3)
    .map(({ value, start, length }) => {
      const [left, width] = [SWEEP.left + start * slot, length * slot];
      return [
        length > 1 &&
          svg("rect", {
            class: "run",
            x: left + 1,
            y: y - 12,
            width: width - 2,
            height: 16,
            rx: 4,
          }),
        svg("text", { class: "config-value", x: left + width / 2, y }, value),
      ];
    });
  const name = svg("text", { class: "axis tick", x: SWEEP.left - 8, y }, clip(key, 12));
  return labels.length > 0 && [name, labels];
}
