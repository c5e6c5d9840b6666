// A sweep's configs against the limits that decide which of them can run.
// It is a CSS grid, with a column for each config, so its text keeps its size at any width.

const ACROSS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };
// Figures that differ by more than this factor get a logarithmic scale.
const WIDEST_LINEAR = 20;
const MOST_CONFIGS = 240;
const CHARACTER_WIDTH = 7;

// Shows one kernel and target at a time. `current` is the job to point out, if any.
function sweepCard(jobs, current) {
  const compiled = ranked(jobs.filter((job) => job.status !== "stale"));
  const sweeps = [...Map.groupBy(compiled, familyName)].filter(([, members]) => members.length > 1);
  if (sweeps.length === 0) return null;
  const names = sweeps.map(([name]) => name);
  const chosen = address.choice("sweep", names);
  const body = html("div", { class: "body" }, sweepView(sweeps[chosen][1], current));
  const oninput = ({ target: { selectedIndex } }) => {
    address.set({ sweep: names[selectedIndex] });
    setChildren(body, sweepView(sweeps[selectedIndex][1], current));
  };
  const picker = html(
    "select",
    { "aria-label": "sweep", oninput },
    names.map((name, index) => html("option", { selected: index === chosen }, name)),
  );
  return card("Sweep", names.length > 1 ? picker : muted(breakable(names[0])), body);
}

function sweepView(family, current) {
  const first = Math.floor(Math.max(family.indexOf(current), 0) / MOST_CONFIGS) * MOST_CONFIGS;
  const jobs = family.slice(first, first + MOST_CONFIGS);
  const panels = Object.keys(report.metrics)
    .filter((metric) => jobs.some((job) => job.metrics[metric] > 0 && isCharted(job, metric)))
    .sort((a, b) => (b === ESTIMATE) - (a === ESTIMATE))
    .map((metric) => sweepPanel(jobs, metric));
  const keys = unique(jobs.flatMap((job) => Object.keys(job.varying)));
  const readout = html("div", { class: "readout" });
  const tell = (job) => setChildren(readout, configSummary(job, panels));
  const rows = panels.length + 1;
  const columns = jobs.map((job, index) =>
    html(
      "a",
      {
        ...jobLink(job),
        id: `config-${job.index}`,
        class: `config ${problemOf(job) ? "error" : "ok"} ${job === current ? "lit" : ""}`,
        style: `grid-area: 1 / ${index + 2} / span ${rows}`,
        "aria-label": `${job.variant} ${problemOf(job)}`,
        onpointerenter: () => tell(job),
        onfocus: () => tell(job),
      },
      panels.map((panel) => panel.bar(job)),
      html("span", { class: "outcome" }, hasFailed(job) ? "×" : problemOf(job) ? "!" : "✓"),
    ),
  );
  oneTabStop(columns, ACROSS);
  tell(jobs.includes(current) ? current : jobs[0]);
  const labels = keys.map((key, index) => configLabels(jobs, key, rows + index + 1));
  const chart = html(
    "div",
    { class: "sweep", style: `--configs: ${jobs.length}` },
    panels.map((panel, index) => panel.frame(index + 1)),
    html("div", { class: "side", style: `grid-row: ${rows}` }),
    columns,
    labels.map(({ element }) => element),
  );
  new ResizeObserver(([{ contentRect }]) => {
    chart.classList.toggle("roomy", contentRect.width > 9 * CHARACTER_WIDTH);
    for (const { fit } of labels) fit(contentRect.width);
  }).observe(columns[0].lastChild);
  const part = `Configs ${first + 1} to ${first + jobs.length} are drawn. Filter to see others.`;
  return [
    sweepSummary(family),
    html("div", { class: "scrolls", "data-pane": "sweep" }, chart),
    jobs.length < family.length && aside(part),
    readout,
  ];
}

const isCharted = (job, metric) =>
  report.metrics[metric].isMajor || metric === "programs" || overLimit(job, metric);

