import { call, get, poll, query } from "./api.js";
import { attendance } from "./attendance.js";
import { experimentBoardButton, experimentRunsButton } from "./board-actions.js";
import { comparison } from "./comparison.js";
import { draw, h, svg } from "./dom.js";
import { addTrial, deleteExperiment, deleteTrial, renameExperiment, renameTrial, trialName } from "./experiment-actions.js";
import { experimentBadge, REFRESH_MS } from "./experiments.js";
import { ago, counted, exact, ownerText, plainState, scalar, sentence } from "./format.js";
import { pageOf, pager, table } from "./table.js";
import { badge, button, empty, failure, loading, nonFiniteBadge, notice } from "./widgets.js";

/** @typedef {import("./types.js").Experiment} Experiment */
/** @typedef {import("./types.js").Trial} Trial */
/** @typedef {import("./router.js").View} View */
/** @typedef {{experiment: Experiment, trials: Trial[], pagination: import("./types.js").Pagination, metricNames: string[],
 *   metrics: {name: string, higherIsBetter: boolean}[], curve: string}} Loaded */

/** The table shows at most this many metrics, and as many hyperparameters. */
const MAX_COLUMNS = 12;

/**
 * Nested maps become dotted names.
 * @param {object} map
 * @returns {[string, unknown][]}
 */
const flatten = (map, prefix = "") =>
  Object.entries(map).flatMap(([name, value]) =>
    value && typeof value === "object" && !Array.isArray(value) ? flatten(value, `${prefix}${name}.`) : [[prefix + name, value]],
  );

/**
 * A cross marks where the metric first was NaN or infinite.
 * @param {Trial} trial
 * @param {string} metric
 */
function sparkline({ curve = [] }, metric) {
  if (!curve.length) return "";
  const points = curve.flatMap(([step, value]) => (typeof value === "number" ? [{ step, value }] : []));
  const values = points.map(({ value }) => value / 2); // so that no difference overflows
  const [low, high, first, last] = [Math.min(...values), Math.max(...values), curve[0], curve[curve.length - 1]];
  const across = (/** @type {number} */ step) => (120 * ((step - first[0]) / (last[0] - first[0] || 1))).toFixed(1);
  const places = points.map(({ step }, index) => `${across(step)},${(high > low ? 28 * ((high - values[index]) / (high - low)) : 14).toFixed(1)}`);
  const diverged = curve.find(([, value]) => typeof value !== "number");
  const label = `${metric} from ${scalar(first[1])} to ${scalar(last[1])}`;
  return svg(
    "svg",
    { class: "curve", viewBox: "0 0 120 28", role: "img", "aria-label": label },
    svg("title", {}, label),
    places.length > 0 && svg("path", { d: `M${places[0]}L${places.join(" ")}` }),
    diverged && svg("path", { class: "diverged", d: `M${across(diverged[0])},10m-4,0l8,8m0,-8l-8,8` }),
  );
}

/** @param {Trial} trial A trial that went wrong must not look well, whatever its state. */
const stateCell = ({ state, nonFinite }) =>
  nonFinite ? [nonFiniteBadge(nonFinite), h("span", { class: "short quiet small" }, sentence(plainState(state)))] : badge(plainState(state));

/**
 * The curve's metric and the most prominent come first, as do hyperparameters that differ between the trials. The column
 * that is sorted by always shows.
 * @param {Loaded} loaded
 * @param {string} sort
 * @returns {import("./table.js").Column<Trial>[]}
 */
function columnsFor({ trials, metrics: known, curve }, sort) {
  const metrics = known.map(({ name }) => name).sort((a, b) => Number(b === curve) - Number(a === curve));
  const hparams = new Map(trials.map((trial) => [trial, new Map(flatten(trial.hparams))]));
  const maps = [...hparams.values()];
  const varies = (/** @type {string} */ name) => Number(new Set(maps.map((map) => exact(map.get(name)))).size > 1);
  const names = [...new Set(maps.flatMap((map) => [...map.keys()]))].sort((a, b) => varies(b) - varies(a) || a.localeCompare(b));
  /** @param {string[]} all @param {string} prefix */
  const shown = (all, prefix) => [...new Set([...all.slice(0, MAX_COLUMNS), ...(sort.startsWith(prefix) ? [sort.slice(prefix.length)] : [])])];
  /** @param {string} title @param {string} prefix @param {(trial: Trial) => unknown} read */
  const valueColumn = (title, prefix, read) => ({
    title,
    sort: prefix + title,
    highestFirst: prefix === "metrics." && known.find(({ name }) => name === title)?.higherIsBetter,
    style: trials.some((trial) => typeof read(trial) === "number") ? "number" : "",
    cell: (/** @type {Trial} */ trial) => h("span", { class: typeof read(trial) !== "number" && "short", title: String(JSON.stringify(read(trial)) ?? "") }, (prefix === "metrics." ? scalar : exact)(read(trial))),
  });
  return [
    { title: "ID", sort: "id", style: "number", cell: ({ id }) => id },
    { title: "Name", sort: "name", cell: ({ name, jobId }) => h(jobId ? "a" : "b", { class: "short", title: name, href: jobId ? `/ui/jobs/${jobId}` : null }, name) },
    { title: "State", sort: "state", cell: stateCell },
    ...(curve ? [{ title: `${curve} by step`, cell: (/** @type {Trial} */ trial) => sparkline(trial, curve) }] : []),
    ...shown(metrics, "metrics.").map((name) => valueColumn(name, "metrics.", (trial) => trial.latestMetrics[name]?.value)),
    { title: "Steps", sort: "steps", style: "number", cell: (trial) => trial.totalBatchesProcessed.toLocaleString("en") },
    ...shown(names, "hparams.").map((name) => valueColumn(name, "hparams.", (trial) => hparams.get(trial)?.get(name))),
  ];
}

