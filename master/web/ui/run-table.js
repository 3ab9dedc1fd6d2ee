// The table of a board's runs, and its dialogs.
import { get, query } from "./api.js";
import { attempt, dialog, formDialog } from "./dialogs.js";
import { draw, h, svg } from "./dom.js";
import { ago, counted, exact, nonFiniteText, scalar } from "./format.js";
import { pager, table } from "./table.js";
import { button, facts, nonFiniteBadge, notice } from "./widgets.js";

/** @typedef {import("./types.js").Run} Run */
/** @typedef {import("./types.js").RunColumn} RunColumn */
/** @typedef {import("./router.js").View} View */

/** A dialog lists at most this many names, and its search finds the others. */
const MAX_LISTED = 200;

/** @param {string} colour */
export const swatch = (colour) => svg("svg", { class: "swatch", viewBox: "0 0 2 2", "aria-hidden": "true" }, svg("circle", { cx: 1, cy: 1, r: 1, fill: colour }));

/**
 * Returns the column as the view's `value` shows it.
 * @param {RunColumn} column
 * @param {string} value
 * @returns {RunColumn}
 */
const shownAs = (column, value) => (value && column.statistic === "last" ? { ...column, key: `${value}(${column.name})`, statistic: value } : column);

/** @param {View} view @param {RunColumn[]} columns */
export const shownColumns = (view, columns) => [...new Map(columns.map((column) => shownAs(column, view.get("value"))).map((column) => [column.key, column])).values()];

/** @template T @param {Record<string, T>} map @param {string} name A name may be that of a method of every object. */
const own = (map, name) => (Object.hasOwn(map, name) ? map[name] : undefined);

/** @param {Run} run @param {RunColumn} column */
function metricCell(run, { name, statistic = "last", higherIsBetter }) {
  const metric = own(run.metrics, name);
  const field = statistic.replace("best", higherIsBetter ? "max" : "min").replace("_step", "Step");
  const [value, step] = [metric?.[field], metric?.[`${field}Step`]];
  if (value == null) return "";
  const text = h("span", { class: typeof value === "string" && "problem", title: step == null ? null : `${value} at step ${step}` }, scalar(value));
  return [text, step != null && field !== "last" && h("span", { class: "short quiet small" }, `at ${step.toLocaleString("en")}`)];
}

/**
 * @param {RunColumn} column
 * @param {Run[]} runs
 * @returns {import("./table.js").Column<Run>}
 */
function valueColumn(column, runs) {
  const { key, name, kind, statistic = "", higherIsBetter } = column;
  if (kind === "metric") return { title: key, sort: key, style: "number", highestFirst: higherIsBetter && !statistic.endsWith("_step"), cell: (run) => metricCell(run, column) };
  const style = runs.some((run) => typeof own(run.hparams, name) === "number") ? "number" : "";
  return { title: key, sort: key, style, cell: (run) => h("span", { class: "short", title: exact(own(run.hparams, name)) }, exact(own(run.hparams, name))) };
}

/**
 * Makes a search box, and calls `find` with its text now and after each change.
 * @param {string} label
 * @param {(text: string) => unknown} find
 */
function liveSearch(label, find) {
  find("");
  return h("input", { type: "search", "aria-label": label, placeholder: label, oninput: (event) => find(event.target.value.trim().toLowerCase()) });
}

/**
 * Shows all of one run, with exact values.
 * @param {View} view
 * @param {string} name
 */