function sweepSummary(jobs) {
  const usable = jobs.filter((job) => !problemOf(job)).length;
  const best = jobs.find((job) => job.rank && !problemOf(job));
  const key = [
    badge("ok", "✓ within the limits"),
    badge("error", "! an error, or over a limit"),
    badge("error", "× did not build"),
  ];
  return html(
    "div",
    { class: "summary" },
    html("span", { class: "key" }, key),
    html("b", {}, usable),
    ` of ${count(jobs.length, "config")} build, fit the limits and have no error reported.`,
    best &&
      html(
        "p",
        {},
        "Of those, the lowest estimate is ",
        html("a", { class: "config", ...jobLink(best) }, best.variant),
        `, at ${metricText(ESTIMATE, best.metrics[ESTIMATE])}. `,
        muted("Nothing was timed."),
      ),
  );
}

function configSummary(job, panels) {
  const figures = panels
    .filter(({ metric }) => metric in job.metrics)
    .map(({ metric }) => {
      const figure = metricText(metric, job.metrics[metric], job.limits[metric]);
      const limited = limiter(job, metric);
      return `${report.metrics[metric].title} ${figure}${limited ? ` (${limited})` : ""}`;
    });
  const problem = problemOf(job);
  const why = problem && html("p", {}, html("span", { class: "error" }, prose(problem)));
  return [html("code", {}, job.variant), "\u2003", muted(figures.join(" · ")), why];
}

// Returns the ticks, and a function that gives a figure's height as a share of the panel's.
function sweepScale(figures) {
  const [least, most] = [Math.min(...figures), Math.max(...figures)];
  if (most / least <= WIDEST_LINEAR) return { ticks: [most], share: (figure) => figure / most };
  const [low, high] = [Math.log2(least) - 1, Math.log2(most)];
  const share = (figure) => Math.max((Math.log2(figure) - low) / (high - low), 0);
  return { ticks: [least, most], share, isLogarithmic: true };
}

function sweepPanel(jobs, metric) {
  const { title, isShare } = report.metrics[metric];
  const limit = jobs.find((job) => job.limits[metric])?.limits[metric];
  const figures = [...jobs.map((job) => job.metrics[metric]), limit, isShare && 1];
  const { ticks, share, isLogarithmic } = sweepScale(figures.filter((figure) => figure > 0));
  const at = (figure) => `--share: ${share(figure)}`;
  const marks = (kind, labelled) =>
    ticks.map((tick) =>
      html("span", { class: kind, style: at(tick) }, labelled && metricText(metric, tick)),
    );
  const frame = (row) => [
    html("div", { class: "side scale", style: `grid-row: ${row}` }, marks("tick", true)),
    html(
      "div",
      { class: "panel", style: `grid-row: ${row}` },
      html(
        "p",
        {},
        html("b", {}, title),
        limit && html("span", { class: "limit" }, `limit ${metricText(metric, limit)}`),
        isLogarithmic && muted("log scale"),
      ),
      marks("level"),
      limit && html("span", { class: "level error", style: at(limit) }),
    ),
  ];
  const bar = (job) => {
    const figure = job.metrics[metric];
    if (figure == null) return html("span", { class: hasFailed(job) ? "slot unbuilt" : "slot" });
    // A bar that is too short to hold its label stands under it.
    const labelHeight = share(figure) < 0.3 ? figure : 0;
    return html(
      "span",
      { class: "slot" },
      html("span", { class: overLimit(job, metric) ? "bar over" : "bar", style: at(figure) }),
      html("span", { class: "amount", style: at(labelHeight) }, metricText(metric, figure, limit)),
    );
  };
  return { metric, frame, bar };
}

// Neighbours with one value share a label. `fit` turns them all if a column is too narrow for one.
function configLabels(jobs, key, row) {
  const runs = [];
  jobs.forEach((job, index) => {
    const value = job.varying[key] ?? "";
    if (runs.at(-1)?.value === value) runs.at(-1).length += 1;
    else runs.push({ value, start: index, length: 1 });
  });
  const element = html(
    "div",
    { class: "labels" },
    html("div", { class: "side", style: `grid-row: ${row}` }, breakable(key)),
    runs.map(({ value, start, length }) => {
      const style = `grid-area: ${row} / ${start + 2} / auto / span ${length}`;
      return html("div", { class: "run", style }, html("span", {}, value));
    }),
  );
  const needed = Math.max(...runs.map(({ value, length }) => value.length / length));
  const fit = (width) => element.classList.toggle("turned", needed * CHARACTER_WIDTH > width);
  return { element, fit };
}
