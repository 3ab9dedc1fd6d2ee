import { followLog } from "./api.js";
import { h } from "./dom.js";
import { fullTime } from "./format.js";

const MAX_LOG_LINES = 1000;

/** @param {import("./router.js").View} view The view of a board or a job. */
export function logPanel(view, showsRanks = false) {
  const lines = h("pre", { class: "log", role: "log", tabindex: 0, "aria-label": "Log lines", "aria-live": "off" });
  followLog(view.id, MAX_LOG_LINES, view.signal, (fresh) => {
    const atEnd = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 40;
    for (const { timestamp, level, log, rankId } of fresh) {
      const time = h("time", { title: fullTime(timestamp) }, new Date(timestamp).toLocaleTimeString("en-GB"));
      lines.append(h("div", { class: level === "LOG_LEVEL_ERROR" && "problem" }, time, " ", showsRanks && rankId !== undefined && `[${rankId}] `, log));
    }
    while (lines.childElementCount > MAX_LOG_LINES) lines.firstChild?.remove();
    if (atEnd) requestAnimationFrame(() => (lines.scrollTop = lines.scrollHeight));
  });
  return lines;
}
