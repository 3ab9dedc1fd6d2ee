import { sleep } from "./api.js";
import { draw } from "./dom.js";
import { SETTINGS } from "./site.js";
import { notice } from "./widgets.js";

/**
 * Returns a function that waits while nobody has touched the page for long, because its requests may keep a board awake.
 * @param {import("./router.js").View} view
 * @param {HTMLElement} place
 */
export function attendance(view, place) {
  let touchedAt = Date.now();
  for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) addEventListener(type, () => (touchedAt = Date.now()), { signal: view.signal, passive: true });
  return async (/** @type {AbortSignal} */ signal) => {
    while (Date.now() - touchedAt > (Number(SETTINGS.untouchedMs) || Infinity) && !signal.aborted) {
      draw(place, notice("Paused, as nobody seems to be here. Move the pointer or press a key to go on."));
      await sleep(250, signal);
    }
    draw(place);
  };
}
