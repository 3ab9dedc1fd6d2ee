// This script runs in the pages that stand in for a starting or an ended board. Both pages turn into the
// board by loading the same address again, so the query and fragment are kept.
(() => {
  "use strict";

  const base = /** @type {HTMLScriptElement} */ (document.currentScript).dataset.base ?? "";
  const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));
  const POLL_MS = 100;
  const RETRY_MS = 1000;

  /** The master holds a heartbeat for a moment, and answers the instant that the board runs or fails. */
  async function awaitBoard() {
    let delay = POLL_MS;
    try {
      const response = await fetch(base + "_tbhub/heartbeat", { method: "POST" });
      const reply = await response.json();
      if (reply.running || (!response.ok && response.status < 500)) return location.reload();
      status.textContent = reply.step ?? reply.error.error;
      if (!response.ok || document.hidden) delay = RETRY_MS;
    } catch {
      status.textContent = "tbhub cannot be reached. Trying again.";
      delay = RETRY_MS;
    }
    setTimeout(awaitBoard, delay);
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
  }
})();
