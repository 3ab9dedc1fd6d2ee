// A board's runs: the table, and the charts beside it. The whole view is in the address.
import { get, getPatiently, poll, query, sleep } from "./api.js";
import { attendance } from "./attendance.js";
import { openInNewTabs, share } from "./board-actions.js";
import { attempt } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { counted, sentence } from "./format.js";
import { chartsPanel, palette } from "./run-charts.js";
import { patternFor, selectionOf } from "./run-selection.js";
import { chooseColumns, runTable, shownColumns } from "./run-table.js";
import { SETTINGS, withPrefix } from "./site.js";
import { pageOf } from "./table.js";
import { button, empty, notice, options } from "./widgets.js";

/** @typedef {import("./router.js").View} View */
/** @typedef {import("./types.js").RunTable} RunTable */
/** @typedef {import("./run-selection.js").Selection} Selection */

const REFRESH_MS = 2000;
const RETRY_REFUSED_MS = 10000;
/** The way to a board's own host escapes its address a second time, and nginx refuses one of over 8 KB. */
const MAX_PATTERN_LENGTH = 4000;
/** @type {[string, string][]} */
const VALUES = [["", "Last values"], ["best", "Best values"], ["min", "Least values"], ["max", "Greatest values"]];

/** @param {View} view @param {Selection} selection */
async function openInTensorBoard(view, selection) {
  const { where, skip } = selection.fields;
  /** @returns {Promise<string[]>} */
  const matching = async () => (await get(`/tensorboards/${view.id}/runs${query({ where, skip, column: "run" })}`)).runs.map((/** @type {{name: string}} */ run) => run.name);
  const names = selection.names ?? (where || skip?.length ? await matching() : []);
  if (!names.length && (selection.isEmpty || where || skip?.length)) throw new Error("no run is ticked");
  const fields = query({ runFilter: names.length > 0 && `^${patternFor(names)}$` });
  if (fields.length > MAX_PATTERN_LENGTH) throw new Error(`the names of these ${names.length} runs do not fit in TensorBoard's address; tick fewer`);
  openInNewTabs([{ name: "TensorBoard", url: `${location.origin}${withPrefix(`/proxy/${view.id}/`)}${fields}#timeseries` }]);
}

/** @param {View} view */
function filterBox(view) {
  const input = h("input", { type: "search", name: "where", "aria-label": "Filter", "aria-describedby": "filter-problem", placeholder: "Filter, such as lr < 0.01 and loss < 1", spellcheck: "false", autocomplete: "off", value: view.get("where") });
  // A filter that is half typed is no mistake yet, so it counts only on Enter, or once it is cleared or left.
  input.onchange = () => view.set({ where: input.value.trim() });
  input.oninput = () => input.value === "" && view.set({ where: "" });
  return input;
}

