import { follow, get, query } from "./api.js";
import { actionsFor, stateBadge } from "./board-actions.js";
import { tray } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { ago, counted, ownerOf, until } from "./format.js";
import { navigate } from "./router.js";
import { pageOf, pager, table } from "./table.js";
import { button, empty, failure, filter, heading, loading, mineOrAll, searchBox } from "./widgets.js";

/** @typedef {import("./types.js").Board} Board */
/** @typedef {import("./router.js").View} View */

/** @type {[string, string][]} */
const STATUSES = [["", "Any state"], ["live", "Live"], ["queued", "Queued"], ["asleep", "Asleep"], ["ended", "Ended"], ["failed", "Failed"]];

/** @param {Board} board */
export const boardLink = (board) => h("a", { href: `/ui/boards/${board.id}` }, board.name);

/** @param {Board} board */
function sleepOf(board) {
  if (board.sleepTime) return ["sleeps ", until(board.sleepTime)];
  if (board.exitReason) return ["used ", ago(board.lastActivity)];
  return board.state === "STATE_RUNNING" ? "never sleeps" : "";
}

/** @param {Board} board */
function remarkOn({ staleSince, staleReason, waitReason }) {
  const reason = staleReason || waitReason;
  return reason && h("span", { class: "short quiet small", title: reason }, staleSince && ["stopped syncing ", ago(staleSince), ": "], reason);
}

/** @type {import("./table.js").Column<Board>[]} */
const COLUMNS = [
  {
    title: "Board",
    main: true,
    style: "wide",
    cell: (board) => [
      boardLink(board),
      h("span", { class: "clamp quiet small", title: board.sources.map(({ uri }) => uri).join("\n") }, board.description),
    ],
  },
  { title: "State", cell: (board) => [stateBadge(board), remarkOn(board)] },
  { title: "Owner", cell: ownerOf },
  { title: "Agent", cell: (board) => !board.exitReason && board.agentId && h("span", { class: "short" }, board.agentId) },
  { title: "Activity", cell: sleepOf },
  { title: "Actions", style: "actions", cell: (board) => actionsFor([board], "row") },
];

const launchLink = () => h("a", { class: "button primary", href: "/ui/launch" }, "New board");

/** @param {View} view */
function nothingFound(view) {
  if (["search", "status", "workspace", "agent"].some((name) => view.get(name))) {
    const wider = view.get("who") ? "" : ", or look among all boards";
    return empty("No board matches", `Change the search or the filters${wider}.`, button("Show all boards", () => navigate("/?who=all")));
  }
  return empty(
    view.get("who") ? "No boards yet" : "You have no boards yet",
    ["Name a folder or a bucket of logs, or tick trials of an ", h("a", { href: "/ui/experiments" }, "experiment"), ". From a terminal: ", h("code", {}, "tbhub start PATH")],
    launchLink(),
    !view.get("who") && h("a", { href: "/?who=all" }, "See the boards that others share with you"),
  );
}

/**
 * The filter stays hidden from users who are in no workspace.
 * @param {View} view
 */
export function workspaceFilter(view) {
  const place = h("select", { hidden: true });
  get("/workspaces").then(({ workspaces }) => {
    /** @type {[number, string][]} */
    const choices = workspaces.map((/** @type {import("./types.js").Workspace} */ { id, name }) => [id, id === 1 ? "Private" : `In ${name}`]);
    if (choices.length > 1) place.replaceWith(filter(view, "workspace", "Workspace", [["", "Any workspace"], ...choices]));
  }, () => {});
  return place;
}

/** @param {View} view */
export function boardsView(view) {
  view.title = "Boards";
  const list = h("div", {}, loading());
  /**
   * Only boards in sight can be ticked, so that no action reaches an unseen board.
   * @type {Set<string>}
   */
  const ticked = new Set();

  /** @param {{tensorboards: Board[], pagination: import("./types.js").Pagination}} answer */
  function show(answer) {
    const boards = answer.tensorboards;
    /** @param {Board[]} some @param {boolean} on */
    const set = (some, on) => {
      for (const { id } of some) ticked[on ? "add" : "delete"](id);
      show(answer);
    };
    const chosen = boards.filter(({ id }) => ticked.has(id));
    const footer = pager(view, answer.pagination);
    const ticks = { name: (/** @type {Board} */ board) => board.name, has: (/** @type {Board} */ board) => ticked.has(board.id), set };
    draw(list, boards.length ? table({ label: "Boards", rows: boards, key: ({ id }) => id, columns: COLUMNS, ticks, footer }) : nothingFound(view));
    draw(
      tray,
      chosen.length > 0 &&
        h("section", { class: "row tray", "aria-label": "Selected boards" }, h("b", {}, counted(chosen.length, "board")), actionsFor(chosen, "tray"), button("Clear", () => set(chosen, false))),
    );
  }

  view.withQuery((signal) => {
    ticked.clear();
    const fields = {
      users: view.get("who") ? "" : view.me.username,
      search: view.get("search"),
      status: view.get("status"),
      workspaceId: view.get("workspace"),
      agentId: view.get("agent"),
    };
    follow(`/tensorboards${query({ ...fields, ...pageOf(view) })}`, signal, show, (error) => draw(list, failure(error)));
  });
  return [
    heading(view.get("agent") ? `Boards on ${view.get("agent")}` : "Boards", launchLink()),
    h("div", { class: "row filters" }, searchBox(view, "search", "Search boards"), filter(view, "status", "State", STATUSES), workspaceFilter(view), mineOrAll(view)),
    list,
  ];
}
