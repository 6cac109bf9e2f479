// @ts-check
// The report, as gpuready writes it into the page. Every time is in nanoseconds.
"use strict";

/**
 * @typedef {object} Profile
 * @property {string} title
 * @property {string} format
 * @property {string[]} gpus
 * @property {string | null} compared_with
 * @property {string | null} selection
 * @property {number | null} span_ns
 * @property {Activity[]} overview
 * @property {Finding[]} findings
 * @property {TableData[]} tables
 * @property {Record<string, string>} short_names
 * @property {TimelineData | null} timeline
 * @property {Record<string, string[]>} messages By id: one pattern, or the singular and the plural.
 */

/**
 * @typedef {object} Activity
 * @property {"kernels" | "copies" | "graphs" | "api" | "idle"} id
 * @property {string} label
 * @property {number} ns
 * @property {number | null} calls
 * @property {number | null} share Of the span, from 0 to 1.
 * @property {number | null} before_ns
 */

/**
 * @typedef {object} Finding
 * @property {"error" | "warning" | "note"} severity
 * @property {string} summary
 * @property {string[]} evidence
 * @property {string[]} fix
 */

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {string} heading
 * @property {"name" | "text" | "shape" | "count" | "time" | "bytes" | "percent" | "change" | "number"} kind
 * @property {boolean} hidden
 */

/** @typedef {string | number | null} Cell A numeric column may hold words, such as "no divergence". */

/**
 * @typedef {object} TableData
 * @property {string} id
 * @property {string} title
 * @property {number} total_rows More than `rows` holds, when the table is cut.
 * @property {Column[]} columns
 * @property {Cell[][]} rows
 */

/**
 * @typedef {object} TimelineData
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {number} events
 * @property {boolean} aggregated
 * @property {number | null} bin_ns
 * @property {string[]} names
 * @property {string[]} details
 * @property {LaneData[]} lanes
 */

/**
 * Parallel arrays, sorted by start. When the timeline is aggregated, an entry is a bin, named after its longest event.
 * @typedef {object} LaneData
 * @property {number | null} gpu Null for a lane of the CPU.
 * @property {string} group
 * @property {string} label
 * @property {number[]} start
 * @property {number[]} duration
 * @property {number[]} name Index into `names`.
 * @property {number[]} kind Index into KINDS.
 * @property {number[]} [detail] Index into `details`, or -1.
 * @property {number[]} [link] Shared by an API call and the GPU work that it launched, or 0.
 * @property {number[]} [count] How many events start in the bin.
 * @property {number[]} [busy] Percent of the bin.
 */

/** `id` names a colour in the style sheet, and `label` a message. */
const KINDS = [
  { id: "kernels", label: "page_kind_kernel", onGpu: true },
  { id: "copies", label: "page_kind_copy", onGpu: true },
  { id: "graphs", label: "page_kind_graph", onGpu: true },
  { id: "api", label: "page_kind_api", onGpu: false },
  { id: "nvtx", label: "page_kind_nvtx", onGpu: false },
];

/** @typedef {(name: string) => string} Shortener */

/**
 * @param {Profile} profile
 * @returns {Shortener}
 */
function shortenerOf(profile) {
  // A Map, since a kernel may be called "constructor".
  const short = new Map(Object.entries(profile.short_names));
  return (name) => short.get(name) ?? name;
}

/**
 * A test for lower-case text that holds every word of the query.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function matcherOf(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.includes(word));
}