/** @param {View} view */
export function runsView(view) {
  const base = `/tensorboards/${view.id}`;
  const title = h("h1", { tabindex: -1 }, "Runs");
  const crumb = h("a", { class: "crumb", href: `/ui/boards/${view.id}`, hidden: Boolean(SETTINGS.guestsBoard) }, "Board");
  const [actions, summary, remark, paused] = [h("div", { class: "row" }), h("div", { class: "row small" }), h("div", { class: "stack" }), h("div")];
  const list = h("div", {}, h("p", { class: "quiet" }, "Loading… A board that slept wakes first, and large logs take a while to index."));
  const problem = h("p", { id: "filter-problem", class: "problem small", role: "alert" });
  const where = filterBox(view);
  const colourOf = palette();
  const charts = chartsPanel(view, colourOf);
  const attended = attendance(view, paused);
  /** @type {RunTable | undefined} */
  let latest;
  /** @type {import("./types.js").Board | undefined} */
  let board;
  let [asked, drawnRange, polling] = ["", "", new AbortController()];

  /** @param {string} name */
  function showName(name) {
    view.title = title.textContent = `Runs of ${name}`;
    crumb.textContent = name;
  }

  /** @param {{tensorboard: import("./types.js").Board}} answer */
  function showBoard({ tensorboard }) {
    if (view.signal.aborted) return;
    board = tensorboard;
    showName(board.name);
    if (latest) showTable(latest, selectionOf(view, latest.runs));
  }

  /** @param {{target: HTMLSelectElement}} event A table that is sorted by a metric stays sorted by what it shows. */
  function chooseValue({ target: { value } }) {
    const sorted = latest?.sort;
    view.set({ value, ...(sorted?.kind === "metric" && { sort: value ? `${value}(${sorted.name})` : (latest?.columns.find(({ name, statistic }) => name === sorted.name && statistic === "last")?.key ?? sorted.name) }) });
  }

  const order = () => ({ where: view.get("where"), sort: view.get("sort"), order: view.get("order") || "asc" });

  /** @param {RunTable} answer @param {Selection} selection */
  function showTable(answer, selection) {
    const { total } = answer.pagination;
    const column = view.get("column") && shownColumns(view, answer.columns).map(({ key }) => key);
    /** @param {string} label @param {string} path */
    const download = (label, path) => h("a", { class: "button", href: `/api/v1${base}${path}`, download: true }, label);
    draw(
      actions,
      download("Table as CSV", `/runs${query({ ...order(), column, format: "csv" })}`),
      !selection.isEmpty && download("Points as CSV", `/scalars${query(selection.fields)}`),
      board && board.role !== "viewer" && button("Share", () => board && share([board], `runs${location.search}`)),
      button("Open in TensorBoard", () => attempt(() => openInTensorBoard(view, selection)), { class: "primary" }),
    );
    const tick = (/** @type {string} */ ticks) => view.set({ ticks, run: "", skip: "", page: view.get("page") });
    const ticked = selection.names?.length ?? Math.max(0, total - (selection.fields.skip?.length ?? 0));
    draw(summary, h("span", { class: "quiet" }, `${counted(total, "run")}, ${ticked.toLocaleString("en")} ticked`), button("Tick all", () => tick("all")), button("Untick all", () => tick("none")));
    const none = () => (view.get("where") ? empty("No run matches", "Change the filter.") : empty("No runs yet", "They will show here by themselves when data arrives."));
    draw(list, total ? runTable(view, answer, selection, view.get("group") ? null : colourOf) : none());
  }

  /** @param {boolean} isNew */
  function show(isNew) {
    if (!latest) return;
    const selection = selectionOf(view, latest.runs);
    // A zoom changes the address too, and should not wait for the table to be drawn again.
    const range = `${view.get("from")} ${view.get("to")}`;
    if (isNew || range === drawnRange) showTable(latest, selection);
    drawnRange = range;
    charts.update(selection, latest.changeTime);
  }

  /** @param {import("./api.js").ApiError | null} error */
  function showProblem(error) {
    const isFilters = error?.field === "where";
    problem.textContent = isFilters ? `${sentence(error.message)}.` : "";
    where.setAttribute("aria-invalid", String(isFilters));
    const stale = "A source cannot be read at present, so these runs may be incomplete or out of date.";
    draw(
      remark,
      error && !isFilters ? notice(`${error.message}.`, true) : latest?.isStale && notice(stale, true),
      error?.status === 400 && !isFilters && h("a", { href: `/ui/boards/${view.id}/runs` }, "Start again from the usual view"),
    );
    if (error && !latest) draw(list);
  }

  view.withQuery(() => {
    const fields = query({ ...order(), column: view.getAll("column"), brief: true, ...pageOf(view) });
    if (fields === asked) return show(false);
    asked = fields;
    polling.abort();
    polling = new AbortController();
    /** @param {AbortSignal} signal */
    const load = (signal) => attended(signal).then(() => getPatiently(`${base}/runs${fields}`, signal));
    /** @param {RunTable} answer */
    const take = (answer) => {
      latest = answer;
      showProblem(null);
      show(true);
    };
    const { signal } = polling;
    /** @param {import("./api.js").ApiError} error A refusal may pass too, as when a filter names a tag that is yet to be logged. */
    function fail(error) {
      showProblem(error);
      if (error.status < 500) void sleep(RETRY_REFUSED_MS, signal).then(() => poll(load, REFRESH_MS, signal, take, fail));
    }
    poll(load, REFRESH_MS, signal, take, fail);
  });
  view.signal.addEventListener("abort", () => polling.abort());
  view.title = "Runs";
  if (SETTINGS.guestsBoard) showName(SETTINGS.guestsBoard);
  else get(base).then(showBoard, () => {});

  const values = h("select", { "aria-label": "Values in the table", onchange: chooseValue }, options(VALUES, view.get("value")));
  const tools = h("div", { class: "row filters" }, where, values, button("Columns", () => chooseColumns(view, latest?.columns ?? [])));
  return [crumb, h("div", { class: "head" }, title, actions), remark, paused, h("div", { class: "runs" }, h("div", { class: "stack" }, tools, problem, summary, list), charts.element)];
}
