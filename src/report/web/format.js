// Numbers, names and colours as the page shows them.

const PREFIXES = ["f", "p", "n", "\u00b5", "m", "", "k", "M", "G", "T", "P", "E"];
// The least and the greatest power of 1000 that each unit is written with.
const PREFIXED = { s: [-4, 0], J: [-5, 3], W: [-1, 3], B: [0, 6], "B/s": [0, 6], flop: [0, 6], "flop/s": [0, 6], Hz: [0, 3] };

const sum = (values) => values.reduce((total, value) => total + value, 0);
const most = (values) => values.reduce((best, value) => Math.max(best, value), -Infinity);
const least = (values) => values.reduce((best, value) => Math.min(best, value), Infinity);
const distinct = (values) => [...new Set(values)];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const capitalise = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function at(root, path) {
  return path ? path.split(".").reduce((node, step) => node?.[step], root) : root;
}

function plain(value, digits = 3) {
  if (value !== 0 && Math.abs(value) < 1e-5) return value.toExponential(digits - 1);
  const rounding = Math.abs(value) >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en-US", rounding);
}

function percent(share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

// The units are those of sdla_report_column.
function show(value, unit, digits = 3) {
  if (value === null || value === undefined) return "\u2013";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "object") return Object.entries(value).map(([key, each]) => `${Array.isArray(value) ? "" : key + " "}${show(each)}`).join(", ");
  if (typeof value !== "number") return value;
  if (unit === "share") return percent(value);
  if (unit === "+share") return Math.abs(value) < 0.0005 ? percent(0) : (value < 0 ? "\u2212" : "+") + percent(Math.abs(value));
  if (unit === "USD") return `$${plain(value, digits)}`;
  if (!Object.hasOwn(PREFIXED, unit)) return unit ? `${plain(value, digits)} ${unit}` : plain(value, digits);
  const rounded = Math.abs(Number(value.toPrecision(digits)));
  const power = value === 0 ? 0 : clamp(Math.floor(Math.log10(rounded) / 3 + 1e-9), ...PREFIXED[unit]);
  return `${plain(value / 1000 ** power, digits)}\u00a0${PREFIXES[power + 5]}${unit}`;
}

// SRAM comes in powers of two.
function size(bytes) {
  const power = bytes > 0 ? clamp(Math.floor(Math.log2(bytes) / 10), 0, 4) : 0;
  return `${plain(bytes / 1024 ** power)}\u00a0${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const seriesColour = (index) => `var(--c${index % 10})`;

// A part has one name and one colour on the whole page. One that is not listed goes by its key.
const PARTS = new Map([
  ["dram", ["DRAM", "var(--c0)"]],
  ["dram.local", ["own memory die", "var(--c8)"]],
  ["dram.remote", ["other memory dies", "var(--c7)"]],
  ["network", ["network", "var(--wire)"]],
  ["network.send", ["send", "var(--wire)"]],
  ["network.receive", ["receive", "var(--wire)"]],
  ["noc", ["on-chip network", "var(--c9)"]],
  ["cluster.link", ["cluster link", "var(--c3)"]],
  ["cluster.sram", ["cluster SRAM", "var(--c2)"]],
  ["cluster.noc", ["cluster network", "var(--c6)"]],
  ["tile.sram", ["tile SRAM", "var(--c5)"]],
  ["device.dma", ["device DMA", "var(--c8)"]],
  ["cluster.dma", ["cluster DMA", "var(--c8)"]],
  ["tile.dma", ["tile DMA", "var(--c7)"]],
  ["tile.tensor", ["tensor unit", "var(--c1)"]],
  ["tile.vector", ["vector unit", "var(--c4)"]],
  ["control", ["control", "var(--grey)"]],
  ["static", ["static power", "var(--faint)"]],
]);
const partName = (key) => PARTS.get(key)?.[0] ?? key;
const partColour = (key) => PARTS.get(key)?.[1] ?? "var(--c8)";
const paler = (colour, strength = 45) => `color-mix(in srgb, ${colour} ${strength}%, var(--card))`;
