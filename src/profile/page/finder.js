// @ts-check
// Finds events in the timeline by name, and fades the others.
"use strict";

class Finder {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.input = /** @type {HTMLInputElement} */ (byId("find"));
    const { names, aggregated } = timeline.data;
    // A bin keeps only the name of its longest event, so a search would miss the rest.
    byId("find-box").hidden = aggregated;
    this.names = new Set(aggregated ? [] : names);
    /** @type {Mark[]} */
    this.matches = [];

    this.input.addEventListener("input", () => {
      const matches = matcherOf(this.input.value);
      const texts = names.map((name, index) => `${name}\n${timeline.labels[index]}`.toLowerCase());
      this.match(this.input.value.trim() ? texts.map(matches) : null);
    });
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.next(event.shiftKey ? -1 : 1);
    });
  }

  /** @param {boolean[] | null} matching For each name; null ends the search. */
  match(matching) {
    this.matches = matching ? this.timeline.layout.marksWhere((lane, index) => matching[lane.name[index]]) : [];
    byId("found").textContent = matching ? say("page_found", { count: this.matches.length }) : "";
    this.timeline.highlights.matching = matching;
    this.timeline.repaint();
  }

  /** @param {1 | -1} direction */
  next(direction) {
    const count = this.matches.length;
    if (count === 0) return;
    const current = this.matches.findIndex((mark) => sameMark(mark, this.timeline.highlights.selected));
    const at = current < 0 && direction < 0 ? count - 1 : (current + direction + count) % count;
    byId("found").textContent = say("page_match_position", { position: at + 1, count });
    this.timeline.reveal(this.matches[at]);
  }

  /**
   * Goes to the first event of exactly this name.
   * @param {string} name
   */
  locate(name) {
    const { data, labels } = this.timeline;
    this.input.value = labels[data.names.indexOf(name)];
    this.match(data.names.map((other) => other === name));
    this.timeline.select(null);
    this.next(1);
    this.input.focus({ preventScroll: true });
    byId("timeline").scrollIntoView();
  }
}
