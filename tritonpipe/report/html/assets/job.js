// The view of one job.

const MEMORY_TAB = "on-chip memory";

// The chosen line of source, which both panes follow. `from` is the pane that was clicked.
class Selection {
  place = null;
  #watchers = [];

  watch(watcher) {
    this.#watchers.push(watcher);
  }

  choose(place, from) {
    address.set({ at: place });
    this.light(place, from);
  }

  light(place, from) {
    this.place = place;
    for (const watcher of this.#watchers) watcher(place, from);
  }

  // Also scrolls the page, in a window so small that the source is out of sight.
  show(place) {
    this.choose(place);
    document.querySelector(".source").scrollIntoView({ block: "nearest" });
  }
}

async function jobView(job) {
  const selection = new Selection();
  const [code, showTab] = await codeCard(job, selection);
  const open = async (name) => {
    await showTab(name);
    code.scrollIntoView({ block: "nearest" });
    code.querySelector(".listing").focus({ preventScroll: true });
  };
  const element = html(
    "div",
    {},
    jobHeading(job, selection),
    job.change?.hasMoved &&
      card(
        `What moved ${report.comparison.since}`,
        null,
        html("div", { class: "body" }, moves(job)),
      ),
    code,
    sweepCard(families.get(familyName(job)), job),
    stagesCard([job], open),
  );
  const start = () => {
    const config = element.querySelector(".sweep .lit");
    if (config) centreAcross(config.closest(".scrolls"), config);
    const [named, worst] = [address.get("at"), job.findings[0]];
    if (named) selection.show(named);
    else if (worst && !job.failure) selection.light(placeName(worst));
    else selection.light(null);
  };
  return { element, start };
}

// The source, beside a stage's IR or the memory map. Returns the card, and a way to show one.
async function codeCard(job, selection) {
  const stages = job.stages.filter((stage) => stage.listing || stage.leftOut);
  const mapped = job.stages.findLast((stage) => stage.memory);
  const memories = mapped ? (await unpack(mapped.memory)).spaces : [];
  const spaces = memories.filter((space) => space.buffers.length > 0);
  const names = [...stages.map((stage) => stage.name), ...(spaces.length ? [MEMORY_TAB] : [])];
  const source = sourcePane(job, selection);
  if (names.length === 0) return [card("Source", null, source)];

  // An overflow is explained by the map. Else the last MLIR is the closest to the hardware
  // that still reads like the source.
  const overflows = spaces.some((space) => space.peak_bytes > space.limit_bytes);
  const lastMlir = stages.findLastIndex((stage) => stage.isMlir);
  const usual = overflows ? stages.length : Math.max(lastMlir, 0);
  const panes = html("div", { class: "panes" }, source, html("div"));
  let [wanted, shown] = [null, null];
  const [bar, press] = tabs(names, async (index) => {
    if (shown) address.set({ stage: names[index] });
    wanted = index;
    const stage = stages[index];
    const pane = stage ? await listingPane(stage, selection) : memoryPane(job, spaces, selection);
    if (wanted !== index) return;
    shown = pane;
    panes.lastChild.replaceWith(pane.element);
    pane.follow(selection.place);
  });
  await press(address.choice("stage", names, usual));
  selection.watch((place, from) => shown.follow(place, from));
  const hint = muted("Choose a line to light its counterparts.");
  return [card("Source and IR", [hint, bar], panes), (name) => press(names.indexOf(name))];
}

function jobHeading(job, selection) {
  const figure = ([metric, { title }]) =>
    metric in job.metrics &&
    metric !== "programs" &&
    fact(title, gauge(job, metric), " ", muted(limiter(job, metric)));
  const jump = (finding) =>
    html(
      "button",
      { class: `badge ${finding.severity}`, onclick: () => selection.show(placeName(finding)) },
      finding.rule,
      finding.line > 0 && muted(` line ${finding.line}`),
    );
  const rivals = families.get(familyName(job)).filter((other) => other.rank);
  const grid = html(
    "span",
    { class: overLimit(job, "programs") && "error" },
    job.grid?.join(" × "),
  );
  return html(
    "div",
    { class: "job" },
    html(
      "div",
      { class: "title" },
      html("h1", {}, breakable(job.kernel)),
      statusBadge(job),
      html("span", {}, tally(job, count)),
      jobNavigation(job),
    ),
    job.excuse && html("p", { class: "muted" }, `This job is excused: ${job.excuse}.`),
    html(
      "dl",
      {},
      fact("target", job.target),
      job.config && fact("config", job.config),
      job.grid && fact("grid", grid),
      job.rank && fact("rank", `${job.rank} of ${rivals.length}`),
      Object.entries(report.metrics).map(figure),
      fact("toolchain", job.release ? `${job.toolchain} (${job.release})` : job.toolchain),
    ),
    html("div", { class: "jumps" }, job.findings.map(jump)),
  );
}

// Steps through the jobs that pass the filter. Within a kernel, the chosen line stays.
function jobNavigation(job) {
  const jobs = new Filter().jobs();
  const step = (by, id, label) => {
    const other = jobs[jobs.indexOf(job) + by];
    const link =
      other?.kernel === job.kernel ? linkTo({ job: other.index }) : other && jobLink(other);
    return html("a", { class: "button", id, ...link }, label);
  };
  const back = linkTo({ job: null, at: null, stage: null, space: null, row: job.index });
  return html(
    "nav",
    {},
    html("a", { class: "button", ...back }, "Overview"),
    step(-1, "previous", "← Previous"),
    step(1, "next", "Next →"),
  );
}
