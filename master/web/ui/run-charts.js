// The charts beside the table of runs, and their controls.
import { getPatiently, query } from "./api.js";
import { ChartCard } from "./chart-card.js";
import { draw, h } from "./dom.js";
import { loadChartLibrary } from "./plot.js";
import { swatch } from "./run-table.js";
import { withPrefix } from "./site.js";
import { button, empty, options } from "./widgets.js";

/** @typedef {import("./router.js").View} View */
/** @typedef {import("./types.js").RunColumn} RunColumn */
/** @typedef {{card: ChartCard, isNear: boolean, asked: string, changeTime: string, data?: import("./types.js").ChartData, drawn?: string, request?: AbortController}} Slot */

const CHARTS_PER_PAGE = 12;
const MAX_GROUP_CHOICES = 200;
const MAX_LEGEND = 40;
const PIXELS_PER_BUCKET = 2;
const SMOOTHINGS = [0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.99, 0.995, 0.999, 0.9999];
/** @type {[string, string][]} */
const AXES = [["", "By step"], ["relative", "By time since start"], ["wall", "By time of day"]];
const KEYS = "Drag to zoom, and double-click to see all. In a chart, the arrow keys move between points and runs, H and L go to the highest and lowest point, + and − zoom, Shift with an arrow pans, and 0 shows all.";

/** Returns a function that gives each name a colour of its own, which stands out in both themes. */
export function palette() {
  /** @type {Map<string, string>} */
  const colours = new Map();
  return (/** @type {string} */ name) => {
    // Turning by the golden angle keeps neighbours apart, however many follow.
    if (!colours.has(name)) colours.set(name, `oklch(${[0.58, 0.7, 0.64][colours.size % 3]} 0.16 ${(255 + colours.size * 137.5) % 360})`);
    return colours.get(name) ?? "";
  };
}

/**
 * @param {View} view
 * @param {(changes: Record<string, string | number>, replace?: boolean) => void} change
 * @param {() => boolean} hasUsualRuns
 */
function controls(view, change, hasUsualRuns) {
  /** @param {string} name @param {string} label */
  const toggle = (name, label) =>
    h("label", { class: "check" }, h("input", { type: "checkbox", checked: Boolean(view.get(name)), onchange: (event) => change({ [name]: event.target.checked ? "true" : "" }) }), label);
  const smoothing = () => Number(view.get("smoothing"));
  const amount = h("output", {}, smoothing());
  const slider = h("input", { type: "range", max: SMOOTHINGS.length - 1, value: SMOOTHINGS.filter((weight) => weight < smoothing()).length, "aria-label": "Smoothing" });
  slider.oninput = () => {
    slider.ariaValueText = amount.value = String(SMOOTHINGS[slider.valueAsNumber]);
    change({ smoothing: Number(amount.value) || "" }, true);
  };
  const search = h("input", { type: "search", "aria-label": "Find tags", placeholder: "Find tags", value: view.get("tags") });
  search.oninput = () => change({ tags: search.value.trim(), charts: "" }, true);
  const axis = h("select", { "aria-label": "Horizontal axis", onchange: (event) => change({ axis: event.target.value, from: "", to: "" }) }, options(AXES, view.get("axis")));
  // A mean over only the table's first rows would mislead.
  const group = h("select", { class: "grouping", "aria-label": "Grouping", onchange: (event) => change({ group: event.target.value, ...(hasUsualRuns() && { ticks: "all" }) }) });
  const reset = button("Show all", () => change({ from: "", to: "" }));
  const element = [
    h("div", { class: "row filters" }, search, axis, group, reset),
    h("div", { class: "row looks" }, h("span", { class: "row" }, "Smoothing", slider, amount), toggle("log", "Log scale"), toggle("clip", "Skip outliers")),
  ];
  return { element, group, reset };
}

/**
 * @param {View} view
 * @param {(name: string) => string} colourOf
 */