/** @param {Experiment} experiment @param {string[]} metrics */
function usualCurve(experiment, metrics) {
  const searched = experiment.config.searcher.metric;
  return [`val_${searched}`, searched, "loss"].find((name) => metrics.includes(name)) ?? metrics[0] ?? "";
}

/** @param {View} view */
export function experimentView(view) {
  view.title = "Experiment";
  const title = h("h1", { tabindex: -1 }, "Experiment");
  const [state, actions, about, list] = [h("span"), h("div", { class: "row" }), h("div", { class: "head" }), h("div", {}, loading())];
  const [remark, paused] = [h("div"), h("div")];
  let redraw = () => {};
  let refresh = () => {};
  let usual = "";
  const ticks = { ...comparison(view, () => redraw()), name: trialName };
  /** @type {import("./table.js").Column<Trial>} */
  const trialActions = {
    title: "Actions",
    style: "actions",
    cell: (trial) => [
      button("Rename", () => renameTrial(trial, refresh), { "aria-label": `Rename ${trialName(trial)}` }),
      button("Delete", () => deleteTrial(trial, () => (ticks.set([trial], false), refresh())), { class: "danger", "aria-label": `Delete ${trialName(trial)}` }),
    ],
  };

  /** @returns {Promise<Loaded>} */
  async function load() {
    const path = `/experiments/${view.id}`;
    const curve = view.get("curve") || usual;
    const fields = { sort: view.get("sort"), orderBy: view.get("order"), curve, metricNames: true, ...pageOf(view) };
    const [{ experiment }, page] = await Promise.all([get(path), get(`${path}/trials${query(fields)}`)]);
    usual ||= usualCurve(experiment, page.metrics.map((/** @type {{name: string}} */ { name }) => name));
    return !curve && usual ? load() : { experiment, ...page, curve };
  }

  /** @param {Loaded} loaded */
  function show(loaded) {
    redraw = () => show(loaded);
    const { experiment, trials, metricNames, curve } = loaded;
    view.title = title.textContent = experiment.name;
    const mayEdit = experiment.role !== "viewer";
    const mayDelete = experiment.role === "admin" || (mayEdit && experiment.username === view.me.username);
    const adder = () => mayEdit && button("Add a trial", () => addTrial(experiment, refresh));
    const hasJobs = trials.some(({ jobId }) => jobId);
    draw(state, experimentBadge(experiment));
    draw(
      actions,
      experimentBoardButton(experiment.id),
      trials.length > 0 && experimentRunsButton(experiment.id),
      hasJobs && h("a", { class: "button", href: `/ui/jobs${query({ who: "all", experiment: experiment.id })}` }, "Its jobs"),
      adder(),
      mayEdit && button("Rename", () => renameExperiment(experiment, refresh)),
      mayDelete && button("Delete", () => deleteExperiment(view, experiment), { class: "danger" }),
    );
    const choices = [...new Set([usual, curve, ...metricNames])].map((name) => h("option", { value: name, selected: name === curve }, `Curves of ${name}`));
    const choose = (/** @type {{target: HTMLSelectElement}} */ { target }) => view.set({ curve: target.value, page: view.get("page") });
    const unshown = metricNames.length - MAX_COLUMNS;
    draw(
      about,
      h(
        "div",
        { class: "text" },
        h("p", {}, experiment.description),
        h("p", { class: "quiet" }, `Experiment ${experiment.id} · ${counted(experiment.numTrials, "trial")} · ${ownerText(experiment)} · created `, ago(experiment.startTime)),
        experiment.storageRoot && h("p", { class: "quiet" }, `Output under ${experiment.storageRoot}`),
      ),
      choices.length > 1 && curve && h("select", { "aria-label": "Metric of the curves", onchange: choose }, choices),
      unshown > 0 && h("p", { class: "quiet small" }, `The table leaves out ${counted(unshown, "metric")}. Choose one's curves to see its column.`),
    );
    const footer = pager(view, loaded.pagination);
    const advice = ["A training script adds its own with Determined's ", h("code", {}, "core_v2"), ", or with ", h("code", {}, `tbhub trial create ${experiment.id}`), ". You can also add a folder of logs."];
    draw(
      list,
      trials.length
        ? table({ label: "Trials", rows: trials, key: ({ id }) => id, columns: [...columnsFor(loaded, view.get("sort")), ...(mayEdit ? [trialActions] : [])], ticks, sortedBy: view, footer })
        : empty("No trials yet", advice, adder()),
    );
  }

  /** @param {{warnings: string[]}} answer */
  const warn = ({ warnings }) => draw(remark, warnings.length > 0 && notice(`The table may be behind the event files, as ${warnings[0]}.`));
  const attended = attendance(view, paused);
  poll((signal) => attended(signal).then(() => (signal.aborted ? { warnings: [] } : call("POST", `/experiments/${view.id}/refresh`, { wait: 0 }))), REFRESH_MS, view.signal, warn, () => {});
  view.withQuery((signal) => (refresh = poll(load, REFRESH_MS, signal, show, (error) => draw(list, failure(error)))));
  return [h("a", { class: "crumb", href: "/ui/experiments" }, "Experiments"), h("div", { class: "head" }, h("div", { class: "row" }, title, state), actions), about, remark, paused, list];
}
