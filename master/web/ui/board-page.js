import { call, follow, get, poll } from "./api.js";
import { actionsFor, hasEnded, share, stateBadge } from "./board-actions.js";
import { attempt } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { ago, counted, fullTime, ownerText, plainState, sentence, size, span, until, yaml } from "./format.js";
import { logPanel } from "./log-panel.js";
import { badge, button, card, empty, facts, failure, gauge, loading, notice } from "./widgets.js";

/** @typedef {import("./types.js").Board} Board */
/** @typedef {import("./types.js").Usage} Usage */
/** @typedef {import("./router.js").View} View */

const MAX_EVENTS = 12;
const USAGE_MS = 2000;
const SHARES_MS = 30000;

/** @param {import("./types.js").SourceStatus} source @param {Board} board */
function sourceItem(source, board) {
  const isRead = !board.exitReason && board.state !== "STATE_QUEUED";
  const found = [
    `${counted(source.files, "file")}, ${size(source.bytes)}`,
    source.superseded > 0 && `, ${counted(source.superseded, "record")} superseded`,
    source.skipped > 0 && `, ${counted(source.skipped, "record")} skipped`,
    source.lastSync && [", synced ", ago(source.lastSync)],
  ];
  return h(
    "li",
    { "data-key": source.name },
    h("div", { class: "head" }, h("b", { class: "text" }, source.name || source.uri), isRead && badge(source.state)),
    source.name && h("p", { class: "text small" }, source.uri),
    isRead && source.state === "syncing" && h("progress", { "aria-label": "Syncing" }),
    isRead && source.message && h("p", { class: source.state === "error" ? "problem small" : "text small" }, sentence(source.message)),
    h("p", { class: "quiet small" }, isRead ? found : "It is read while the board runs."),
  );
}

/**
 * Shows a board's history, newest first.
 * @param {import("./types.js").Allocation[]} allocations
 */
function timeline(allocations) {
  const events = allocations.flatMap(({ agentId, startTime, readyTime, endTime, exitReason, exitMessage }, index) => {
    const ending = exitReason === "idle" ? "Fell asleep" : sentence(plainState(exitReason));
    const waited = readyTime ? Date.parse(readyTime) - Date.parse(startTime) : 0;
    const before = allocations[index + 1];
    return [
      { time: endTime, what: ending, detail: exitMessage.split("\n")[0] },
      { time: readyTime, what: "Ready", detail: `on ${agentId}, after ${waited < 10000 ? `${(waited / 1000).toFixed(1)} s` : span(waited)}` },
      { time: startTime, what: !before ? "Launched" : before.exitReason === "idle" ? "Woken" : "Started again", detail: "" },
    ].filter(({ time }) => time);
  });
  const items = events.slice(0, MAX_EVENTS).map(({ time, what, detail }) =>
    h("li", {}, h("b", {}, what), " ", detail, h("p", { class: "quiet small" }, fullTime(time ?? ""))),
  );
  return [h("ol", { class: "timeline" }, items), events.length > MAX_EVENTS && h("p", { class: "quiet small" }, `And ${events.length - MAX_EVENTS} earlier.`)];
}

/** @param {Usage | null} usage @param {Usage | null} before */
function usageOf(usage, before) {
  if (!usage) return h("p", { class: "quiet" }, "It uses none while it does not run.");
  const seconds = before?.allocationId === usage.allocationId ? (Date.parse(usage.time) - Date.parse(before.time)) / 1000 : 0;
  const cores = before && seconds ? Math.max(0, usage.cpuSeconds - before.cpuSeconds) / seconds : null;
  return facts({
    Memory: gauge("Memory", usage.memory, usage.memoryLimit, size),
    "CPU cores": cores === null ? "Measuring…" : gauge("CPU", cores, usage.cpuLimit, (amount) => String(Number(amount.toFixed(2)))),
  });
}

/** @param {View} view @param {HTMLElement} place */
function watchUsage(view, place) {
  /** @type {Usage | null} */
  let before = null;
  /** @param {{usage: Usage | null}} answer */
  const show = ({ usage }) => {
    draw(place, usageOf(usage, before));
    before = usage;
  };
  return poll(() => get(`/tensorboards/${view.id}/usage`), USAGE_MS, view.signal, show, () => {});
}

