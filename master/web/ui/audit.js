import { query } from "./api.js";
import { h } from "./dom.js";
import { fullTime } from "./format.js";
import { panel, peopleHeading } from "./people.js";
import { PREFIX } from "./site.js";
import { pageOf, pager, table } from "./table.js";
import { empty, filter, searchBox } from "./widgets.js";

/** @typedef {import("./types.js").AuditEntry} AuditEntry */

/** @type {[string, string][]} */
const ACTIONS = [
  ["", "Any action"],
  ["log", "Logins and logouts"],
  ["board", "Boards"],
  ["share", "Share links"],
  ["token", "Tokens"],
  ["user", "Users"],
  ["workspace", "Workspaces"],
  ["member", "Members"],
  ["agent", "Agents"],
];

/** @type {import("./table.js").Column<AuditEntry>[]} */
const COLUMNS = [
  { title: "Action", main: true, cell: ({ action }) => h("b", {}, action) },
  { title: "Time", cell: ({ time }) => fullTime(time) },
  { title: "Who", cell: ({ actor, address }) => [h("span", { class: "short" }, actor), h("span", { class: "short quiet small" }, address)] },
  { title: "What", style: "wide", cell: ({ target, detail }) => [target, detail && h("span", { class: "clamp quiet small", title: detail }, detail)] },
];

/** @param {import("./router.js").View} view */
export function auditView(view) {
  const filters = () => ({ actor: view.get("actor"), action: view.get("action") });
  const download = h("a", { class: "button", title: "The newest 10,000 that match" }, "Download CSV");
  view.withQuery(() => (download.href = `${PREFIX}/api/v1/audit${query({ ...filters(), format: "csv", limit: 10000 })}`));
  /** @param {{entries: AuditEntry[], pagination: import("./types.js").Pagination}} answer */
  function render({ entries: rows, pagination }) {
    const footer = pager(view, pagination);
    return rows.length ? table({ label: "Audit trail", rows, key: ({ id }) => id, columns: COLUMNS, footer }) : empty("No entry matches", "Give a user's whole name, or change the action.");
  }
  return [
    ...peopleHeading(view, "Audit trail", view.me.admin && download),
    h("div", { class: "row filters" }, searchBox(view, "actor", "A user's name"), filter(view, "action", "Action", ACTIONS)),
    panel(view, () => `/audit${query({ ...filters(), ...pageOf(view) })}`, render).element,
  ];
}
