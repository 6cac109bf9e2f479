// @ts-check
// Says what an event is: in the tooltip, in the panel under the timeline, and to a screen reader.
"use strict";

const MOST_LINKS_LISTED = 6;

class Inspector {
  /**
   * @param {TimelineData} data
   * @param {string[]} labels The short form of each name.
   * @param {(mark: Mark) => void} follow
   */
  constructor(data, labels, follow) {
    this.data = data;
    this.labels = labels;
    this.follow = follow;
  }

  /** @param {Mark} mark */
  title({ lane, index }) {
    return abridged(this.labels[lane.name[index]], 120);
  }

  /**
   * @param {Mark} mark
   * @returns {[string, string][]}
   */
  facts({ lane, index }) {
    const duration = lane.duration[index];
    const start = formatInstant(lane.start[index], Math.max(duration / 10, 1));
    if (lane.count && lane.busy) {
      return [
        [say("page_busy"), say("page_busy_share", { percent: lane.busy[index] || "<1", time: formatTime(duration) })],
        [say("page_start"), start],
        [say("page_events_in_bin"), formatCount(lane.count[index])],
      ];
    }
    /** @type {[string, string][]} */
    const facts = [
      [say("page_duration"), formatTime(duration)],
      [say("page_start"), start],
    ];
    const detail = this.data.details[lane.detail?.[index] ?? -1];
    if (detail) facts.push([say("page_size"), detail]);
    return facts;
  }

  /** @param {Mark} mark */
  heading(mark) {
    const kind = kindOf(mark);
    const what = this.data.aggregated ? say("page_longest_in_bin") : say(kind.label);
    return [
      element("p", { class: "quiet origin" }, swatch(kind.id), `${what} · ${mark.lane.label} · ${mark.lane.group}`),
      element("p", { class: "event-name" }, this.title(mark)),
    ];
  }

  /** @param {[string, string][]} facts */
  factList(facts) {
    const items = facts.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
    return element("dl", { class: "event-facts" }, ...items);
  }

  /**
   * @param {Mark} mark
   * @param {number} x The pointer, in the browser's window.
   * @param {number} y
   */
  showTooltip(mark, x, y) {
    const tip = byId("tooltip");
    tip.replaceChildren(...this.heading(mark), this.factList(this.facts(mark)));
    tip.hidden = false;
    const { clientWidth, clientHeight } = document.documentElement;
    const left = clamp(x + 14, 8, clientWidth - tip.offsetWidth - 8);
    const top = y + 18 + tip.offsetHeight < clientHeight ? y + 18 : y - 12 - tip.offsetHeight;
    tip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
  }

  hideTooltip() {
    byId("tooltip").hidden = true;
  }

  /**
   * @param {Mark} mark
   * @param {Mark[]} linked
   */
  links(mark, linked) {
    const heading = kindOf(mark).onGpu ? say("page_launched_by") : say("page_launched");
    const buttons = linked.slice(0, MOST_LINKS_LISTED).map((other) => {
      const title = element("span", {}, this.title(other));
      return button({}, () => this.follow(other), swatch(kindOf(other).id), title, icon("right"));
    });
    const rest = linked.length - buttons.length;
    return element(
      "div",
      { class: "links", role: "group", "aria-label": heading },
      element("p", { class: "quiet" }, heading),
      ...buttons,
      rest > 0 ? element("p", { class: "quiet" }, say("page_and_more", { count: rest })) : null,
    );
  }

  /**
   * @param {Mark | null} mark
   * @param {Mark[]} linked
   */
  show(mark, linked) {
    const panel = byId("details");
    if (!mark) {
      const hint = this.data.aggregated
        ? say("page_click_bar")
        : say("page_click_event");
      panel.replaceChildren(element("p", { class: "quiet hint" }, hint));
      byId("spoken").textContent = "";
      return;
    }

    const facts = this.facts(mark);
    if (linked.length && kindOf(mark).onGpu) {
      const delay = stretchOf(mark).from - stretchOf(linked[0]).from;
      if (delay >= 0) facts.push([say("page_launch_delay"), formatTime(delay)]);
    }
    const about = element("div", {}, ...this.heading(mark), this.factList(facts));
    const name = this.data.names[mark.lane.name[mark.index]];
    if (name !== this.title(mark)) {
      const whole = element("code", { class: "whole-name" }, name);
      about.append(element("details", {}, element("summary", { class: "quiet" }, say("page_whole_name")), whole));
    }
    panel.replaceChildren(about, ...(linked.length ? [this.links(mark, linked)] : []));

    const spoken = [this.title(mark), say(kindOf(mark).label), mark.lane.label, mark.lane.group];
    spoken.push(...facts.map((fact) => fact.join(" ")));
    if (linked.length) spoken.push(say(kindOf(mark).onGpu ? "page_enter_to_call" : "page_enter_to_work"));
    byId("spoken").textContent = `${spoken.join(". ")}.`;
  }
}
