// The parts that the views under People share.
import { get, poll } from "./api.js";
import { draw, h } from "./dom.js";
import { PAGE_SIZE, pageOf, pager } from "./table.js";
import { failure, heading, loading } from "./widgets.js";

/** @typedef {import("./dom.js").Content} Content */
/** @typedef {import("./router.js").View} View */

const REFRESH_MS = 10000;

/** @param {View} view @param {string} title @param {...Content} actions */
export function peopleHeading(view, title, ...actions) {
  view.title = title;
  const tabs = { workspaces: "Workspaces", quotas: "Quotas", ...(view.me.admin ? { users: "Users", audit: "Audit trail" } : {}) };
  const links = Object.entries(tabs).map(([path, label]) => h("a", { href: `/ui/${path}`, "aria-current": label === title && "page" }, label));
  return [heading(title, ...actions), h("nav", { class: "tabs", "aria-label": "People" }, links)];
}

/**
 * Makes an element that shows a route's answer, and polls to keep it fresh.
 * @param {View} view
 * @param {() => string} path
 * @param {(answer: any) => Content} render
 */
export function panel(view, path, render) {
  const element = h("div", {}, loading());
  let again = () => {};
  view.withQuery((signal) => {
    again = poll(() => get(path()), REFRESH_MS, signal, (answer) => draw(element, render(answer)), (error) => draw(element, failure(error)));
  });
  return { element, refresh: () => again() };
}

/**
 * Returns the view's page of the rows whose names contain the view's search text.
 * @template T
 * @param {View} view
 * @param {T[]} all
 * @param {(row: T) => string} nameOf
 */
export function searched(view, all, nameOf) {
  const found = all.filter((row) => nameOf(row).toLowerCase().includes(view.get("search").toLowerCase()));
  const startIndex = Math.min(pageOf(view).offset, found.length);
  const rows = found.slice(startIndex, startIndex + PAGE_SIZE);
  return { rows, footer: pager(view, { startIndex, endIndex: startIndex + rows.length, total: found.length }) };
}
