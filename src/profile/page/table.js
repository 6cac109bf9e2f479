// @ts-check
// One table, which sorts, filters and hides columns.
"use strict";

const FIRST_ROWS = 20;
const MORE_ROWS = 250;
/** A longer name may be cut off at the edge of its column, so it can be opened. */
const LONGEST_PLAIN_NAME = 44;

/**
 * What a table can ask about the names in it.
 * @typedef {object} Names
 * @property {Shortener} shorten
 * @property {(name: string) => boolean} inTimeline
 * @property {(name: string) => void} locate
 */

/** @param {Column} column */
function holdsWords(column) {
  return column.kind === "name" || column.kind === "text";
}

/**
 * The column by which the rows already run from largest to smallest, so that a click on it turns them round.
 * @param {TableData} data
 * @returns {{column: number, descending: boolean} | null}
 */
function orderOf({ columns, rows }) {
  const column = columns.findIndex(({ id }) => id === "total_ns");
  const falls = rows.every((row, at) => at === 0 || Number(row[column]) <= Number(rows[at - 1][column]));
  return column >= 0 && falls ? { column, descending: true } : null;
}

class Table {
  /**
   * @param {TableData} data
   * @param {Names} names
   * @param {HTMLElement} panel
   */
  constructor(data, names, panel) {
    this.data = data;
    this.names = names;
    /** Every row, in the chosen order. */
    this.sorted = data.rows;
    this.order = orderOf(data);
    this.limit = FIRST_ROWS;
    this.visible = data.columns.map((column) => !column.hidden);
    /** @type {Map<Cell[], string>} */
    this.searchable = new Map();

    this.filter = element("input", {
      type: "search",
      placeholder: say("page_filter_rows"),
      "aria-label": say("page_filter_table", { title: data.title }),
      autocomplete: "off",
      spellcheck: "false",
    });
    this.filter.addEventListener("input", () => {
      this.limit = FIRST_ROWS;
      this.render();
    });
    this.headings = data.columns.map((column, index) => this.heading(column, index));
    this.body = element("tbody");
    this.status = element("p", { class: "quiet", role: "status" });
    this.more = button({ class: "more" }, () => this.showMore());
    const label = say("page_table_label", { title: data.title });
    this.scroller = element(
      "div",
      { class: "table-scroller", tabindex: "0", role: "group", "aria-label": label },
      element(
        "table",
        { "aria-label": data.title },
        element("thead", {}, element("tr", {}, ...this.headings)),
        this.body,
      ),
    );

    const search = element("div", { class: "search" }, icon("search"), this.filter);
    panel.append(element("div", { class: "toolbar" }, search, this.status, this.columnMenu()));
    if (data.total_rows > data.rows.length) panel.append(this.cutNotice());
    panel.append(this.scroller, this.more);
    this.render();
  }

  cutNotice() {
    const { rows, total_rows: total } = this.data;
    const text = say("page_table_cut", { rows: rows.length, total });
    return element("p", { class: "notice", role: "note" }, ...withCode(text));
  }

  /**
   * @param {Column} column
   * @param {number} index
   */
  heading(column, index) {
    const sort = button({}, () => this.sortBy(index), column.heading, icon("arrow"));
    return element("th", { scope: "col", class: `is-${column.kind}` }, sort);
  }

  columnMenu() {
    const choices = this.data.columns.map((column, index) => {
      const box = element("input", { type: "checkbox" });
      box.checked = this.visible[index];
      box.addEventListener("change", () => {
        this.visible[index] = box.checked;
        this.searchable.clear();
        this.render();
      });
      return element("label", {}, box, column.heading);
    });
    const label = say("page_columns_to_show");
    const menu = element(
      "details",
      { class: "menu" },
      element("summary", {}, say("page_columns")),
      element("div", { class: "popover choices", role: "group", "aria-label": label }, ...choices),
    );
    closeWhenLeft(menu);
    return menu;
  }

  /**
   * @param {Cell} cell
   * @param {Column} column
   * @returns {Cell}
   */
  sortKey(cell, column) {
    if (typeof cell !== "string") return cell;
    if (column.kind === "name") return this.names.shorten(cell);
    if (column.kind !== "shape" || !/^\d+(x\d+)*$/.test(cell)) return cell;
    return cell.split("x").reduce((product, side) => product * Number(side), 1);
  }

