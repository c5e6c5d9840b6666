// The view of one job.

// The chosen line of source, which several cards follow. `from` is the pane that was clicked.
class Selection {
  place = null;
  #watchers = [];

  watch(watcher) {
    this.#watchers.push(watcher);
  }

  choose(place, from) {
    this.place = place;
    for (const watcher of this.#watchers) watcher(place, from);
  }
}

function jobView(job, selection) {
  const [code, showListing] = codeCard(job, selection);
  const mapped = job.stages.findLast((stage) => stage.memory);
  const memory = mapped && memoryCard(job, mapped.memory, selection);
  const overflows = Object.keys(job.limits).some((metric) => overLimit(job, metric));
  const family = report.jobs.filter((other) => familyName(other) === familyName(job));
  const open = (name) => (showListing(name), code.scrollIntoView({ block: "nearest" }));
  return html(
    "div",
    {},
    jobHeading(job),
    overflows ? [memory, code] : [code, memory],
    stagesCard([job], open),
    sweepCard(family, job),
  );
}

function jobHeading(job) {
  const step = (index, label) =>
    html("a", { class: "button", href: report.jobs[index] && jobLink(index) }, label);
  const fact = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  const figures = Object.entries(report.metrics).filter(([metric]) => metric in job.metrics);
  return html(
    "div",
    { class: "job" },
    html(
      "div",
      { class: "title" },
      html("h1", {}, job.kernel),
      badge(job.status),
      html("span", {}, tally(job, count)),
      html(
        "nav",
        {},
        html("a", { class: "button", href: "#" }, "Overview"),
        step(job.index - 1, "← Previous"),
        step(job.index + 1, "Next →"),
      ),
    ),
    html(
      "dl",
      {},
      fact("target", job.target),
      job.config ? fact("config", job.config) : null,
      job.grid && fact("grid", job.grid.join(" × ")),
      figures.map(([metric, title]) => fact(title, gauge(job, metric))),
      fact("toolchain", job.release ? `${job.toolchain} (${job.release})` : job.toolchain),
    ),
  );
}
