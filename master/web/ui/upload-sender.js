// Sends an upload what it lacks of some files.
import { ApiError, get, query, send, sleep } from "./api.js";
import { isEventFile } from "./dropped-logs.js";

/** @typedef {{path: string, size: number, crc32: number, partialSize: number, partialCrc32: number, stored?: boolean, refusal?: string}} Stored */
/** @typedef {{path: string, offset: number, size: number, crc32: number, total: number}} Piece */

const BATCH_BYTES = 8 << 20;
const BATCH_PIECES = 256;
const MAX_WHOLE_FILE_BYTES = 2 ** 31;
const MAX_PATH_BYTES = 800;
const MAX_TRIES = 60;

/** @param {Blob} blob @returns {Promise<Blob>} */
const packed = (blob) => new Response(blob.stream().pipeThrough(new /** @type {any} */ (window).CompressionStream("gzip"))).blob();

/** @param {Blob} blob A browser has no other way to this checksum than the end of gzip's format. */
const crc32 = async (blob) => new DataView(await (await packed(blob)).slice(-8).arrayBuffer()).getUint32(0, true);

/** @param {string} base */
async function storedFiles(base) {
  /** @type {Map<string, Stored>} */
  const files = new Map();
  for (let after = "", hasMore = true; hasMore; ) {
    const page = await get(`${base}${query({ after })}`);
    for (const file of page.files) files.set((after = file.path), file);
    hasMore = page.hasMore;
  }
  return files;
}

/**
 * Returns null if the master has all of the file, and false if it has another event file of that name or would refuse this one.
 * @param {string} path
 * @param {File} file
 * @param {Stored | undefined} stored
 * @returns {Promise<Piece | null | false>}
 */
async function nextPiece(path, file, stored) {
  const total = isEventFile(path) ? 0 : file.size;
  if (total > MAX_WHOLE_FILE_BYTES || new Blob([path]).size > MAX_PATH_BYTES || /\p{Cc}/u.test(path)) return false;
  const from = (offset = 0, crc = 0) => (offset < file.size ? { path, offset, size: Math.min(BATCH_BYTES, file.size - offset), crc32: crc, total } : null);
  if (!stored) return from();
  /** @param {number} size @param {number} crc */
  const beginsWith = async (size, crc) => stored.stored || (size <= file.size && (await crc32(file.slice(0, size))) === crc);
  if (!total) return (await beginsWith(stored.size, stored.crc32)) && from(stored.size, stored.crc32);
  if (stored.partialSize > 0 && stored.partialSize < total && (await beginsWith(stored.partialSize, stored.partialCrc32))) return from(stored.partialSize, stored.partialCrc32);
  return stored.size === total && (await beginsWith(total, stored.crc32)) ? null : from();
}

/** @param {string} base @param {Piece[]} pieces @param {Blob[]} blobs @param {AbortSignal} signal @returns {Promise<Stored[]>} */
async function sendBatch(base, pieces, blobs, signal) {
  const list = pieces.map((piece, index) => ({ ...piece, packedSize: blobs[index].size }));
  const body = new Blob([JSON.stringify({ pieces: list }), "\n", ...blobs]);
  for (let tries = 1; ; tries++) {
    try {
      return (await (await send(base, { method: "POST", body, signal })).json()).files;
    } catch (error) {
      if (!(error instanceof ApiError && [0, 429, 503].includes(error.status)) || signal.aborted || tries === MAX_TRIES) throw error;
      await sleep(1000, signal);
    }
  }
}

/**
 * Returns the paths of the files that were left out.
 * @param {string} id
 * @param {Map<string, File>} logs
 * @param {AbortSignal} signal
 * @param {(bytes: number) => void} onProgress Gets how much of the files the master has.
 */
export async function sendLogs(id, logs, signal, onProgress) {
  const base = `/uploads/${id}/files`;
  const stored = await storedFiles(base);
  const [queue, leftOut, done] = [[...logs], /** @type {string[]} */ ([]), new Map()];
  for (let bytes = 0, conflicts = 0; queue.length; onProgress(bytes)) {
    const [pieces, blobs, taken] = [/** @type {Piece[]} */ ([]), /** @type {Blob[]} */ ([]), /** @type {[string, File][]} */ ([])];
    for (let room = BATCH_BYTES; queue.length && pieces.length < BATCH_PIECES; queue.pop()) {
      const [path, file] = queue[queue.length - 1];
      // A browser cannot read a file that has changed since it was dropped.
      let piece = await nextPiece(path, file, stored.get(path)).catch(() => /** @type {const} */ (false));
      const blob = piece && piece.size <= room && (await packed(file.slice(piece.offset, piece.offset + piece.size)).catch(() => void (piece = false)));
      const reached = piece ? piece.offset : file.size;
      bytes += reached - (done.get(path) ?? 0);
      done.set(path, reached);
      if (piece === false) leftOut.push(path);
      if (!piece) continue;
      if (!blob) break;
      room -= piece.size;
      pieces.push(piece);
      blobs.push(blob);
      taken.push([path, file]);
    }
    for (const answer of pieces.length ? await sendBatch(base, pieces, blobs, signal) : []) {
      if (answer.refusal) throw new Error(`${answer.path} was not stored: ${answer.refusal}`);
      if (!answer.stored && ++conflicts > MAX_TRIES * BATCH_PIECES) throw new Error(`another client keeps changing ${answer.path}`);
      stored.set(answer.path, answer);
    }
    queue.push(...taken);
  }
  return leftOut;
}
