// Figures and places, as people read them.

const { format: digits } = new Intl.NumberFormat("en");
// Rounds as Python does, so that the terminal shows the same figures: from the exact value, by
// which 52.55 is below the half, and a true half to the even digit.
const [whole, tenths] = [0, 1].map((decimals) => {
  const { format } = new Intl.NumberFormat("en", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    roundingMode: "halfEven",
  });
  return (number) => format(number.toFixed(30));
});
const count = (number, noun) => `${digits(number)} ${noun}${number === 1 ? "" : "s"}`;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const unique = (items) => [...new Set(items)];
const clip = (text, length) =>
  text.length <= length ? text : `${text.slice(0, Math.max(length - 1, 0))}…`;

function firstFew(items, most, separator = ", ") {
  const rest = items.length > most ? ` and ${digits(items.length - most)} more` : "";
  return items.slice(0, most).join(separator) + rest;
}

const placeName = ({ file, line }) => (line ? `${file}:${line}` : file);
const shortPlace = ({ file, line }) => placeName({ file: file.split("/").pop(), line });

function size(bytes) {
  const [unit, scale] =
    bytes >= 2 ** 20 ? ["MiB", 2 ** 20] : bytes >= 1024 ? ["KiB", 1024] : ["B", 1];
  return `${tenths(bytes / scale).replace(".0", "")} ${unit}`;
}

function duration(seconds) {
  if (seconds >= 1) return `${seconds.toFixed(1)} s`;
  return seconds < 0.001 ? "<1 ms" : `${Math.round(seconds * 1000)} ms`;
}

function growth(before, after) {
  const percent = (after / before - 1) * 100;
  return `${percent < 0 ? "" : "+"}${Math.abs(percent) < 1 ? percent.toFixed(2) : whole(percent)}%`;
}

// `other` is a figure that it is compared with. If both would read the same, it is given in full.
function beside(value, other, rounded, unit = "") {
  const looksEqual = other != null && value !== other && rounded(value) === rounded(other);
  return looksEqual ? digits(value) + unit : rounded(value);
}

const sizeBeside = (bytes, other) => beside(bytes, other, size, " B");

function metricText(metric, value, other) {
  if (metric.endsWith("_bytes")) return sizeBeside(value, other);
  if (metric.endsWith("_us")) return beside(value, other, (time) => `${tenths(time)} µs`, " µs");
  return report.metrics[metric].isShare ? `${whole(value * 100)}%` : digits(value);
}
