// The master's API, and the state of the connection to it.

import { PREFIX } from "./site.js";

const RETRY_MS = 1000;
/** The master sends a line on a followed route every 5 s, so a longer silence means a lost connection. */
const SILENCE_MS = 12000;
const TIMEOUT_MS = 65000;

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status The status is zero if the master was not reached.
   * @param {string} [field]
   */
  constructor(message, status, field) {
    super(message);
    this.status = status;
    this.field = field;
  }
}

/** The shell's handlers for a lost connection and an ended session. `onExpired` resolves once there is a session again. */
export const connection = {
  onReachable: (/** @type {boolean} */ _reachable) => {},
  onExpired: async () => {},
};

let clockOffset = 0;
/** Returns the master's time, because this machine's clock may be off. */
export const now = () => Date.now() + clockOffset;

/**
 * @param {number} ms
 * @param {AbortSignal} [signal] Ends the wait early.
 * @returns {Promise<void>}
 */
export function sleep(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", end);
  });
}

/** @param {Record<string, string | string[] | number | boolean | null | undefined>} fields Empty fields are left out, and a list is repeated. */
export function query(fields) {
  const given = Object.entries(fields).filter(([, value]) => value);
  return `?${new URLSearchParams(given.flatMap(([name, values]) => [values].flat().map((value) => [name, String(value)])))}`;
}

function unreachable() {
  connection.onReachable(false);
  return new ApiError("The master cannot be reached. Try again when the connection is back.", 0);
}

/**
 * Sends a request, and fails on an ended session where `call` would wait for a login.
 * @param {string} path
 * @param {RequestInit} [init]
 */
export async function send(path, init) {
  const response = await fetch(`${PREFIX}/api/v1${path}`, init).catch(() => null);
  if (!response && init?.signal?.aborted) throw new ApiError("The master did not answer in time.", 0);
  // A response that is not JSON comes from a proxy in front of the master.
  if (!response?.headers.get("Content-Type")?.includes("json")) throw unreachable();
  connection.onReachable(true);
  if (response.ok) return response;
  const { error } = await response.json();
  throw new ApiError(error.error, response.status, error.field);
}

/**
 * @param {string} path
 * @param {() => RequestInit} init
 */
async function sendInSession(path, init) {
  for (;;) {
    try {
      return await send(path, init());
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 401)) throw error;
      await connection.onExpired();
    }
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const response = await sendInSession(path, () => {
    const limit = new AbortController();
    setTimeout(() => limit.abort(), TIMEOUT_MS);
    return { method, body: JSON.stringify(body), signal: limit.signal };
  });
  return response.json().catch(() => Promise.reject(unreachable()));
}

/** @param {string} path */
export const get = (path) => call("GET", path);

/**
 * Waits until the signal aborts, because a board may take minutes to index its logs.
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function getPatiently(path, signal) {
  const response = await sendInSession(path, () => ({ signal }));
  return response.json().catch(() => Promise.reject(new ApiError("The answer broke off.", 0)));
}

/**
 * Returns whether a retry may succeed.
 * @param {unknown} error
 */
const isTransient = (error) => !(error instanceof ApiError) || error.status === 0 || error.status >= 500;

/**
 * Runs `work` again and again while the tab is visible. A hidden tab gives its connections back, since a browser
 * has only six for all its tabs.
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<unknown>} work
 * @param {(error: ApiError) => void} onError
 */
async function repeat(signal, work, onError) {
  while (!signal.aborted) {
    const round = new AbortController();
    const end = () => round.abort();
    signal.addEventListener("abort", end);
    document.addEventListener("visibilitychange", end);
    try {
      await (document.hidden ? sleep(TIMEOUT_MS, round.signal) : work(round.signal));
    } catch (error) {
      if (!round.signal.aborted) {
        if (!(error instanceof ApiError)) throw error;
        if (error.status !== 0) onError(error);
        if (!isTransient(error)) return;
        await sleep(RETRY_MS, round.signal);
      }
    } finally {
      signal.removeEventListener("abort", end);
      document.removeEventListener("visibilitychange", end);
    }
  }
}

/**
 * Passes on the lines of a stream, as many at a time as have come.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(lines: any[]) => void} onLines
 * @param {number} [silenceMs] After this long without a byte, the connection counts as lost.
 */
async function readLines(path, signal, onLines, silenceMs) {
  const response = await sendInSession(path, () => ({ signal }));
  const reader = /** @type {ReadableStream<Uint8Array>} */ (response.body).getReader();
  const decoder = new TextDecoder();
  for (let rest = "", silent = false; ; ) {
    const timer = silenceMs && setTimeout(() => ((silent = true), reader.cancel()), silenceMs);
    const piece = await reader.read().catch(() => null);
    clearTimeout(timer);
    if (signal.aborted) return;
    if (silent) throw unreachable();
    if (!piece || piece.done) return;
    const lines = (rest + decoder.decode(piece.value, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    onLines(lines.map((line) => JSON.parse(line)));
  }
}

/**
 * Passes on a route's answer now, and again whenever the master pushes another.
 * @param {string} path The path must have a query, even an empty one.
 * @param {AbortSignal} signal
 * @param {(answer: any) => void} onAnswer
 * @param {(error: ApiError) => void} onError
 */
export function follow(path, signal, onAnswer, onError) {
  /** @param {{time?: string, result?: unknown}[]} lines An error line is ignored, as the next request gets its status. */
  const take = (lines) => {
    for (const line of lines) {
      if (line.time) clockOffset = Date.parse(line.time) - Date.now();
      if (line.result) onAnswer(line.result);
    }
  };
  /** @param {AbortSignal} round */
  const work = (round) => readLines(`${path}&follow=true`, round, take, SILENCE_MS).then(() => sleep(100, round));
  void repeat(signal, work, onError);
}

/**
 * Passes on a task's newest log lines, and then each new one. It polls each second, so that a view holds only one
 * of the browser's connections.
 * @param {string} id
 * @param {number} tail
 * @param {AbortSignal} signal
 * @param {(lines: {id: string, timestamp: string, level: string, log: string, rankId?: number}[]) => void} onLines
 */
export function followLog(id, tail, signal, onLines) {
  let offset = "";
  /** @param {AbortSignal} round */
  async function work(round) {
    await readLines(`/tasks/${id}/logs${query({ offset, tail })}`, round, (lines) => {
      offset = lines.at(-1)?.result.id ?? offset;
      onLines(lines.map((line) => line.result));
    });
    await sleep(RETRY_MS, round);
  }
  void repeat(signal, work, () => {});
}

/**
 * Polls for an answer that the master does not push.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {number} everyMs
 * @param {AbortSignal} signal
 * @param {(answer: T) => void} onAnswer
 * @param {(error: ApiError) => void} onError
 * @returns {() => void} A function that polls again at once.
 */
export function poll(load, everyMs, signal, onAnswer, onError) {
  let pause = new AbortController();
  /** @param {AbortSignal} round */
  async function work(round) {
    pause = new AbortController();
    round.addEventListener("abort", () => pause.abort());
    const answer = await load(round);
    if (!signal.aborted) onAnswer(answer);
    await sleep(everyMs, pause.signal);
  }
  void repeat(signal, work, onError);
  return () => pause.abort();
}
