// The list of uploads and snapshots, and the place to drop a folder on.
import { call, get, poll, query } from "./api.js";
import { actionsFor } from "./board-actions.js";
import { boardLink } from "./boards.js";
import { attempt, formDialog, toast } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { chosenFolder, droppedFolder, logsIn } from "./dropped-logs.js";
import { ago, counted, ownerOf, sentence, size } from "./format.js";
import { field, input, workspaceChoice } from "./forms.js";
import { navigate } from "./router.js";
import { PREFIX, SETTINGS } from "./site.js";
import { pageOf, pager, table } from "./table.js";
import { sendLogs } from "./upload-sender.js";
import { button, card, empty, failure, heading, loading, mineOrAll, notice } from "./widgets.js";

/** @typedef {import("./types.js").Upload} Upload */

const REFRESH_MS = 3000;

/** @type {import("./table.js").Column<Upload>[]} */
const COLUMNS = [
  {
    title: "Board",
    main: true,
    style: "wide",
    cell: ({ tensorboard, message }) => [boardLink(tensorboard), h("span", { class: "clamp quiet small" }, message ? sentence(message) : tensorboard.description)],
  },
  { title: "Kind", cell: ({ tensorboard, state }) => sentence(tensorboard.keeps ?? "") + (["open", "frozen"].includes(state) ? "" : ` (${state})`) },
  { title: "Owner", cell: ({ tensorboard }) => ownerOf(tensorboard) },
  { title: "Size", cell: ({ bytes, files }) => `${size(bytes)} in ${counted(files, "file")}` },
  { title: "Changed", cell: ({ updateTime }) => ago(updateTime) },
  { title: "Actions", style: "actions", cell: ({ tensorboard }) => actionsFor([tensorboard], "kept") },
];

/** @param {Promise<import("./dropped-logs.js").Folder>} folder */
async function askToUpload(folder) {
  const [logs, { workspaces }] = await Promise.all([folder.then(logsIn), get("/workspaces")]);
  if (!logs.size) throw new Error("that folder has no event files");
  const total = [...logs.values()].reduce((sum, file) => sum + file.size, 0);
  const progress = h("progress", { "aria-label": "Uploading", max: total, value: 0, hidden: true });
  const fields = [
    h("p", {}, `A board reads ${counted(logs.size, "file")} of this folder, which take ${size(total)}. Nothing else is sent.`),
    field("Name", input("name"), "An upload of this name is added to. Leave it empty to have one made up."),
    field("Workspace", workspaceChoice(workspaces), "Its members can open the board."),
    progress,
  ];
  const closing = new AbortController();
  /** The board outlasts a failure midway, so that a retry resumes. */
  let madeUpName = "";
  formDialog("Upload logs", fields, "Upload", async ({ name, workspaceId }) => {
    const { tensorboard } = await call("POST", "/uploads", { name: name.trim() || madeUpName || null, workspaceId });
    if (!name.trim()) madeUpName = tensorboard.name;
    progress.hidden = false;
    const leftOut = await sendLogs(tensorboard.id, logs, closing.signal, (bytes) => (progress.value = bytes));
    await call("POST", `/uploads/${tensorboard.id}/finish`);
    navigate(`/ui/boards/${tensorboard.id}`);
    const advice = "they are being written, are over a limit, or differ from the stored event files. `tbhub upload` says which, and can follow a training.";
    toast(leftOut.length ? `Left out ${counted(leftOut.length, "file")}, such as ${leftOut[0]}: ${advice}` : `Uploaded ${size(total)}.`, leftOut.length > 0);
  });
  progress.closest("dialog")?.addEventListener("close", () => closing.abort());
}

/** Lets a folder be dropped anywhere on the web UI. */
export function acceptDrops() {
  /** @param {DragEvent} event */
  const take = (event) => Boolean(event.dataTransfer?.types.includes("Files")) && (event.preventDefault(), true);
  addEventListener("dragover", take);
  addEventListener("drop", (event) => take(event) && attempt(() => askToUpload(droppedFolder(/** @type {DataTransfer} */ (event.dataTransfer)))));
}

function waysToUpload() {
  const chooser = h("input", { type: "file", hidden: true });
  chooser.webkitdirectory = true;
  chooser.onchange = () => {
    const folder = chosenFolder(/** @type {FileList} */ (chooser.files));
    chooser.value = "";
    void attempt(() => askToUpload(Promise.resolve(folder)));
  };
  return h("div", { class: "drop stack" }, h("p", {}, "Drop a folder of runs anywhere on this page."), button("Choose a folder", () => chooser.click(), { class: "primary" }), chooser);
}

export function pythonCard() {
  const path = `/python/${SETTINGS.wheel}`;
  const address = location.origin + PREFIX;
  const lines = `pip install ${address}${path}\npython -m tbhub login ${address}\npython -m tbhub upload runs --name my-runs`;
  const download = h("a", { href: path, download: true }, "download the package");
  return card("From any machine with Python", null, h("pre", {}, lines), h("p", { class: "quiet small" }, "If pip does not trust this master's certificate, ", download, " and install that file."));
}

/** @param {import("./router.js").View} view */
export function uploadsView(view) {
  view.title = "Uploads";
  const [list, ways, usage] = [h("div", {}, loading()), h("div", { class: "columns" }), h("span", { class: "quiet" })];
  /** @param {{uploads: Upload[], pagination: import("./types.js").Pagination, enabled: boolean, usedBytes: number, quotaBytes: number | null}} answer */
  function show({ uploads, pagination, enabled, usedBytes, quotaBytes }) {
    if (!ways.firstChild) draw(ways, enabled ? waysToUpload() : notice("This cluster keeps no uploads. An admin can set uploads.storage in the master's config."), pythonCard());
    usage.textContent = `Yours take ${size(usedBytes)}${quotaBytes ? ` of ${size(quotaBytes)}` : ""}.`;
    const none = () => empty("No uploads yet", "Logs that you upload, and snapshots of boards, are kept here until you delete them.");
    draw(list, uploads.length ? table({ label: "Uploads", rows: uploads, key: ({ tensorboard }) => tensorboard.id, columns: COLUMNS, footer: pager(view, pagination) }) : none());
  }
  view.withQuery((signal) => {
    const refresh = poll(() => get(`/uploads${query({ all: Boolean(view.get("who")), ...pageOf(view) })}`), REFRESH_MS, signal, show, (error) => draw(list, failure(error)));
    document.addEventListener("deleted", () => refresh(), { signal });
  });
  return [heading("Uploads"), ways, h("div", { class: "row filters" }, mineOrAll(view), usage), list];
}
