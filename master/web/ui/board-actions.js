// The actions on boards, one or several at a time.
import { call, get, sleep } from "./api.js";
import { attempt, confirm, copyText, formDialog, reveal, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { counted, plainState } from "./format.js";
import { field, input, withUnit } from "./forms.js";
import { navigate } from "./router.js";
import { badge, button } from "./widgets.js";

/** @typedef {import("./types.js").Board} Board */

/** @param {Board} board */
export const hasEnded = (board) => Boolean(board.exitReason) && !board.asleep;
/** @param {Board} board */
export const stateBadge = (board) => badge(board.asleep ? "asleep" : board.staleSince ? "stale" : plainState(board.exitReason || board.state));
/** @param {Board[]} boards */
const named = (boards) => (boards.length === 1 ? boards[0].name : counted(boards.length, "board"));

/**
 * Runs the action on every board even if some fail, and then reports the result.
 * @param {Board[]} boards
 * @param {string} done
 * @param {(board: Board) => Promise<unknown>} action
 */
async function forEach(boards, done, action) {
  const failures = [];
  for (const board of boards) {
    try {
      await action(board);
    } catch (error) {
      failures.push(`${board.name}: ${/** @type {Error} */ (error).message}`);
    }
  }
  if (!failures.length) return toast(`${done} ${named(boards)}.`);
  const rest = failures.length > 3 ? [`and ${failures.length - 3} more`] : [];
  toast([`${done} ${boards.length - failures.length} of ${boards.length}.`, ...failures.slice(0, 3), ...rest].join("\n"), true);
}

/** @param {Board} board @param {string} action */
const post = (board, action) => call("POST", `/tensorboards/${board.id}/${action}`);

/** @param {Board[]} boards */
const restart = (boards) => forEach(boards, "Restarted", (board) => post(board, "restart"));

/** @param {Board[]} boards */
const kill = (boards) =>
  confirm(`Kill ${named(boards)}?`, "A killed board's link stops working until it is restarted. The runs are not touched.", "Kill", () =>
    forEach(boards, "Killed", (board) => post(board, "kill")),
  );

/** @param {Board[]} boards */
function remove(boards) {
  const keepers = boards.filter(({ keeps }) => keeps);
  const logs = keepers.length ? `So are the logs that tbhub keeps for ${named(keepers)}, which may be their only copy.` : "The runs are not touched.";
  confirm(`Delete ${named(boards)}?`, `A deleted board's link, share links and log are gone for good. ${logs}`, "Delete", async () => {
    await forEach(boards, "Deleted", ({ id, keeps }) => call("DELETE", `/${keeps ? "uploads" : "tensorboards"}/${id}`));
    document.dispatchEvent(new Event("deleted"));
  });
}

/** @param {Board[]} boards The list holds one board. */
function snapshot([board]) {
  const progress = h("progress", { "aria-label": "Copying", hidden: true });
  const fields = [
    h("p", {}, "A snapshot is a new board with a copy of what this one shows now. It never changes, and lasts when the logs are gone."),
    field("Name", input("name"), "Leave it empty to have one made up."),
    progress,
  ];
  formDialog(`Snapshot of ${board.name}`, fields, "Take snapshot", async ({ name }) => {
    /** @type {import("./types.js").Upload} */
    let made = await call("POST", `/tensorboards/${board.id}/snapshots`, { name: name.trim() || null });
    const path = `/uploads/${made.tensorboard.id}`;
    for (progress.hidden = false; made.state === "copying"; made = await sleep(200).then(() => get(path))) {
      if (made.totalBytes) Object.assign(progress, { max: made.totalBytes, value: made.bytes });
    }
    progress.hidden = true;
    if (made.state !== "frozen") {
      await call("DELETE", path).catch(() => {});
      throw new Error(`the snapshot has failed: ${made.message}`);
    }
    if (progress.isConnected) navigate(`/ui/boards/${made.tensorboard.id}`);
    toast(`The snapshot ${made.tensorboard.name} is complete${made.message && `, but ${made.message}`}.`, Boolean(made.message));
  });
}

/** @param {Board[]} boards The list holds one board. */
function rename([board]) {
  const fields = [
    field("Name", input("name", { value: board.name, required: true }), "The board's link and its share links stay the same."),
    field("Description", input("description", { value: board.hasOwnDescription ? board.description : "" }), "Lists show it in place of the paths."),
  ];
  formDialog(`Rename ${board.name}`, fields, "Save", ({ name, description }) => call("PATCH", `/tensorboards/${board.id}`, { name, description }));
}

/** @param {Board[]} boards */
async function copyLinks(boards) {
  if (await copyText(boards.map(({ url }) => url).join("\n"))) return toast(`Copied the link of ${named(boards)}.`);
  reveal("Links", "They work for those who may see the board.", boards.map(({ name, url }) => [name, url]));
}

/** @param {{name: string, url: string}[]} boards */
export function openInNewTabs(boards) {
  // A board's page must get no handle on this page, but `noopener` would hide whether the tab was blocked.
  const blocked = boards.filter(({ url }) => {
    const tab = open();
    if (tab) Object.assign(tab, { opener: null }).location.href = url;
    return !tab;
  });
  if (blocked.length) toast(["The browser blocked a new tab. Open ", blocked.map((board) => [openLink(board, board.name), " "]).flat()], true);
}

/** @param {{url: string}} board @param {string} label @param {import("./dom.js").Attributes} [attributes] */
const openLink = (board, label, attributes) => h("a", { href: board.url, target: "_blank", rel: "noopener", ...attributes }, label);

/**
 * Opens the dialog for share links, and sends `document` a `shared` event once they exist.
 * @param {Board[]} boards
 * @param {string} [view] The address of the page at which the link is to open.
 */
export function share(boards, view) {
  /** @type {Map<string, [string, string]>} The links outlast a failure midway, so that a retry makes none twice. */
  const links = new Map();
  const fields = [
    h("p", {}, "Anybody with the link can view the board, without an account, and do nothing else.", view && " It opens at the view that you have now."),
    field("Works for", input("lifespan", { placeholder: "7d" }), `Such as 12h or 30d${boards[0].keeps === "snapshot" ? ", or forever where an admin allows that" : ""}. Empty means 7 days, or the most that is allowed.`),
    field("Name", input("description", { placeholder: "Whom it is for" })),
  ];
  formDialog(`Share ${named(boards)}`, fields, "Create link", async (values) => {
    const request = { lifespan: withUnit(values, "lifespan", "d"), description: values.description, view };
    for (const board of boards.filter(({ id }) => !links.has(id))) {
      const { url } = await call("POST", `/tensorboards/${board.id}/shares`, request);
      links.set(board.id, [`Link to ${board.name}`, url]);
    }
    document.dispatchEvent(new Event("shared"));
    setTimeout(() => reveal("Share link", "Copy it now; it is not shown again. The board's page lists and revokes links.", [...links.values()]));
  });
}

/**
 * Launches a board, or finds the one that shows these sources already, and opens it in a new tab.
 * @param {object} request
 * @returns {Promise<Board>}
 */
export async function openTensorBoard(request, path = "/tensorboards") {
  const { tensorboard, reused, sourceWarnings, notes } = await call("POST", path, { reuse: true, ...request });
  const remarks = [...sourceWarnings, ...notes].map((remark) => `\n${remark}`);
  const link = h("a", { href: `/ui/boards/${tensorboard.id}` }, tensorboard.name);
  toast([link, reused ? " already shows this, and opens in a new tab." : " opens in a new tab.", ...remarks]);
  openInNewTabs([tensorboard]);
  return tensorboard;
}

/**
 * Returns buttons for the actions that apply to any of the boards.
 * @param {Board[]} boards
 * @param {"row" | "kept" | "page" | "tray"} place A row has room for only the usual actions. `kept` is a row of the uploads.
 */
export function actionsFor(boards, place) {
  const viewable = boards.filter((board) => !hasEnded(board));
  const editable = boards.filter(({ role }) => role !== "viewer");
  const killable = editable.filter((board) => !hasEnded(board));
  const brief = place === "row" || place === "kept";
  /** @param {string} label */
  const naming = (label) => ({ "aria-label": brief && `${label} ${boards[0].name}` });
  /** @param {string} label @param {Board[]} some @param {(boards: Board[]) => unknown} action @param {string} [style] */
  const offer = (label, some, action, style) => some.length > 0 && button(label, () => action(some), { class: style, ...naming(label) });
  return [
    place === "tray"
      ? offer("Open", viewable, openInNewTabs)
      : viewable.map((board) => openLink(board, brief ? "Open" : "Open TensorBoard", { class: brief ? "button" : "button primary", ...naming("Open") }))[0],
    place !== "tray" && viewable.map(({ id }) => h("a", { class: "button", href: `/ui/boards/${id}/runs`, ...naming("Runs of") }, "Runs"))[0],
    offer("Copy link", brief ? viewable : boards, copyLinks),
    offer("Share", brief ? killable : editable, share),
    !brief && boards.length === 1 && offer("Rename", editable, rename),
    place === "page" && offer("Snapshot", killable.filter(({ keeps }) => keeps !== "snapshot"), snapshot),
    offer("Restart", brief ? editable.filter(hasEnded) : editable, restart),
    place !== "kept" && offer("Kill", killable, kill, "danger"),
    offer("Delete", place === "row" ? editable.filter(hasEnded) : editable, remove, "danger"),
  ];
}

/** @param {number} id The ID of the experiment whose board the button starts, wakes or finds. */
export const experimentBoardButton = (id) =>
  button("Open TensorBoard", () => attempt(() => openTensorBoard({}, `/experiments/${id}/tensorboard`)), { class: "primary" });

/** @param {number} id The ID of the experiment whose board has the runs. */
export const experimentRunsButton = (id) =>
  button("Runs and charts", () => attempt(() => call("POST", `/experiments/${id}/tensorboard`).then(({ tensorboard }) => navigate(`/ui/boards/${tensorboard.id}/runs`))));
