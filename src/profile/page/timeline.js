// @ts-check
// The timeline: what is in view, what is selected, and what can be done with either.
"use strict";

/** gpuready aggregates a timeline of more events than this. */
const MOST_DETAILED_EVENTS = 100000;

class Timeline {
  /**
   * @param {TimelineData} data
   * @param {Shortener} shorten
   */
  constructor(data, shorten) {
    this.data = data;
    this.labels = data.names.map(shorten);
    this.layout = new Layout(data);
    this.view = new View(data, () => this.viewChanged());
    this.painter = new Painter(this.layout, this.view, this.labels);
    this.inspector = new Inspector(data, this.labels, (mark) => this.follow(mark));
    this.scroller = byId("lanes");
    /** @type {Highlights} */
    this.highlights = { selected: null, linked: [], hovered: null, matching: null, dragged: null };
    /** @type {Mark | null} Where the last link was followed from. */
    this.cameFrom = null;
    this.paintIsDue = false;

    this.showLabels();
    byId("aggregated").hidden = !data.aggregated;
    const bins = { events: data.events, time: formatTime(data.bin_ns ?? 0) };
    byId("aggregated-why").textContent = say("page_aggregated_why", bins);
    byId("fit-gpu").hidden = this.layout.gpuWork.from > this.layout.gpuWork.to;
    this.scroller.addEventListener("scroll", () => this.unhover());
    new ResizeObserver(() => this.repaint()).observe(this.scroller);
    addEventListener("resize", () => this.repaint());
    this.select(null);
    this.viewChanged();
  }

  showLabels() {
    for (const { lane, height, opensGroup } of this.layout.bands) {
      if (opensGroup) {
        const group = element("div", { class: "group" }, element("span", {}, lane.group));
        group.style.height = `${GROUP_HEIGHT}px`;
        byId("lane-labels").append(group);
      }
      const label = element("div", { class: "lane", title: lane.label }, element("span", {}, lane.label));
      label.style.height = `${height}px`;
      byId("lane-labels").append(label);
    }
    const kinds = KINDS.filter((_, kind) => this.layout.kinds.has(kind));
    byId("legend").append(...kinds.map((kind) => element("li", {}, swatch(kind.id), say(kind.label))));
  }

  paint() {
    this.paintIsDue = false;
    this.view.width = Math.max(1, byId("plot").clientWidth);
    // The canvas lies inside the scroller, so it must not be what makes the scroller tall.
    const height = Math.min(this.scroller.clientHeight, this.layout.height);
    this.painter.paint(this.scroller.scrollTop, height, this.highlights);
  }

  repaint() {
    if (this.paintIsDue) return;
    this.paintIsDue = true;
    requestAnimationFrame(() => this.paint());
  }

  themeChanged() {
    this.painter.palette = readPalette();
    this.repaint();
  }

  viewChanged() {
    const { from, to, length } = this.view;
    const unit = timeUnitOf(Math.max(Math.abs(from), Math.abs(to)));
    const ends = [from, to].map((time) => formatInstant(time, length / 100, unit));
    byId("window").textContent = say("page_showing", { length: formatTime(length), from: ends[0], to: ends[1] });
    if (this.data.aggregated) {
      // The option is rounded outwards, so it may take in a little more than the view.
      const events = this.layout.countBinned({ from: from - length / 100, to: to + length / 100 });
      const roughly = formatCount(Number(events.toPrecision(3)));
      byId("range").textContent = rangeOption(from, to);
      byId("copy-range").textContent = say("page_copy");
      const advice = events > MOST_DETAILED_EVENTS ? "page_zoom_in_first" : "page_use_range";
      byId("range-advice").textContent = say(advice, { events: roughly, most: MOST_DETAILED_EVENTS });
    }
    this.unhover();
  }

  /** @param {MouseEvent} event */
  timeAt(event) {
    return this.view.time(event.clientX - byId("plot").getBoundingClientRect().left);
  }

  /** @param {MouseEvent} event */
  markAt(event) {
    const y = event.clientY - byId("plot").getBoundingClientRect().top;
    return this.layout.markAt(this.timeAt(event), y, (4 * this.view.length) / this.view.width);
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const mark = this.markAt(event);
    if (mark) this.inspector.showTooltip(mark, event.clientX, event.clientY);
    else this.inspector.hideTooltip();
    byId("plot").classList.toggle("on-event", mark !== null);
    if (!sameMark(mark, this.highlights.hovered)) this.repaint();
    this.highlights.hovered = mark;
  }

  unhover() {
    this.highlights.hovered = null;
    this.inspector.hideTooltip();
    this.repaint();
  }

  /** @param {Mark | null} mark */
  select(mark) {
    this.highlights.selected = mark;
    this.highlights.linked = mark ? this.layout.linkedTo(mark) : [];
    this.inspector.show(mark, this.highlights.linked);
    this.repaint();
  }

  /** @param {Mark} mark */
  scrollTo(mark) {
    const { top, height } = this.layout.rowOf(mark);
    const { scrollTop, clientHeight } = this.scroller;
    const lowest = top + height + 2 * LANE_PADDING - clientHeight;
    this.scroller.scrollTop = clamp(scrollTop, lowest, top - GROUP_HEIGHT - LANE_PADDING);
  }

  /**
   * Selects an event, and zooms until it can be seen.
   * @param {Mark} mark
   * @param {Mark} [company] Another event to keep in view, if both fit.
   */
  reveal(mark, company = mark) {
    this.select(mark);
    this.view.reveal(stretchOf(mark), stretchOf(company));
    this.scrollTo(company);
    this.scrollTo(mark);
  }

  /** @param {Mark} [target] By default the first linked event, or the one that led here. */
  follow(target) {
    const { selected, linked } = this.highlights;
    const mark = target ?? linked.find((other) => sameMark(other, this.cameFrom)) ?? linked[0];
    if (!selected || !mark) return;
    this.cameFrom = selected;
    this.scroller.focus({ preventScroll: true });
    this.reveal(mark, selected);
  }

  /**
   * Moves the selection without zooming. With nothing selected, it starts from the top left of what is in view.
   * @param {number} along Events to the right.
   * @param {number} across Rows downwards.
   */
  step(along, across) {
    const { layout, view } = this;
    const { selected } = this.highlights;
    let mark = selected;
    if (!mark) {
      const rows = layout.rows.slice(Math.min(layout.rowNumberFrom(this.scroller.scrollTop), layout.rows.length - 1));
      const firsts = rows.map((row) => layout.firstFrom(row, view.from));
      mark = firsts.find((first) => view.touches(stretchOf(first))) ?? firsts[0];
    }
    if (selected && across) mark = layout.across(mark, across, view.middleOf(stretchOf(mark)));
    else if (selected || !Number.isFinite(along)) mark = layout.along(mark, along);
    this.select(mark);
    if (!view.touches(stretchOf(mark))) view.place(stretchOf(mark).from, 0.4, view.length);
    this.scrollTo(mark);
  }

  /** @param {number} factor Above 1 zooms in: on the selection if it is in view, or else on the middle. */
  zoom(factor) {
    const selected = this.highlights.selected && stretchOf(this.highlights.selected);
    this.view.zoom(factor, this.view.middleOf(selected && this.view.touches(selected) ? selected : this.view));
  }

  fitSelection() {
    if (this.highlights.selected) this.view.fit(stretchOf(this.highlights.selected), 1.6);
  }

  fitGpuWork() {
    if (!byId("fit-gpu").hidden) this.view.fit(this.layout.gpuWork, 1.06);
  }

  fitEverything() {
    this.view.fit(this.view.whole);
  }
}