async function showRun(view, name) {
  /** @type {{runs: Run[]}} */
  const { runs: [run] } = await get(`/tensorboards/${view.id}/runs${query({ run: name })}`);
  const found = h("div", { class: "stack" });
  /** @param {string} title @param {string} field @returns {import("./table.js").Column<string>} */
  const column = (title, field) => ({
    title,
    style: "number",
    cell: (tag) => run.metrics[tag][field] !== null && [exact(run.metrics[tag][field]), h("span", { class: "short quiet small" }, `at step ${run.metrics[tag][`${field}Step`]}`)],
  });
  /** @type {import("./table.js").Column<string>[]} */
  const columns = [{ title: "Tag", main: true, style: "wide", cell: (tag) => tag }, column("Last", "last"), column("Least", "min"), column("Greatest", "max")];
  const search = liveSearch("Find a tag or a hyperparameter", (text) => {
    const [tags, hparams] = [run.metrics, run.hparams].map((map) => Object.keys(map).filter((key) => key.toLowerCase().includes(text)));
    draw(
      found,
      tags.length > 0 && table({ label: "Metrics", rows: tags.slice(0, MAX_LISTED), key: (tag) => tag, columns }),
      tags.length > MAX_LISTED && h("p", { class: "quiet small" }, `And ${counted(tags.length - MAX_LISTED, "tag")} more, which the search finds.`),
      facts(Object.fromEntries(hparams.map((key) => [key, exact(run.hparams[key]) || '""']))),
    );
  });
  const element = dialog(name, run.nonFinite && notice(`The metric ${nonFiniteText(run.nonFinite)}.`, true), search, found, button("Close", () => element.close()));
  element.classList.add("roomy");
}

/** @param {View} view @param {RunColumn[]} current */
export function chooseColumns(view, current) {
  const chosen = new Set(current.map(({ key }) => key));
  const list = h("div", { class: "choices", role: "group", "aria-label": "Columns" });
  let latest = "";
  /** @param {RunColumn} column */
  const item = ({ key, kind }) =>
    h(
      "label",
      { class: "check", "data-key": key },
      h("input", { type: "checkbox", checked: chosen.has(key), onchange: (event) => chosen[event.target.checked ? "add" : "delete"](key) }),
      h("span", { class: "text" }, key),
      h("span", { class: "quiet small" }, kind === "hparam" ? "hyperparameter" : "metric"),
    );
  /** @param {string} text */
  async function find(text) {
    latest = text;
    /** @type {{columns: RunColumn[], pagination: import("./types.js").Pagination}} */
    const { columns, pagination } = await get(`/tensorboards/${view.id}/columns${query({ search: text, limit: MAX_LISTED })}`);
    const listed = new Map([...(text ? [] : current), ...columns].map((column) => [column.key, column]));
    const rest = pagination.total - columns.length;
    if (text === latest) draw(list, [...listed.values()].map(item), rest > 0 && h("p", { class: "quiet small" }, `And ${rest.toLocaleString("en")} more, which the search finds.`));
  }
  const fields = [liveSearch("Find a column", (text) => attempt(() => find(text))), list, h("p", { class: "quiet small" }, "With none ticked, the table has its usual columns.")];
  formDialog("Choose columns", fields, "Show", async () => view.set({ column: [...chosen], page: view.get("page") }));
}

/**
 * @param {View} view
 * @param {import("./types.js").RunTable} answer
 * @param {import("./run-selection.js").Selection} selection
 * @param {((name: string) => string) | null} colourOf It is null while the charts show groups.
 */
export function runTable(view, { runs, columns, pagination }, selection, colourOf) {
  /** @param {Run} run */
  const nameCell = (run) => [
    h("div", { class: "run" }, colourOf && swatch(selection.has(run) ? colourOf(run.name) : "none"), button(run.name, () => attempt(() => showRun(view, run.name)), { title: run.name })),
    nonFiniteBadge(run.nonFinite),
    run.flags.includes("superseded") && h("span", { class: "badge", title: "A resume replaced some of its points." }, "Resumed"),
  ];
  /** @type {import("./table.js").Column<Run>[]} */
  const all = [
    { title: "Run", sort: "run", cell: nameCell },
    ...shownColumns(view, columns).filter(({ kind }) => kind !== "run").map((column) => valueColumn(column, runs)),
    { title: "Step", sort: "last_step", style: "number", cell: ({ lastStep }) => lastStep?.toLocaleString("en") },
    { title: "Wrote", sort: "last_write", highestFirst: true, cell: ({ lastWrite }) => ago(lastWrite) },
  ];
  const ticks = { name: (/** @type {Run} */ run) => run.name, has: selection.has, set: selection.set };
  return table({ label: "Runs", rows: runs, key: ({ name }) => name, columns: all, ticks, sortedBy: view, footer: pager(view, pagination) });
}
