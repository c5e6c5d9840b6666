// The stage graph. Stages that make IR are boxes, and each pass is listed under what it reads.

const NODE = { width: 184, height: 48, gap: 22, passHeight: 19 };

function stageGraph(job, showListing) {
  const nodes = layOutStages(job.stages);
  const slowest = Math.max(...job.stages.map((stage) => stage.seconds), 0.001);
  const right = Math.max(0, ...nodes.map((node) => node.x + NODE.width)) + 2;
  const bottom = Math.max(0, ...nodes.map((node) => node.bottom));
  const edges = nodes.flatMap((node) => node.inputs.map((input) => edge(input, node)));
  const picture = svg(
    "svg",
    { class: "graph", viewBox: `-1 -1 ${right} ${bottom}`, style: `max-width: ${right}px` },
    edges,
    nodes.map((node) => stageNode(node, slowest, showListing)),
  );
  const present = new Set(job.stages.map((stage) => stage.status));
  const key = html(
    "span",
    { class: "key" },
    [...present].map((status) => badge(status)),
  );
  return card("Stages", key, html("div", { class: "body" }, picture));
}

// A stage's column is its depth. Stages arrive in an order in which they could run.
function layOutStages(stages) {
  const nodes = new Map();
  for (const stage of stages) {
    const inputs = stage.needs.map((name) => nodes.get(name)).filter(Boolean);
    const deepest = inputs.toSorted((a, b) => b.depth - a.depth)[0];
    if (!stage.kind && deepest) deepest.passes.push(stage);
    else
      nodes.set(stage.name, { stage, inputs, passes: [], depth: deepest ? deepest.depth + 1 : 0 });
  }
  const bottoms = [];
  for (const node of nodes.values()) {
    node.x = node.depth * (NODE.width + NODE.gap);
    node.y = bottoms[node.depth] ?? 0;
    node.bottom = node.y + NODE.height + node.passes.length * NODE.passHeight + 12;
    bottoms[node.depth] = node.bottom;
  }
  return [...nodes.values()];
}

function edge(from, to) {
  const [left, start, end] = [
    from.x + NODE.width,
    from.y + NODE.height / 2,
    to.y + NODE.height / 2,
  ];
  const middle = (left + to.x) / 2;
  const curve = `M${left},${start} C${middle},${start} ${middle},${end} ${to.x - 2},${end}`;
  return svg("path", { class: "edge", d: `${curve} m-4,-4 l4,4 l-4,4` });
}

function stageTitle({ name, status, seconds, reason }) {
  const words = [`${name}: ${status}`, seconds && `it took ${duration(seconds)}`, reason];
  return svg("title", {}, words.filter(Boolean).join("\n"));
}

function stageNode({ stage, passes, x, y }, slowest, showListing) {
  const box = svg(
    "g",
    {
      class: `stage ${stage.status} ${stage.listing ? "link" : ""}`,
      onclick: () => stage.listing && showListing(stage),
    },
    stageTitle(stage),
    svg("rect", { class: "box", width: NODE.width, height: NODE.height, rx: 7 }),
    svg("text", { class: "name", x: 11, y: 21 }, clip(stage.name, 14)),
    svg("text", { class: "status", x: NODE.width - 11, y: 21 }, stage.status),
    stage.seconds > 0 && [
      svg("rect", {
        class: "time",
        x: 11,
        y: 32,
        height: 5,
        rx: 2.5,
        width: Math.max(5, (stage.seconds / slowest) * (NODE.width - 75)),
      }),
      svg("text", { class: "figure", x: NODE.width - 11, y: 38 }, duration(stage.seconds)),
    ],
    stage.seconds === 0 && svg("text", { class: "reason", x: 11, y: 38 }, clip(stage.reason, 30)),
  );
  return svg("g", { transform: `translate(${x} ${y})` }, box, passes.map(passNode));
}

function passNode(stage, index) {
  const y = NODE.height + (index + 1) * NODE.passHeight;
  return svg(
    "g",
    { class: `pass ${stage.status}` },
    stageTitle(stage),
    svg("path", { class: "edge", d: `M8,${y - NODE.passHeight} V${y - 7}` }),
    svg("circle", { cx: 8, cy: y - 4, r: 3.5 }),
    svg("text", { x: 17, y }, clip(stage.name, 22)),
    stage.seconds > 0 &&
      svg("text", { class: "figure", x: NODE.width, y }, duration(stage.seconds)),
  );
}