  /** @param {number} index */
  sortBy(index) {
    const column = this.data.columns[index];
    const descending = this.order?.column === index ? !this.order.descending : !holdsWords(column);
    this.order = { column: index, descending };
    const collator = new Intl.Collator("en", { numeric: true });
    // In either direction, numbers come first, then words, then empty cells.
    /** @type {(key: Cell) => number} */
    const rank = (key) => (typeof key === "number" ? 0 : key === null ? 2 : 1);
    /** @type {(a: Cell, b: Cell) => number} */
    const compare = (a, b) => (typeof a === "string" ? collator.compare(a, String(b)) : Number(a) - Number(b));
    this.sorted = this.data.rows
      .map((row) => ({ row, key: this.sortKey(row[index], column) }))
      .sort((a, b) => rank(a.key) - rank(b.key) || (descending ? -1 : 1) * compare(a.key, b.key))
      .map(({ row }) => row);
    this.render();
  }

  /**
   * The filter looks at names and other words, never at measurements: "32" should find a block, not 1.32 ms.
   * @param {Cell[]} row
   */
  wordsOf(row) {
    let words = this.searchable.get(row);
    if (words === undefined) {
      const cells = row.filter((cell, at) => this.visible[at] || this.data.columns[at].kind === "name");
      const texts = cells.flatMap((cell) => (typeof cell === "string" ? [cell, this.names.shorten(cell)] : []));
      words = texts.join("\n").toLowerCase();
      this.searchable.set(row, words);
    }
    return words;
  }

  showMore() {
    this.limit += MORE_ROWS;
    this.render();
    if (this.more.hidden) this.scroller.focus({ preventScroll: true });
  }

  render() {
    const query = this.filter.value.trim();
    const matches = matcherOf(query);
    const rows = query ? this.sorted.filter((row) => matches(this.wordsOf(row))) : this.sorted;
    this.headings.forEach((heading, index) => {
      heading.hidden = !this.visible[index];
      if (this.order?.column !== index) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", this.order.descending ? "descending" : "ascending");
    });
    this.scroller.classList.toggle("long", this.limit > FIRST_ROWS);
    this.body.replaceChildren(...rows.slice(0, this.limit).map((row) => this.row(row)));
    if (rows.length === 0 || !this.visible.includes(true)) {
      const why = rows.length ? say("page_no_column") : say("page_no_row");
      const cell = element("td", { class: "empty quiet", colspan: String(this.visible.length) }, why);
      this.body.replaceChildren(element("tr", {}, cell));
    }
    const counts = { matching: rows.length, count: this.sorted.length };
    this.status.textContent = say(query ? "page_rows_matching" : "page_rows", counts);
    const rest = rows.length - this.limit;
    this.more.hidden = rest <= 0;
    this.more.textContent = say("page_show_more", { count: Math.min(rest, MORE_ROWS) });
  }

  /** @param {Cell[]} row */
  row(row) {
    const line = element("tr");
    this.data.columns.forEach((column, index) => {
      if (!this.visible[index]) return;
      const cell = row[index];
      line.append(column.kind === "name" && typeof cell === "string" ? this.nameCell(cell) : this.cell(cell, column));
    });
    return line;
  }

  /**
   * @param {Cell} cell
   * @param {Column} column
   */
  cell(cell, { kind }) {
    const made = element("td", { class: `is-${kind}` }, formatCell(cell, kind));
    if (cell === null) made.classList.add("quiet");
    if (typeof cell !== "number") return made;
    if (kind === "percent") made.append(meter(cell / 100, this.data.id));
    if (kind === "change") made.classList.add(describeChange(cell).tone);
    if (kind === "time") made.title = `${formatNumber(cell)} ns`;
    if (kind === "bytes") made.title = say("page_bytes", { count: cell });
    return made;
  }

  /** @param {string} name */
  nameCell(name) {
    const short = abridged(this.names.shorten(name), 160);
    const plain = short === name && name.length <= LONGEST_PLAIN_NAME;
    const label = plain ? element("span", { class: "name" }, name) : this.nameToggle(name, short);
    const line = element("div", { class: "name-line" }, label);
    if (this.names.inTimeline(name)) {
      const title = say("page_locate");
      const attributes = { class: "locate", title, "aria-label": title };
      line.append(button(attributes, () => this.names.locate(name), icon("locate")));
    }
    return element("th", { scope: "row", class: "is-name" }, line);
  }

  /**
   * A short name that opens the whole one in a row of its own, since a template may run to thousands of characters.
   * @param {string} name
   * @param {string} short
   */
  nameToggle(name, short) {
    const whole = element("code", { class: "whole-name" }, name);
    const extra = element("tr", { class: "extra" }, element("td", { colspan: String(this.visible.length) }, whole));
    const flip = () => {
      if (extra.isConnected) extra.remove();
      else toggle.closest("tr")?.after(extra);
      toggle.setAttribute("aria-expanded", String(extra.isConnected));
    };
    const attributes = { class: "name", title: say("page_toggle_name"), "aria-expanded": "false" };
    const toggle = button(attributes, flip, element("span", {}, short), icon("right"));
    return toggle;
  }
}
