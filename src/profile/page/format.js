// @ts-check
// Numbers as people read them.
"use strict";

/** `option` is the unit's spelling on the command line. */
const TIME_UNITS = [
  { digits: 9, label: "s", option: "s" },
  { digits: 6, label: "ms", option: "ms" },
  { digits: 3, label: "µs", option: "us" },
  { digits: 0, label: "ns", option: "ns" },
];

const WHOLE_NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const DECIMALS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/** @param {number} value */
function formatCount(value) {
  return WHOLE_NUMBERS.format(value);
}

/** @param {number} value */
function formatNumber(value) {
  return Math.abs(value) < 1 ? String(Number(value.toPrecision(3))) : DECIMALS.format(value);
}

/** @param {number} value */
function threeFigures(value) {
  return Math.abs(value) >= 99.95 ? formatCount(value) : value.toFixed(Math.abs(value) >= 9.995 ? 1 : 2);
}

/** @param {number} ns */
function timeUnitOf(ns) {
  return TIME_UNITS.find((unit) => Math.abs(ns) >= 0.9995 * 10 ** unit.digits) ?? TIME_UNITS[3];
}

/** @param {number} ns */
function formatTime(ns) {
  const unit = timeUnitOf(ns);
  return `${unit.digits ? threeFigures(ns / 10 ** unit.digits) : formatCount(ns)} ${unit.label}`;
}

/**
 * A point on the time axis, with enough decimals to tell it from one that is `step` away.
 * @param {number} ns
 * @param {number} step
 * @param {typeof TIME_UNITS[0]} [unit]
 */
function formatInstant(ns, step, unit = timeUnitOf(ns)) {
  const decimals = clamp(unit.digits - Math.floor(Math.log10(step)), 0, unit.digits);
  return `${(ns / 10 ** unit.digits).toFixed(decimals)} ${unit.label}`;
}

/**
 * The option that selects a window of the timeline. It is rounded outwards, by at most 1% of its length at each end.
 * @param {number} from
 * @param {number} to
 */
function rangeOption(from, to) {
  const step = 10 ** Math.max(0, Math.floor(Math.log10((to - from) / 100)));
  const unit = timeUnitOf(Math.max(Math.abs(from), Math.abs(to)));
  const ends = [Math.floor(from / step) * step, Math.ceil(to / step) * step];
  return `--range ${ends.map((ns) => parseFloat(formatInstant(ns, step, unit)) + unit.option).join(":")}`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = clamp(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 0, units.length - 1);
  const value = bytes / 1024 ** power;
  return `${power && !Number.isInteger(value) ? threeFigures(value) : formatCount(value)} ${units[power]}`;
}

/** @param {number} percent */
function formatPercent(percent) {
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} percent A change in time, so negative is faster. */
function describeChange(percent) {
  if (Math.abs(percent) < 0.05) return { text: say("page_no_change"), tone: "quiet" };
  const size = formatPercent(Math.abs(percent));
  return percent < 0 ? { text: `−${size}`, tone: "faster" } : { text: `+${size}`, tone: "slower" };
}

/**
 * @param {Cell} cell
 * @param {Column["kind"]} kind
 */
function formatCell(cell, kind) {
  if (cell === null) return "–";
  if (typeof cell === "string") return cell;
  switch (kind) {
    case "time":
      return formatTime(cell);
    case "bytes":
      return formatBytes(cell);
    case "percent":
      return formatPercent(cell);
    case "change":
      return describeChange(cell).text;
    case "count":
      return formatCount(cell);
    default:
      return formatNumber(cell);
  }
}

/**
 * @param {string} text
 * @param {number} length
 */
function abridged(text, length) {
  // Never cut between the halves of a surrogate pair.
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}
