import { withPrefix, withoutPrefix } from "./site.js";

/** @typedef {import("./types.js").User} User */

/** One visit to an address. The view's filters live in the query, so each state of the view has a link. */
export class View {
  #changed = new EventTarget();

  /**
   * @param {User} me
   * @param {string} id The ID in the address's path.
   * @param {AbortSignal} signal The signal aborts when the user has gone elsewhere.
   */
  constructor(me, id, signal) {
    this.me = me;
    this.id = id;
    this.signal = signal;
  }

  /** @param {string} text */
  set title(text) {
    document.title = `${text} · tbhub`;
  }

  /** @param {string} name */
  get(name) {
    return new URLSearchParams(location.search).get(name) ?? "";
  }

  /** @param {string} name */
  getAll(name) {
    return new URLSearchParams(location.search).getAll(name);
  }

  /**
   * Changes the query, and goes back to the first page unless `page` is among the changes.
   * @param {Record<string, string | number | string[]>} changes
   */
  set(changes, replace = false) {
    const url = new URL(location.href);
    for (const [name, value] of Object.entries({ page: "", ...changes })) {
      if (value === "" || Array.isArray(value)) url.searchParams.delete(name);
      else url.searchParams.set(name, String(value));
      if (Array.isArray(value)) for (const one of value) url.searchParams.append(name, one);
    }
    history[replace ? "replaceState" : "pushState"](null, "", url);
    this.#changed.dispatchEvent(new Event("change"));
  }

  /** @param {(signal: AbortSignal) => void} load Runs now, and again after each `set`, which ends the run before. */
  withQuery(load) {
    let run = new AbortController();
    this.signal.addEventListener("abort", () => run.abort());
    this.#changed.addEventListener("change", () => {
      run.abort();
      run = new AbortController();
      if (!this.signal.aborted) load(run.signal);
    });
    load(run.signal);
  }
}

/** @param {string} path */
export function navigate(path) {
  history.replaceState({ scrollY }, "");
  history.pushState(null, "", withPrefix(path));
  dispatchEvent(new PopStateEvent("popstate"));
  scrollTo(0, 0);
}

addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || link.target || link.hash) return;
  const path = withoutPrefix(link.pathname);
  if (link.origin !== location.origin || !(path === "/" || path?.startsWith("/ui/"))) return;
  event.preventDefault();
  navigate(link.href);
});
