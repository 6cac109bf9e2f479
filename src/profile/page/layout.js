// @ts-check
// Gives every event of the timeline a row, and answers which event is where.
"use strict";

const GROUP_HEIGHT = 30;
const LANE_PADDING = 4;

/**
 * Events that do not overlap, in order of time.
 * @typedef {object} Row
 * @property {LaneData} lane
 * @property {number[]} events Indices into the lane's arrays.
 * @property {number} top
 * @property {number} height
 */

/**
 * One event, or one bin of an aggregated timeline.
 * @typedef {object} Mark
 * @property {LaneData} lane
 * @property {number} index
 */

/** @typedef {{from: number, to: number}} Stretch */

/**
 * The first of 0..count for which `reached` holds, given that it holds for all later ones.
 * @param {number} count
 * @param {(position: number) => boolean} reached
 */
function firstWhere(count, reached) {
  let low = 0;
  for (let high = count; low < high; ) {
    const middle = (low + high) >>> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Puts each event in the highest row that is free, so a nested range lies under its parent.
 * @param {LaneData} lane
 */
function packRows({ start, duration }) {
  const order = start.map((_, index) => index).sort((a, b) => start[a] - start[b] || duration[b] - duration[a]);
  // A tree of the earliest time at which a row comes free keeps this quick even if every event overlaps every other.
  const leaves = 2 ** Math.ceil(Math.log2(order.length + 1));
  const free = new Float64Array(2 * leaves).fill(-Infinity);
  /** @type {number[][]} */
  const rows = [];
  for (const index of order) {
    let node = 1;
    while (node < leaves) node = free[2 * node] <= start[index] ? 2 * node : 2 * node + 1;
    (rows[node - leaves] ??= []).push(index);
    free[node] = start[index] + Math.max(duration[index], 1);
    for (node >>= 1; node > 0; node >>= 1) free[node] = Math.min(free[2 * node], free[2 * node + 1]);
  }
  return rows;
}

/**
 * @param {Mark} mark
 * @returns {Stretch}
 */
function stretchOf({ lane, index }) {
  return { from: lane.start[index], to: lane.start[index] + lane.duration[index] };
}

/** @param {Mark} mark */
function kindOf({ lane, index }) {
  return KINDS[lane.kind[index]];
}

/**
 * @param {Mark | null} a
 * @param {Mark | null} b
 */
function sameMark(a, b) {
  return a?.lane === b?.lane && a?.index === b?.index;
}

class Layout {
  /** @param {TimelineData} data */
  constructor(data) {
    this.lanes = data.lanes.filter((lane) => lane.start.length > 0);
    /** @type {Row[]} From top to bottom. */
    this.rows = [];
    /** @type {{lane: LaneData, top: number, height: number, opensGroup: boolean}[]} */
    this.bands = [];
    /** @type {Map<LaneData, Uint32Array>} For each event, its row. */
    this.rowNumbers = new Map();
    /** @type {Set<number>} */
    this.kinds = new Set();
    /** From the first GPU work to the last; empty if there is none. */
    this.gpuWork = { from: Infinity, to: -Infinity };
    this.height = 0;
    for (const lane of this.lanes) this.add(lane, data.aggregated);
  }

  /**
   * @param {LaneData} lane
   * @param {boolean} aggregated
   */
  add(lane, aggregated) {
    const opensGroup = lane.gpu !== this.bands[this.bands.length - 1]?.lane.gpu;
    if (opensGroup) this.height += GROUP_HEIGHT;
    const rows = aggregated ? [lane.start.map((_, index) => index)] : packRows(lane);
    const height = aggregated ? 26 : rows.length > 2 ? 17 : 22;
    const band = { lane, top: this.height, height: rows.length * height + 2 * LANE_PADDING, opensGroup };
    const rowNumbers = new Uint32Array(lane.start.length);
    rows.forEach((events, depth) => {
      for (const index of events) rowNumbers[index] = this.rows.length;
      this.rows.push({ lane, events, top: band.top + LANE_PADDING + depth * height, height });
    });
    lane.kind.forEach((kind, index) => {
      this.kinds.add(kind);
      if (!KINDS[kind].onGpu) return;
      this.gpuWork.from = Math.min(this.gpuWork.from, lane.start[index]);
      this.gpuWork.to = Math.max(this.gpuWork.to, lane.start[index] + lane.duration[index]);
    });
    this.rowNumbers.set(lane, rowNumbers);
    this.bands.push(band);
    this.height += band.height;
  }

  /** @param {Mark} mark */
  rowNumberOf({ lane, index }) {
    return this.rowNumbers.get(lane)?.[index] ?? 0;
  }

  /** @param {Mark} mark */
  rowOf(mark) {
    return this.rows[this.rowNumberOf(mark)];
  }

  /**
   * The number of the first row that reaches below `y`.
   * @param {number} y
   */
  rowNumberFrom(y) {
    return firstWhere(this.rows.length, (at) => this.rows[at].top + this.rows[at].height > y);
  }

  /**
   * The position in the row of the first event that is not over by `time`.
   * @param {Row} row
   * @param {number} time
   */
  positionFrom({ lane, events }, time) {
    return firstWhere(events.length, (at) => lane.start[events[at]] + lane.duration[events[at]] >= time);
  }

  /**
   * The first event that is not over by `time`, or else the row's last.
   * @param {Row} row
   * @param {number} time
   * @returns {Mark}
   */
  firstFrom(row, time) {
    return { lane: row.lane, index: row.events[Math.min(this.positionFrom(row, time), row.events.length - 1)] };
  }

  /**
   * @param {Row} row
   * @param {number} time
   */
  nearest(row, time) {
    const { lane, events } = row;
    const after = Math.min(this.positionFrom(row, time), events.length - 1);
    const [earlier, later] = [events[Math.max(after - 1, 0)], events[after]].map((index) => {
      const { from, to } = stretchOf({ lane, index });
      return { mark: { lane, index }, distance: Math.max(from - time, time - to, 0) };
    });
    return earlier.distance < later.distance ? earlier : later;
  }

  /**
   * @param {number} time
   * @param {number} y
   * @param {number} tolerance How far in time a click may miss.
   */
  markAt(time, y, tolerance) {
    const row = this.rows[this.rowNumberFrom(y)];
    if (!row || y < row.top) return null;
    const { mark, distance } = this.nearest(row, time);
    return distance <= tolerance ? mark : null;
  }

  /**
   * The event `steps` further along the same row, or the one at that end of the row.
   * @param {Mark} mark
   * @param {number} steps
   * @returns {Mark}
   */
  along(mark, steps) {
    const { lane, events } = this.rowOf(mark);
    return { lane, index: events[clamp(events.indexOf(mark.index) + steps, 0, events.length - 1)] };
  }

  /**
   * @param {Mark} mark
   * @param {number} steps Rows downwards.
   * @param {number} time
   */
  across(mark, steps, time) {
    const row = this.rows[this.rowNumberOf(mark) + steps];
    return row ? this.nearest(row, time).mark : mark;
  }

  /**
   * The events that pass a test, in order of time.
   * @param {(lane: LaneData, index: number) => boolean} test
   */
  marksWhere(test) {
    /** @type {Mark[]} */
    const marks = [];
    for (const lane of this.lanes) {
      for (let index = 0; index < lane.start.length; index++) if (test(lane, index)) marks.push({ lane, index });
    }
    return marks.sort((a, b) => a.lane.start[a.index] - b.lane.start[b.index]);
  }

  /**
   * The GPU work that a call launched, or the call that launched some GPU work.
   * @param {Mark} mark
   */
  linkedTo(mark) {
    const link = mark.lane.link?.[mark.index];
    if (!link) return [];
    const { onGpu } = kindOf(mark);
    return this.marksWhere((lane, index) => lane.link?.[index] === link && KINDS[lane.kind[index]].onGpu !== onGpu);
  }

  /**
   * How many events start in the bins that a stretch touches.
   * @param {Stretch} stretch
   */
  countBinned({ from, to }) {
    let total = 0;
    for (const row of this.rows) {
      const { start, count = [] } = row.lane;
      for (let bin = this.positionFrom(row, from); bin < count.length && start[bin] < to; bin++) total += count[bin];
    }
    return total;
  }
}
