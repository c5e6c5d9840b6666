// The map of an on-chip memory: each buffer's addresses against its lifetime.

const MAP = { height: 300, left: 62, top: 12, bottom: 26 };
const HUES = [215, 165, 40, 285, 95, 330, 190, 250];

// Opens on the memory that the address names, or else the fullest.
function memoryPane(job, spaces, selection) {
  const body = html("div");
  const follow = () => {
    for (const owner of body.querySelectorAll("[data-place]")) {
      owner.classList.toggle("lit", owner.dataset.place === selection.place);
    }
  };
  const names = spaces.map((space) => `${space.name} (${space.core})`);
  const fullness = spaces.map((space) => space.peak_bytes / space.limit_bytes);
  const fullest = fullness.indexOf(Math.max(...fullness));
  const [bar, press] = tabs(names, (index) => {
    address.set({ space: index === fullest ? null : names[index] });
    setChildren(body, memoryView(job, spaces[index], selection));
    follow();
  });
  press(address.choice("space", names, fullest));
  const element = html("div", { class: "pane memory" }, spaces.length > 1 && bar, body);
  return { element, follow };
}

const bufferPlace = (buffer) => (buffer.file ? placeName(buffer) : "the compiler's own");
const totalBytes = (buffers) => sum(buffers, (buffer) => buffer.bytes * buffer.offsets.length);
const paddingBytes = (buffers) =>
  sum(buffers, (buffer) => (buffer.bytes - buffer.used_bytes) * buffer.offsets.length);

// A value that is computed in place is listed with the addresses and lifetime of its operand.
function distinct(buffers) {
  const alike = Map.groupBy(buffers, (buffer) => `${buffer.offsets} ${buffer.lifetime}`);
  return [...alike.values()].map((group) => {
    const [largest, ...reusers] = group.toSorted((a, b) => b.bytes - a.bytes);
    return { ...largest, reusers };
  });
}

function memoryView(job, space, selection) {
  const owners = [...Map.groupBy(distinct(space.buffers), bufferPlace)]
    .map(([place, buffers]) => ({ place, buffers, bytes: totalBytes(buffers) }))
    .sort((a, b) => b.bytes - a.bytes);
  const linked = ({ place }, index) => ({
    class: place === selection.place ? "owner lit" : "owner",
    "data-place": place,
    style: `--hue: ${HUES[index % HUES.length]}`,
    onclick: () => selection.show(place),
  });
  // It is drawn anew for each width, since a scaled picture would scale its text.
  const picture = html("div", { class: "picture", style: `height: ${MAP.height}px` });
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width) return;
    const scale = memoryScale(space, contentRect.width);
    const shapes = (owner) => owner.buffers.map((buffer) => bufferShapes(job, buffer, scale));
    const groups = owners.map((owner, index) => svg("g", linked(owner, index), shapes(owner)));
    setChildren(picture, memoryPicture(space, scale, groups));
  }).observe(picture);
  const legend = owners.map((owner, index) =>
    html(
      "button",
      { ...linked(owner, index), title: owner.place },
      html("i"),
      html("code", {}, bufferLabel(job, owner.buffers[0])),
      paddingBytes(owner.buffers) > 0 && muted(`${size(paddingBytes(owner.buffers))} padding`),
      html("b", {}, size(owner.bytes)),
    ),
  );
  return [memorySummary(space), picture, html("div", { class: "legend" }, legend)];
}

// Time is counted in the moments at which some buffer starts or ends, so brief ones still show.
function memoryScale(space, width) {
  const edges = space.buffers.flatMap(({ lifetime: [start, end] }) => [start, end + 1]);
  const moments = [...new Set(edges)].sort((a, b) => a - b);
  const rank = new Map(moments.map((moment, index) => [moment, index / (moments.length - 1)]));
  // Under a limit that is far off, the buffers would be too thin to read.
  const near = space.peak_bytes > space.limit_bytes / 4;
  const top = Math.max(space.peak_bytes, near ? space.limit_bytes : 1) * 1.06;
  const floor = MAP.height - MAP.bottom;
  return {
    top,
    width,
    x: (moment) => MAP.left + rank.get(moment) * (width - MAP.left),
    y: (address) => floor - (address / top) * (floor - MAP.top),
  };
}

