// Which of a board's runs the charts show. The address says so: with `run` for each ticked run, or with `ticks=all`
// for all that the filter lets through, but for each `skip`. Otherwise they are the first runs of the table.
import { toast } from "./dialogs.js";

/** @typedef {import("./types.js").Run} Run */

const USUAL_RUNS = 20;
/** nginx refuses a request whose first line is over 8 KB. */
const MAX_NAMES_LENGTH = 6000;

/**
 * @param {import("./router.js").View} view
 * @param {Run[]} page The runs that the table shows.
 */
export function selectionOf(view, page) {
  const isAll = view.get("ticks") === "all";
  const isUsual = !view.get("ticks") && !view.get("run");
  const listed = new Set(isUsual ? page.slice(0, USUAL_RUNS).map(({ name }) => name) : view.getAll(isAll ? "skip" : "run"));

  /** @param {Run[]} runs @param {boolean} on */
  function set(runs, on) {
    const names = new Set(listed);
    for (const { name } of runs) names[on === isAll ? "delete" : "add"](name);
    const fits = String(new URLSearchParams([...names].map((name) => ["skip", name]))).length <= MAX_NAMES_LENGTH;
    if (!fits) toast("That many single runs do not fit in the address. Narrow the table with a filter, and press Tick all.", true);
    const kept = [...(fits ? names : listed)];
    view.set({ page: view.get("page"), ...(isAll ? { skip: kept } : { run: kept, ticks: kept.length ? "" : "none" }) }, true);
  }

  return {
    isUsual,
    isEmpty: !isAll && listed.size === 0,
    /** The ticked runs' names, or null if a filter chooses them. */
    names: isAll ? null : [...listed],
    /** The API's parameters for these runs. */
    fields: isAll ? { where: view.get("where"), skip: [...listed] } : { run: [...listed] },
    has: (/** @type {Run} */ { name }) => listed.has(name) !== isAll,
    set,
  };
}

/** @typedef {ReturnType<typeof selectionOf>} Selection */

/**
 * Returns a regular expression for exactly these names. Names with the same beginning share it, so that hundreds of a
 * sweep's runs fit in an address.
 * @param {string[]} names
 * @returns {string}
 */
export function patternFor(names) {
  /** @type {Map<string, string[]>} */
  const byFirst = new Map();
  for (const name of names) {
    const [first = ""] = name;
    const rests = byFirst.get(first) ?? [];
    byFirst.set(first, rests);
    rests.push(name.slice(first.length));
  }
  const escaped = (/** @type {string} */ text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const branches = [...byFirst].map(([first, rests]) => (rests.length === 1 ? escaped(first + rests[0]) : escaped(first) + patternFor(rests)));
  return branches.length === 1 ? branches[0] : `(${branches.join("|")})`;
}
