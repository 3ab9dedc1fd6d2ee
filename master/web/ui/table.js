import { h } from "./dom.js";
import { button } from "./widgets.js";

/** @typedef {import("./dom.js").Content} Content */
/** @typedef {import("./router.js").View} View */
/**
 * `sort` is the value of the view's `sort` that the column's heading sets. The first click puts the highest first if
 * `highestFirst` is set. A `main` column needs no label on a phone.
 * @template T
 * @typedef {{title: string, cell: (row: T) => Content, style?: string, main?: boolean, sort?: string, highestFirst?: boolean}} Column
 */

export const PAGE_SIZE = 50;

/** @param {Event} event Enter on a tick skips the rows between the tick and the tray's actions. */
function toTray(event) {
  event.preventDefault();
  /** @type {HTMLElement | null} */ (document.querySelector(".tray button"))?.focus();
}

/**
 * Returns the API's `offset` and `limit` for the view's page.
 * @param {View} view
 */
export const pageOf = (view) => ({ offset: (Math.max(1, parseInt(view.get("page")) || 1) - 1) * PAGE_SIZE, limit: PAGE_SIZE });

/** @param {View} view @param {import("./types.js").Pagination} pagination */
export function pager(view, { startIndex, endIndex, total }) {
  const last = Math.ceil(total / PAGE_SIZE);
  if (startIndex === endIndex && total > 0) queueMicrotask(() => view.set({ page: last }, true));
  const page = Math.floor(startIndex / PAGE_SIZE) + 1;
  // The button is not `disabled`, because that would take the focus away on the last page.
  const step = (/** @type {string} */ label, /** @type {number} */ to) =>
    button(label, () => to >= 1 && to <= last && (view.set({ page: to }), scrollTo(0, 0)), { "aria-disabled": String(to < 1 || to > last) });
  const [first, end, all] = [startIndex + 1, endIndex, total].map((number) => number.toLocaleString("en"));
  return (
    last > 1 &&
    h("nav", { class: "row pager", "aria-label": "Pages" }, `${first}–${end} of ${all}`, step("Previous", page - 1), step("Next", page + 1))
  );
}

/**
 * @template T
 * @param {Column<T>} column
 * @param {string | undefined} usualSort
 * @param {View} [view]
 */
function columnHeading({ title, style, sort, highestFirst }, usualSort, view) {
  if (!view || !sort) return h("th", { class: style }, h("span", { class: style === "actions" && "unseen" }, title));
  const sorted = (view.get("sort") || usualSort) === sort;
  const descending = view.get("order") === "desc";
  return h(
    "th",
    { class: style, "aria-sort": sorted && (descending ? "descending" : "ascending"), "data-key": sort },
    button(title, () => view.set({ sort, order: (sorted ? !descending : highestFirst) ? "desc" : "" })),
  );
}

/**
 * @template T
 * @param {object} table
 * @param {string} table.label
 * @param {T[]} table.rows
 * @param {(row: T) => string | number} table.key
 * @param {Column<T>[]} table.columns
 * @param {{name: (row: T) => string, has: (row: T) => boolean, set: (rows: T[], ticked: boolean) => void}} [table.ticks]
 * @param {View} [table.sortedBy] Such a table stays a table on a phone, as its headings are needed.
 * @param {Content} [table.footer]
 */
export function table({ label, rows, key, columns, ticks, sortedBy, footer }) {
  /** @param {"th" | "td"} tag @param {T[]} some @param {string} name */
  const tick = (tag, some, name) =>
    ticks &&
    h(
      tag,
      { class: "tick" },
      h("input", {
        type: "checkbox",
        "aria-label": `Select ${name}`,
        checked: some.every(ticks.has),
        indeterminate: some.some(ticks.has) && !some.every(ticks.has),
        onchange: (event) => ticks.set(some, event.target.checked),
        onkeydown: (event) => event.key === "Enter" && toTray(event),
      }),
    );
  /** @param {T} row */
  const line = (row) =>
    h(
      "tr",
      { "data-key": key(row) },
      tick("td", [row], ticks?.name(row) ?? ""),
      columns.map(({ title, cell, style, main }) => h("td", { class: style, "data-label": !main && style !== "actions" && title }, cell(row))),
    );
  const head = h("tr", {}, tick("th", rows, "all on this page"), columns.map((column) => columnHeading(column, columns[0].sort, sortedBy)));
  return h(
    "div",
    { class: "sheet", "data-key": label },
    h("div", { class: "scroll" }, h("table", { class: !sortedBy && "cards", "aria-label": label }, h("thead", {}, head), h("tbody", {}, rows.map(line)))),
    footer,
  );
}