export function chartsPanel(view, colourOf) {
  const base = `/tensorboards/${view.id}`;
  const library = loadChartLibrary();
  const groupColour = palette();
  const [grid, legend, remark, footer] = [h("div", { class: "charts" }), h("p", { class: "row legend small" }), h("div"), h("div")];
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  /** @type {Map<string, Slot>} */
  const slots = new Map();
  /** @type {import("./run-selection.js").Selection | undefined} */
  let selection;
  let [changeTime, listed, listing] = ["", "", new AbortController()];
  /** @param {Record<string, string | number>} changes */
  const change = (changes, replace = false) => view.set({ page: view.get("page"), ...changes }, replace);
  const { element, group, reset } = controls(view, change, () => Boolean(selection?.isUsual));
  // A chart asks for its data only once it is nearly in sight.
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const slot of slots.values()) slot.isNear = entries.filter(({ target }) => target === slot.card.element).pop()?.isIntersecting ?? slot.isNear;
      loadAll();
    },
    { rootMargin: "100px" },
  );

  /** @param {[number, number] | null} range */
  function zoom(range) {
    if (!range) return change({ from: "", to: "" });
    const [from, to] = view.get("axis") ? range : [Math.floor(range[0]), Math.ceil(range[1])];
    if (to - from >= 1e-3) change({ from, to });
  }

  /** @param {Slot} slot */
  async function paint(slot) {
    const Chart = await library;
    const look = { axis: view.get("axis") || "step", isLog: Boolean(view.get("log")), skipsOutliers: Boolean(view.get("clip")), colourOf: view.get("group") ? groupColour : colourOf };
    const drawn = JSON.stringify([look, darkness.matches]);
    if (!slot.data || slot.drawn === drawn || !slot.card.element.isConnected) return;
    slot.drawn = drawn;
    slot.card.show(Chart, slot.data, look);
    const groups = new Map(view.get("group") ? [...slots.values()].filter(({ isNear }) => isNear).flatMap(({ data }) => data?.lines ?? []).map((line) => [line.name, line]) : []);
    draw(legend, [...groups.values()].slice(0, MAX_LEGEND).map(({ name, runs }) => h("span", {}, swatch(groupColour(name)), `${name} (${runs})`)));
  }

  /** @param {string} tag @param {Slot} slot */
  async function load(tag, slot) {
    const fields = Object.fromEntries(["axis", "group", "smoothing", "from", "to"].map((name) => [name, view.get(name)]));
    const asked = query({ tag, ...selection?.fields, ...fields, buckets: Math.max(1, Math.round(slot.card.width / PIXELS_PER_BUCKET)) });
    slot.card.pointsAddress = withPrefix(`/api/v1${base}/scalars${query({ tag, ...selection?.fields })}`);
    // New points never cut off a request that is under way, or a slow chart of a busy run would never show.
    if (asked === slot.asked && (slot.request || slot.changeTime === changeTime)) return paint(slot);
    if (asked !== slot.asked) Object.assign(slot, { data: undefined }).card.element.ariaBusy = "true";
    slot.request?.abort();
    const request = new AbortController();
    Object.assign(slot, { asked, changeTime, request });
    try {
      Object.assign(slot, { data: await getPatiently(`${base}/chart${asked}`, request.signal), drawn: "" });
      await paint(slot);
    } catch (error) {
      if (request.signal.aborted) return;
      slot.card.fail(/** @type {Error} */ (error).message.replace(/\.$/, ""));
      slot.changeTime = "";
    } finally {
      if (slot.request === request) slot.request = undefined;
    }
  }

  function loadAll() {
    if (!view.get("group") || selection?.isEmpty) draw(legend);
    for (const [tag, slot] of slots) if (slot.isNear && selection && !selection.isEmpty) void load(tag, slot);
  }

  /** @param {string[]} tags */
  function showCards(tags) {
    for (const [tag, { card, request }] of slots) {
      if (tags.includes(tag)) continue;
      request?.abort();
      watcher.unobserve(card.element);
      card.destroy();
      card.element.remove();
      slots.delete(tag);
    }
    tags.forEach((tag, index) => {
      const slot = slots.get(tag) ?? { card: new ChartCard(tag, zoom), isNear: false, asked: "", changeTime: "" };
      if (grid.children[index] !== slot.card.element) grid.insertBefore(slot.card.element, grid.children[index] ?? null);
      if (!slots.has(tag)) watcher.observe(slot.card.element);
      slots.set(tag, slot);
    });
  }

  async function listTags() {
    const page = Math.max(1, parseInt(view.get("charts")) || 1);
    const asked = query({ kind: "metric", search: view.get("tags"), offset: (page - 1) * CHARTS_PER_PAGE, limit: CHARTS_PER_PAGE });
    if (listed === asked + changeTime) return;
    listed = asked + changeTime;
    listing.abort();
    listing = new AbortController();
    const { signal } = listing;
    /** @type {{columns: RunColumn[], pagination: import("./types.js").Pagination}[]} */
    const [tags, hparams] = await Promise.all([asked, query({ kind: "hparam", limit: MAX_GROUP_CHOICES })].map((fields) => getPatiently(`${base}/columns${fields}`, signal))).catch(() => []);
    if (signal.aborted) return;
    if (!tags) return void (listed = "");
    const { startIndex, endIndex, total } = tags.pagination;
    if (startIndex === endIndex && page > 1) return change({ charts: "" }, true);
    showCards(tags.columns.map(({ name }) => name));
    const names = new Set([...hparams.columns.map(({ name }) => name), view.get("group")].filter(Boolean));
    draw(group, options([["", "Each run alone"], ...[...names].map((name) => /** @type {[string, string]} */ ([name, `Mean by ${name}`]))], view.get("group")));
    /** @param {string} label @param {number} to @param {boolean} exists */
    const step = (label, to, exists) => button(label, () => exists && change({ charts: to }), { "aria-disabled": String(!exists) });
    const range = `Charts ${startIndex + 1}–${endIndex} of ${total.toLocaleString("en")}`;
    draw(
      footer,
      total > CHARTS_PER_PAGE && h("nav", { class: "row pager", "aria-label": "Pages of charts" }, range, step("Previous", page - 1, page > 1), step("Next", page + 1, endIndex < total)),
      total === 0 && (view.get("tags") ? empty("No tag matches", "Change the search.") : empty("No scalars yet", "They will show here by themselves. TensorBoard shows images and all else.")),
    );
  }

  darkness.addEventListener("change", loadAll, { signal: view.signal });
  view.signal.addEventListener("abort", () => {
    showCards([]);
    listing.abort();
  });
  return {
    element: h("section", { class: "stack", "aria-label": "Charts" }, element, legend, remark, grid, footer, h("p", { id: "chart-keys", class: "quiet small" }, KEYS)),
    /** @param {import("./run-selection.js").Selection} runs @param {string} time When the board's data last changed. */
    update(runs, time) {
      [selection, changeTime] = [runs, time];
      reset.disabled = !view.get("from") && !view.get("to");
      grid.hidden = runs.isEmpty;
      draw(remark, runs.isEmpty && empty("No run is ticked", "Tick runs in the table to see their charts."));
      void listTags();
      loadAll();
    },
  };
}
