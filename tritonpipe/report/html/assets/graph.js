// The stage graph. Stages that make IR are boxes, and each pass is listed under what it reads.

const NODE = { width: 184, height: 54, gap: 24, padding: 11, passHeight: 19, passesInColumn: 8 };
// The first of these that a stage has in any job gives it its colour.
const STATUSES = ["failed", "stale", "ran", "cached", "skipped"];

// One target at a time, summed over its jobs. `showListing` makes the boxes links.
function stagesCard(jobs, showListing) {
  const targets = [...Map.groupBy(jobs, (job) => job.target)];
  if (targets.length === 0) return null;
  const body = html("div", { class: "body" });
  const show = (index) => setChildren(body, stageGraph(summed(targets[index][1]), showListing));
  const names = targets.map(([name]) => name);
  const present = new Set(jobs.flatMap((job) => job.stages.map((stage) => stage.status)));
  const key = STATUSES.filter((status) => present.has(status)).map((status) => badge(status));
  const hint = muted(`Times are from each stage's last run${jobs.length > 1 ? ", summed" : ""}.`);
  show(0);
  const aside = [hint, html("span", {}, key), targets.length > 1 && tabs(names, 0, show)];
  return card("Stages", aside, body);
}

function summed(jobs) {
  const stages = jobs.flatMap((job) => job.stages);
  return [...Map.groupBy(stages, (stage) => stage.name).values()].map((alike) => {
    const having = Map.groupBy(alike, (stage) => stage.status);
    const statuses = STATUSES.filter((status) => having.has(status));
    const [first] = having.get(statuses[0]);
    const summary =
      jobs.length > 1
        ? statuses.map((status) => `${having.get(status).length} ${status}`).join(", ")
        : [first.status, first.reason].filter(Boolean).join(": ");
    return { ...first, summary, seconds: sum(alike, (stage) => stage.seconds) };
  });
}

function stageGraph(stages, showListing) {
  const nodes = layOutStages(stages);
  const slowest = Math.max(...stages.map((stage) => stage.seconds), 0.001);
  const right = Math.max(0, ...nodes.map((node) => node.x + node.width)) + 2;
  const bottom = Math.max(0, ...nodes.map((node) => node.bottom));
  return svg(
    "svg",
    { class: "graph", viewBox: `-1 -1 ${right} ${bottom}`, style: `max-width: ${right}px` },
    nodes.flatMap((node) => node.inputs.map((input) => edge(input, node))),
    nodes.map((node) =>
      svg(
        "g",
        { transform: `translate(${node.x} ${node.y})` },
        stageBox(node, slowest, showListing),
        node.passes.map((pass, index) => passLine(pass, index, node.rows)),
      ),
    ),
  );
}

// A stage's column is its depth. Stages arrive in an order in which they could run.
function layOutStages(stages) {
  const nodes = new Map();
  for (const stage of stages) {
    const inputs = stage.needs.map((name) => nodes.get(name)).filter(Boolean);
    const [deepest] = inputs.toSorted((a, b) => b.depth - a.depth);
    const depth = deepest ? deepest.depth + 1 : 0;
    if (deepest && !stage.kind) deepest.passes.push(stage);
    else nodes.set(stage.name, { stage, inputs, depth, passes: [] });
  }
  let x = 0;
  for (const column of Map.groupBy(nodes.values(), (node) => node.depth).values()) {
    let y = 0;
    for (const node of column) {
      const lists = Math.max(Math.ceil(node.passes.length / NODE.passesInColumn), 1);
      const rows = Math.ceil(node.passes.length / lists);
      const width = lists * (NODE.width + NODE.gap) - NODE.gap;
      const bottom = y + NODE.height + rows * NODE.passHeight + 12;
      Object.assign(node, { x, y, width, rows, bottom });
      y = bottom;
    }
    x += Math.max(...column.map((node) => node.width)) + NODE.gap;
  }
  return [...nodes.values()];
}

function edge(from, to) {
  const [start, end] = [from, to].map((node) => node.y + NODE.height / 2);
  const left = from.x + from.width;
  const middle = (left + to.x) / 2;
  const curve = `M${left},${start} C${middle},${start} ${middle},${end} ${to.x - 2},${end}`;
  return svg("path", { class: "edge", d: `${curve} m-4,-4 l4,4 l-4,4` });
}

const stageTitle = (stage) => svg("title", {}, `${stage.name}\n${stage.summary}`);
const stageTime = ({ seconds }, x, y) =>
  seconds > 0 && svg("text", { class: "figure", x, y }, duration(seconds));

function stageBox({ stage, width }, slowest, showListing) {
  const [x, room] = [NODE.padding, width - 2 * NODE.padding];
  const length = (stage.seconds / slowest) * (NODE.width - 2 * NODE.padding);
  const onclick = showListing && stage.listing && (() => showListing(stage.name));
  return svg(
    "g",
    { class: `stage ${stage.status} ${onclick ? "link" : ""}`, onclick },
    stageTitle(stage),
    svg("rect", { class: "box", width, height: NODE.height, rx: 7 }),
    svg("text", { class: "name", x, y: 20 }, clip(stage.name, (room - 48) / 8)),
    stageTime(stage, x + room, 20),
    svg("text", { class: "status", x, y: 36 }, clip(stage.summary, room / 5.6)),
    svg("rect", { class: "time", x, y: 43, width: length, height: 3, rx: 1.5 }),
  );
}

function passLine(stage, index, rows) {
  const x = Math.floor(index / rows) * (NODE.width + NODE.gap);
  const y = NODE.height + ((index % rows) + 1) * NODE.passHeight;
  return svg(
    "g",
    { class: `pass ${stage.status}`, transform: `translate(${x} ${y})` },
    stageTitle(stage),
    svg("path", { class: "edge", d: `M8,${-NODE.passHeight} V-7` }),
    svg("circle", { cx: 8, cy: -4, r: 3.5 }),
    svg("text", { x: 17 }, clip(stage.name, 22)),
    stageTime(stage, NODE.width, 0),
  );
}
