// For the pages that stand in for a board: while it starts, and after it has ended. Both turn into the
// board by loading the same address again, so its query and fragment are kept.
(() => {
  "use strict";

  const base = /** @type {HTMLScriptElement} */ (document.currentScript).dataset.base ?? "";
  const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));
  const PROGRESS_MS = 500;

  /** @param {number} milliseconds */
  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

  /** The master holds this request, and answers the moment that the board runs or fails. */
  async function awaitBoard() {
    for (;;) {
      const response = await fetch(base + "data/logdir").catch(() => null);
      if (response && ![502, 503, 504].includes(response.status)) return location.reload();
      await pause(PROGRESS_MS);
    }
  }

  async function showProgress() {
    for (;;) {
      await pause(PROGRESS_MS);
      try {
        const reply = await (await fetch(base + "_tbhub/heartbeat", { method: "POST" })).json();
        status.textContent = reply.step ?? reply.error.error;
      } catch {
        status.textContent = "tbhub cannot be reached. Trying again.";
      }
    }
  }

  /** @param {HTMLButtonElement} button */
  async function restart(button) {
    button.disabled = true;
    try {
      const response = await fetch(button.dataset.action ?? "", { method: "POST" });
      if (response.ok || response.status === 401) return location.reload();
      status.textContent = (await response.json()).error.error;
    } catch {
      status.textContent = "tbhub cannot be reached. Try again.";
    }
    button.disabled = false;
  }

  const button = document.querySelector("button");
  if (button) {
    button.onclick = () => restart(button);
  } else {
    void awaitBoard();
    void showProgress();
  }
})();
