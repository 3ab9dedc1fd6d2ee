// The trials and experiments that are ticked for comparison. The ticks last from one experiment's page to the next.
import { openTensorBoard } from "./board-actions.js";
import { attempt, tray } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { counted } from "./format.js";
import { tabStorage } from "./tab-storage.js";
import { button } from "./widgets.js";

/** @typedef {{id: number, experimentId?: number}} Tickable A trial, or with no `experimentId`, an experiment. */

/** @param {Tickable} thing */
const keyOf = ({ id, experimentId }) => (experimentId ? `trial ${id}` : `experiment ${id}`);

/** @param {import("./router.js").View} view */
const storedTicks = (view) => tabStorage(view.me, "comparison", /** @type {Tickable[]} */ ([]));

/**
 * Removes the ticks of what has been deleted, for the views that follow.
 * @param {import("./router.js").View} view
 * @param {(thing: Tickable) => boolean} isDeleted
 */
export function untick(view, isDeleted) {
  const stored = storedTicks(view);
  stored.save(stored.value.filter((thing) => !isDeleted(thing)));
}

/**
 * Returns what a table needs for its ticks.
 * @param {import("./router.js").View} view
 * @param {() => void} redraw
 */
export function comparison(view, redraw) {
  const stored = storedTicks(view);
  const ticked = new Map(stored.value.map((thing) => [keyOf(thing), thing]));

  /** @param {Tickable[]} things @param {boolean} on */
  function set(things, on) {
    for (const { id, experimentId } of things) {
      if (on && experimentId) ticked.delete(keyOf({ id: experimentId }));
      if (on) ticked.set(keyOf({ id, experimentId }), { id, experimentId });
      else ticked.delete(keyOf({ id, experimentId }));
    }
    stored.save([...ticked.values()]);
    show();
    redraw();
  }

  function show() {
    const all = [...ticked.values()];
    const experimentIds = all.filter((thing) => !thing.experimentId).map(({ id }) => id);
    // Naming a trial would narrow a ticked experiment to that trial.
    const trials = all.filter(({ experimentId }) => experimentId && !experimentIds.includes(experimentId));
    const experimentCount = new Set(trials.map(({ experimentId }) => experimentId)).size;
    const words = [
      experimentIds.length > 0 && counted(experimentIds.length, "experiment"),
      trials.length > 0 && counted(trials.length, "trial") + (experimentCount > 1 ? ` of ${experimentCount} experiments` : ""),
    ];
    const compare = () => attempt(() => openTensorBoard({ experimentIds, trialIds: trials.map(({ id }) => id) }));
    draw(
      tray,
      all.length > 0 &&
        h(
          "section",
          { class: "row tray", "aria-label": "Comparison" },
          h("b", {}, words.filter(Boolean).join(" and ")),
          button("Compare in TensorBoard", compare, { class: "primary" }),
          button("Clear", () => set(all, false)),
        ),
    );
  }

  show();
  return { set, has: (/** @type {Tickable} */ thing) => ticked.has(keyOf(thing)) };
}