function memoryPicture(space, { top, width, y }, groups) {
  const step = 2 ** Math.ceil(Math.log2(top / 7));
  const ticks = Array.from({ length: Math.floor(top / step) + 1 }, (_, index) => index * step);
  const stripes = svg(
    "pattern",
    {
      id: "stripes",
      width: 6,
      height: 6,
      patternUnits: "userSpaceOnUse",
      patternTransform: "rotate(45)",
    },
    svg("rect", { width: 3.5, height: 6 }),
  );
  const limit = space.limit_bytes < top;
  return svg(
    "svg",
    { class: "chart", width, height: MAP.height },
    stripes,
    limit &&
      svg("rect", {
        class: "beyond",
        x: MAP.left,
        y: MAP.top,
        width: width - MAP.left,
        height: y(space.limit_bytes) - MAP.top,
      }),
    ticks.map((address) => gridLine(width, y(address), size(address))),
    groups,
    limit &&
      limitLine(width, y(space.limit_bytes), `${space.name} limit ${size(space.limit_bytes)}`),
    svg("text", { class: "axis", x: MAP.left, y: MAP.height - 7 }, "lifetime in program order →"),
  );
}

function bufferLabel(job, buffer) {
  return buffer.file ? `${buffer.line}: ${sourceText(job, buffer)}` : bufferPlace(buffer);
}

// A buffer has an offset for each copy that multi-buffering makes.
function bufferShapes(job, buffer, { x, y }) {
  const { bytes, used_bytes: used } = buffer;
  const [start, end] = buffer.lifetime;
  const box = { x: x(start), width: x(end + 1) - x(start) };
  const height = Math.max(y(0) - y(bytes), 3);
  const facts = [
    bufferPlace(buffer),
    `${buffer.type}, ${size(bytes)}${buffer.temporary ? ", temporary" : ""}`,
    used < bytes && `${size(bytes - used)} of it is padding`,
    buffer.offsets.length > 1 && `${buffer.offsets.length} copies, for multi-buffering`,
    ...buffer.reusers.map((reuser) => `reused in place by ${bufferPlace(reuser)}`),
  ];
  const padding = height * (1 - used / bytes);
  const room = Math.floor((box.width - 12) / 6.7);
  const write = (label, top, band) =>
    band >= 13 &&
    room > 2 &&
    svg("text", { x: box.x + 6, y: top + Math.min(band / 2, 14) + 4 }, clip(label, room));
  return buffer.offsets.map((offset) => {
    const top = y(offset + bytes);
    return svg(
      "g",
      {},
      svg("title", {}, facts.filter(Boolean).join("\n")),
      svg("rect", { class: "buffer", ...box, y: top, height, rx: 2 }),
      used < bytes && svg("rect", { class: "padding", ...box, y: top, height: padding }),
      write(bufferLabel(job, buffer), top, height),
      write(`${size(bytes - used)} padding`, top + 18, padding - 18),
    );
  });
}

function memorySummary({ name, peak_bytes: peak, limit_bytes: limit, buffers }) {
  const padded = buffers.some((buffer) => buffer.used_bytes < buffer.bytes);
  const margin = peak > limit ? `${size(peak - limit)} over` : `${size(limit - peak)} under`;
  return html(
    "p",
    { class: "summary" },
    html("b", { class: peak > limit ? "error" : "" }, sizeBeside(peak, limit)),
    ` at the peak, ${margin} the ${size(limit)} of ${name}.`,
    padded && muted(" Stripes are padding."),
  );
}

function gridLine(width, y, label) {
  return [
    svg("path", { class: "grid", d: `M${MAP.left},${y} H${width}` }),
    svg("text", { class: "axis tick", x: MAP.left - 8, y: y + 4 }, label),
  ];
}

function limitLine(width, y, label) {
  return svg(
    "g",
    { class: "limit" },
    svg("path", { d: `M${MAP.left},${y} H${width}` }),
    svg("text", { x: width - 6, y: y - 6 }, label),
  );
}
