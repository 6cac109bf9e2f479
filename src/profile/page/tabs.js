// @ts-check
// A tab for each table. A table is built when it is first opened.
"use strict";

/** @type {Record<string, string>} */
const TABLE_MEANINGS = {
  kernels: "page_table_kernels",
  launches: "page_table_launches",
  api: "page_table_api",
  copies: "page_table_copies",
  nvtx: "page_table_nvtx",
  metrics: "page_table_metrics",
};

/**
 * @param {TableData[]} tables
 * @param {Names} names
 */
function showTables(tables, names) {
  byId("tables").hidden = byId("to-tables").hidden = tables.length === 0;
  if (tables.length === 0) return;

  const panels = tables.map(({ id }) =>
    element("div", { id: `panel-${id}`, role: "tabpanel", "aria-labelledby": `tab-${id}` }),
  );
  const tabs = tables.map(({ id, title, total_rows: rows }, index) => {
    const attributes = { id: `tab-${id}`, role: "tab", "aria-controls": `panel-${id}` };
    return button(attributes, () => open(index), title, " ", element("span", { class: "tally" }, formatCount(rows)));
  });

  /** @param {number} chosen */
  function open(chosen) {
    tabs.forEach((tab, index) => {
      tab.setAttribute("aria-selected", String(index === chosen));
      tab.tabIndex = index === chosen ? 0 : -1;
      panels[index].hidden = index !== chosen;
    });
    if (panels[chosen].hasChildNodes()) return;
    panels[chosen].append(element("p", { class: "meaning quiet" }, say(TABLE_MEANINGS[tables[chosen].id])));
    new Table(tables[chosen], names, panels[chosen]);
  }

  byId("tabs").addEventListener("keydown", (event) => {
    const at = tabs.findIndex((tab) => tab === event.target);
    const target = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (target === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const index = (target + tabs.length) % tabs.length;
    open(index);
    tabs[index].focus();
  });
  byId("tabs").append(...tabs);
  byId("tables").append(...panels);
  open(0);
}
