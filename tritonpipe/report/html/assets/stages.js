// The stages in the order in which they could run. Each pass stands beside the IR that it reads.

// The first of these that a stage has in any job gives it its colour.
const STATUSES = ["failed", "stale", "ran", "cached", "skipped"];

// One target at a time, summed over its jobs. `showListing` makes the stages buttons.
function stagesCard(jobs, showListing) {
  const targets = Map.groupBy(jobs, (job) => job.target);
  if (targets.size === 0) return null;
  const names = [...targets.keys()];
  const body = html("div", { class: "body" });
  const [bar, press] = tabs(names, (index) => {
    if (names.length > 1) address.set({ stages: index ? names[index] : null });
    setChildren(body, stageRows(summed(targets.get(names[index])), showListing));
  });
  press(address.choice("stages", names));
  const stages = jobs.flatMap((job) => job.stages);
  const key = statusCounts(stages).map(([status, text]) => badge(status, text));
  const shared = jobs.length > 1 ? " What jobs share counts once." : "";
  const hint = muted(`${duration(workSeconds(stages))} of work when they last ran.${shared}`);
  return card("Stages", [hint, html("span", {}, key), names.length > 1 && bar], body);
}

function statusCounts(stages) {
  const having = Map.groupBy(stages, (stage) => stage.status);
  return STATUSES.filter((status) => having.has(status)).map((status) => [
    status,
    `${digits(having.get(status).length)} ${status}`,
  ]);
}

function summed(jobs) {
  const stages = jobs.flatMap((job) => job.stages);
  return [...Map.groupBy(stages, (stage) => stage.name).values()].map((alike) => {
    const counts = statusCounts(alike);
    const [[status]] = counts;
    const summary =
      jobs.length > 1
        ? counts.map(([, text]) => text).join(", ")
        : [status, alike[0].reason].filter(Boolean).join(": ");
    return { ...alike[0], status, summary, seconds: workSeconds(alike) };
  });
}

function stageRows(stages, showListing) {
  const rows = [];
  for (const stage of stages) {
    const input = rows.findLast((row) => stage.needs.includes(row.stage.name));
    if (input && !stage.kind) input.passes.push(stage);
    else rows.push({ stage, passes: [], branchesFrom: input !== rows.at(-1) && input?.stage.name });
  }
  const slowest = Math.max(...stages.map((stage) => stage.seconds), 0.001);
  return rows.map((row) =>
    html(
      "div",
      { class: "stage-row" },
      stageBox(row, slowest, showListing),
      html("div", { class: "passes" }, row.passes.map(passLine)),
    ),
  );
}

const stageTime = ({ seconds }) => seconds > 0 && html("time", {}, duration(seconds));

function stageBox({ stage, branchesFrom }, slowest, showListing) {
  const onclick = showListing && stage.listing && (() => showListing(stage.name));
  return html(
    onclick ? "button" : "div",
    { class: `stage ${stage.status}`, onclick },
    html("b", { class: "name" }, stage.name),
    branchesFrom && muted(` from ${branchesFrom}`),
    stageTime(stage),
    html("span", { class: "status" }, stage.summary),
    html("i", { style: `--share: ${stage.seconds / slowest}` }),
  );
}

const passLine = (stage) =>
  html(
    "div",
    { class: `pass ${stage.status}`, title: stage.summary },
    stage.name,
    stageTime(stage),
  );