/** @param {View} view @param {() => Board} latest */
function sharesCard(view, latest) {
  const list = h("div", {}, loading());
  const path = `/tensorboards/${view.id}/shares`;
  /** @param {import("./types.js").Secret} link */
  const item = ({ id, description, username, expiry }) =>
    h(
      "li",
      { class: "head", "data-key": id },
      h("div", { class: "text" }, h("b", {}, description || `Link ${id}`), h("p", { class: "quiet small" }, `By ${username}, `, expiry ? ["expires ", until(expiry)] : "never expires")),
      button("Revoke", () => attempt(() => call("DELETE", `${path}/${id}`).then(refresh)), { class: "danger", "aria-label": `Revoke ${description || `link ${id}`}` }),
    );
  const none = () => h("p", { class: "quiet" }, "None. A link lets somebody without an account view this board.");
  const refresh = poll(() => get(path), SHARES_MS, view.signal, ({ shares }) => draw(list, shares.length ? h("ul", { class: "list" }, shares.map(item)) : none()), () => {});
  document.addEventListener("shared", () => refresh(), { signal: view.signal });
  return card("Share links", button("New link", () => share([latest()])), list);
}

/** @param {Board} board */
function stateNotice(board) {
  if (board.waitReason) return notice(`${board.waitReason}.`);
  if (board.staleSince) return notice(`Its charts have not been kept up to date since ${fullTime(board.staleSince)}: ${board.staleReason}.`, true);
  if (board.asleep) return notice(`It is asleep (${board.exitMessage.split("\n")[0]}), and opening it wakes it.`);
  return hasEnded(board) && notice(board.exitMessage, board.exitReason !== "killed");
}

/** @param {Board} board */
const overview = (board) =>
  facts({
    Owner: ownerText(board),
    Agent: !board.exitReason && board.agentId,
    Pool: board.resourcePool,
    Experiments: board.experimentIds.length > 0 && board.experimentIds.map((id) => [h("a", { href: `/ui/experiments/${id}` }, id), " "]),
    Launched: ago(board.startTime),
    "Last used": ago(board.lastActivity),
    Sleeps: board.sleepTime && until(board.sleepTime),
  });

/** @param {View} view */
export function boardView(view) {
  view.title = "Board";
  const title = h("h1", { tabindex: -1 }, "Board");
  const [state, actions] = [h("span"), h("div", { class: "row" })];
  const remark = h("div", { class: "stack" }, loading());
  const [about, sources, history, usage, shares, config] = Array.from({ length: 6 }, () => h("div", { class: "stack" }));
  const body = h(
    "div",
    { class: "columns", hidden: true },
    h("div", { class: "stack" }, card("Sources", null, sources), card("Log", null, logPanel(view)), card("Effective config", null, config)),
    h("div", { class: "stack" }, card("Overview", null, about), card("Memory and CPU", null, usage), shares, card("Timeline", null, history)),
  );
  const measure = watchUsage(view, usage);
  let stage = "";
  /** @type {Board} */
  let latest;

  /** @param {{tensorboard: Board, config: unknown, sources: import("./types.js").SourceStatus[]}} answer */
  function show({ tensorboard: board, ...answer }) {
    latest = board;
    view.title = title.textContent = board.name;
    body.hidden = false;
    draw(state, stateBadge(board));
    draw(actions, actionsFor([board], "page"));
    draw(remark, h("p", { class: "quiet text" }, board.description), stateNotice(board));
    draw(about, overview(board));
    draw(sources, h("ul", { class: "list" }, answer.sources.map((source) => sourceItem(source, board))));
    draw(config, h("pre", {}, yaml(answer.config)));
    if (!shares.firstChild && board.role !== "viewer") {
      shares.append(sharesCard(view, () => latest));
      // The Share link above an open board leads here.
      const shared = new URLSearchParams(location.search).get("share");
      if (shared !== null) {
        view.set({ share: "" }, true);
        share([board], shared);
      }
    }
    const reached = [board.state, board.exitReason, board.sleepTime ?? board.lastActivity].join();
    if (stage === reached) return;
    stage = reached;
    measure();
    get(`/tasks/${view.id}`).then(({ task }) => stage === reached && draw(history, timeline(task.allocations)), () => (stage = ""));
  }

  follow(`/tensorboards/${view.id}?`, view.signal, show, (error) => {
    body.hidden = true;
    draw(state);
    draw(actions);
    const gone = empty("There is no such board", "It was deleted, or it is not shared with you.", h("a", { href: "/" }, "Go to the boards"));
    draw(remark, error.status === 404 ? gone : failure(error));
  });
  return [h("a", { class: "crumb", href: "/" }, "Boards"), h("div", { class: "head" }, h("div", { class: "row" }, title, state), actions), remark, body];
}
