// Finds the files that a board would read in a folder that was dropped or chosen.

/** @typedef {Map<string, () => Promise<File>>} Folder The keys are paths within the folder. */

const PROJECTOR_CONFIG = "projector_config.pbtxt";
const ASSET = /(?:tensor|metadata|image|bookmarks)_path[: \t]*(["'])((?:\\.|(?!\1)[^\n])*)\1/g;

/** @param {string} path */
const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);
/** @param {string} path */
export const isEventFile = (path) => nameOf(path).includes("tfevents");
/** @param {string} path */
const isLogFile = (path) => isEventFile(path) || nameOf(path) === PROJECTOR_CONFIG || /(^|\/)plugins\/profile\/|\.pt\.trace\.json(\.gz)?$/.test(path);

/** @param {any} entry @param {string} path @param {Folder} folder */
async function addEntry(entry, path, folder) {
  if (entry.isFile) return void folder.set(path, () => new Promise((resolve, reject) => entry.file(resolve, reject)));
  const reader = entry.createReader();
  for (;;) {
    /** @type {any[]} */
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!some.length) return;
    for (const inner of some) await addEntry(inner, path ? `${path}/${inner.name}` : inner.name, folder);
  }
}

/**
 * A single folder stands for what it holds, as on the command line. Call this within the drop's event.
 * @param {DataTransfer} transfer
 */
export async function droppedFolder(transfer) {
  const entries = Array.from(transfer.items).flatMap((item) => item.webkitGetAsEntry() ?? []);
  /** @type {Folder} */
  const folder = new Map();
  for (const entry of entries) await addEntry(entry, entries.length === 1 && entry.isDirectory ? "" : entry.name, folder);
  return folder;
}

/** @param {FileList} files @returns {Folder} */
export const chosenFolder = (files) => new Map(Array.from(files, (file) => [file.webkitRelativePath.replace(/^[^/]*\//, ""), async () => file]));

/** @param {string} text A string of protobuf's text format, in which bytes may be octal escapes. */
const unescaped = (text) => text.replace(/(?:\\[0-7]{3})+|\\(.)/g, (run, plain) => plain ?? new TextDecoder().decode(Uint8Array.from(run.split("\\").slice(1), (digits) => parseInt(digits, 8))));

/** @param {Folder} folder Empty files are left out. */
export async function logsIn(folder) {
  /** @type {Map<string, File>} */
  const logs = new Map();
  const wanted = new Set([...folder.keys()].filter(isLogFile));
  for (const path of wanted) {
    const file = await folder.get(path)?.();
    if (!file?.size) continue;
    logs.set(path, file);
    if (nameOf(path) !== PROJECTOR_CONFIG) continue;
    for (const [, , asset] of (await file.text()).matchAll(ASSET)) wanted.add(path.slice(0, -PROJECTOR_CONFIG.length) + unescaped(asset).replace(/^(\.\/)+/, ""));
  }
  return logs;
}
