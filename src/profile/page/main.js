// @ts-check
// Starts the page. The other files only declare things, so their order does not matter as long as this one is last.
"use strict";

function main() {
  /** @type {Profile} */
  const profile = JSON.parse(byId("data").textContent ?? "");
  Object.assign(MESSAGES, profile.messages);
  const shorten = shortenerOf(profile);
  /** @type {Timeline | null} */
  let timeline = null;
  /** @type {Finder | null} */
  let finder = null;

  startTheme(() => timeline?.themeChanged());
  document.querySelectorAll("[data-icon]").forEach((at) => at.prepend(icon(at.getAttribute("data-icon") ?? "")));
  showHeading(profile);
  showOverview(profile);
  showFindings(profile.findings);
  byId("page").hidden = false;

  if (profile.timeline?.lanes.some((lane) => lane.start.length > 0)) {
    timeline = new Timeline(profile.timeline, shorten);
    finder = new Finder(timeline);
    bindInput(timeline);
  }
  byId("timeline").hidden = byId("to-timeline").hidden = timeline === null;

  const filled = profile.tables.filter((table) => table.rows.length > 0);
  showTables(filled, {
    shorten,
    inTimeline: (name) => finder?.names.has(name) ?? false,
    locate: (name) => finder?.locate(name),
  });
}

main();
