// This script runs in a board's page, before TensorBoard's own. It keeps the board awake while somebody
// may be looking, shows its name, explains an empty board, and says when the charts are out of date.
(() => {
  "use strict";

  /** @typedef {{name: string, uri: string, state: string, message: string}} Source */
  /** @typedef {{since: string, cause: string}} Stale */
  /** @typedef {{running: boolean, name: string, location: string, step: string, heartbeatMs: number, sources: Source[], stale: Stale | null}} Heartbeat */

  const settings = /** @type {HTMLScriptElement} */ (document.currentScript).dataset;
  const base = settings.base ?? "";
  const untouchedMs = Number(settings.untouchedMs) || Infinity;
  const EAGER_MS = 1000;
  const STALE_MS = 5000;
  const TIMEOUT_MS = 15000;
  const OURS = "tbhub";
  const INPUTS = ["keydown", "pointerdown", "pointermove", "wheel"];

  let heartbeatMs = Number(settings.heartbeatMs);
  let touchedAt = Date.now();
  let unattended = false;
  let posingAsHidden = false;
  let beating = false;
  let timer = 0;
  /** @type {"unknown" | "empty" | "charts"} */
  let content = "unknown";
  let lookingForCharts = false;

  /**
   * @param {string} tag
   * @param {string} className
   * @param {...(Node | string)} children
   */
  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  const boardName = element("b", "", settings.name ?? "");
  const boardLocation = element("span", "");

  /** Adds the bar above TensorBoard. Of the web UI, the holder of a share link gets only the runs. */
  function addBar() {
    /** @param {string} label @param {string} path */
    const link = (label, path) => Object.assign(element("a", "", label), { href: settings.home + path });
    const bar = element("nav", "tbhub-bar", boardName, boardLocation);
    bar.setAttribute("aria-label", "tbhub");
    const page = `ui/boards/${settings.id}`;
    const isUser = settings.id && !("isGuest" in settings);
    if (isUser) bar.prepend(link("← tbhub", ""));
    if (settings.id) bar.append(link("Runs", `${page}/runs`));
    if (isUser) bar.append(link("Details", page));
    if ("mayShare" in settings) {
      const share = bar.appendChild(Object.assign(link("Share", `${page}?share`), { target: "_blank" }));
      // TensorBoard keeps its pins, filters and smoothing in the address.
      share.onclick = share.onpointerdown = () => void (share.href = `${settings.home}${page}?share=${encodeURIComponent(location.search + location.hash)}`);
    }
    document.body.prepend(bar);
  }

  /** @param {Heartbeat} heartbeat TensorBoard itself takes the name for the tab's title, but only when it refreshes. */
  function showName({ name, location: sources }) {
    if (document.title === boardName.textContent) document.title = name;
    if (boardName.textContent !== name) boardName.textContent = name;
    if (boardLocation.textContent !== sources) boardLocation.title = boardLocation.textContent = sources;
  }

  const panel = element("section", "tbhub-panel");
  const notice = element("div", "tbhub-notice");
  notice.setAttribute("role", "status");
  const staleBar = element("div", "tbhub-stale");
  staleBar.setAttribute("role", "alert");

  /**
   * @param {string} text An empty text removes the notice.
   * @param {string} [action] The label of a button that loads the page again.
   */
  function showNotice(text, action) {
    if (!text) return notice.remove();
    if (notice.isConnected && notice.firstChild?.textContent === text) return;
    notice.replaceChildren(text);
    if (action) notice.appendChild(element("button", "", action)).onclick = () => location.reload();
    document.body.append(notice);
  }

  /** A sandboxed page may have no storage, cookies or workers, and TensorBoard stops at the first refusal. */
  function standInForOrigin() {
    for (const name of ["localStorage", "sessionStorage"]) {
      const items = new Map();
      const value = {
        getItem: (/** @type {string} */ key) => items.get(key) ?? null,
        setItem: (/** @type {string} */ key, /** @type {unknown} */ item) => void items.set(key, String(item)),
        removeItem: (/** @type {string} */ key) => void items.delete(key),
      };
      Reflect.defineProperty(window, name, { value });
    }
    Reflect.defineProperty(document, "cookie", { get: () => "", set: () => {} });
    // Without this, TensorBoard draws its charts in the page itself.
    Reflect.deleteProperty(window, "OffscreenCanvas");
  }

  /** Turns on auto-reload by default. TensorBoard saves this setting only when the viewer changes it. */
  function refreshUnlessTurnedOff() {
    const key = "_tb_global_settings";
    try {
      localStorage.setItem(key, JSON.stringify({ autoReload: true, ...JSON.parse(localStorage.getItem(key) ?? "{}") }));
    } catch {
      // Storage is blocked, and TensorBoard cannot read its settings either.
    }
  }

  /**
   * TensorBoard does not refresh a hidden tab and catches up when it is shown, so the tab poses as hidden
   * while it is unattended or its board does not run. Held requests would take all six of the browser's
   * connections, and with them the heartbeats of other boards.
   * @param {boolean} wanted
   */
  function holdRefreshes(wanted) {
    if (posingAsHidden === wanted) return;
    if (wanted) {
      Reflect.defineProperty(document, "visibilityState", { configurable: true, value: "hidden" });
    } else {
      Reflect.deleteProperty(document, "visibilityState");
      document.dispatchEvent(new CustomEvent("visibilitychange", { detail: OURS }));
    }
    posingAsHidden = wanted;
  }

  const isHidden = () => document.hidden || (!posingAsHidden && document.visibilityState === "hidden");

  function pause() {
    unattended = true;
    holdRefreshes(true);
    showNotice("Paused, as nobody seems to be here. Move the pointer or press a key to go on.");
  }

  function resume() {
    touchedAt = Date.now();
    unattended = false;
    holdRefreshes(true);
    void beat();
  }

  function onInput() {
    touchedAt = Date.now();
    if (unattended) resume();
  }

  /** @param {Window} frame Plugins such as the projector have frames of their own. */
  function listenForInput(frame) {
    try {
      for (const type of INPUTS) frame.addEventListener(type, onInput, { capture: true, passive: true });
      for (let index = 0; index < frame.length; index++) listenForInput(frame[index]);
    } catch {
      // The frame belongs to another origin.
    }
  }

  /** @param {Source[]} sources */
  function showSources(sources) {
    const rows = sources.flatMap((source) => [
      element("dt", "", source.uri || source.name),
      element("dd", source.state, source.message || "Its event files hold no summaries yet."),
    ]);
    const list = element("dl", "", ...rows);
    if (panel.lastChild?.isEqualNode(list)) return;
    panel.replaceChildren(
      element("h2", "", "No charts yet"),
      element("p", "", "They will show here by themselves when data arrives."),
      list,
    );
    document.body.append(panel);
  }

  /** @param {Stale | null} stale */
  function showStale(stale) {
    if (!stale || content === "empty") return staleBar.remove();
    const since = new Date(stale.since).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    const headline = element("b", "", `These charts have not been kept up to date since ${since}.`);
    const cause = stale.cause ? `The cause: ${stale.cause}.` : "Whoever shared this board can see why.";
    if (staleBar.textContent !== `${headline.textContent} ${cause}`) staleBar.replaceChildren(headline, " ", cause);
    if (!staleBar.isConnected) document.body.append(staleBar);
  }

  async function lookForCharts() {
    if (lookingForCharts) return;
    lookingForCharts = true;
    try {
      const response = await fetch(base + "data/plugins_listing");
      if (!response.ok) return;
      const any = Object.values(await response.json()).some((plugin) => plugin.enabled);
      // TensorBoard chooses a tab only while its page loads.
      if (any && content === "empty") location.reload();
      const isNewlyEmpty = !any && content === "unknown";
      content = any ? "charts" : "empty";
      if (isNewlyEmpty) void beat();
    } catch {
      // The next heartbeat checks again.
    } finally {
      lookingForCharts = false;
    }
  }

  /** @param {Response} response */
  async function handleHeartbeat(response) {
    if (response.status === 401) return showNotice("Your session has ended.", "Log in");
    const reply = await response.json();
    holdRefreshes(!reply.running);
    if (!response.ok) return showNotice(reply.error.error.split("\n")[0], response.status === 410 ? "Details" : undefined);
    const heartbeat = /** @type {Heartbeat} */ (reply);
    heartbeatMs = heartbeat.heartbeatMs;
    showName(heartbeat);
    showNotice(heartbeat.running ? "" : heartbeat.step);
    if (content === "empty") showSources(heartbeat.sources);
    showStale(heartbeat.stale);
    if (content !== "charts" && heartbeat.running) void lookForCharts();
  }

  async function beat() {
    if (beating || isHidden()) return;
    if (Date.now() - touchedAt > untouchedMs) return pause();
    listenForInput(window);
    clearTimeout(timer);
    beating = true;
    const began = Date.now();
    const limit = new AbortController();
    const deadline = setTimeout(() => limit.abort(), TIMEOUT_MS);
    try {
      await handleHeartbeat(await fetch(base + "_tbhub/heartbeat", { method: "POST", signal: limit.signal }));
    } catch {
      showNotice("tbhub cannot be reached. Trying again.");
    }
    clearTimeout(deadline);
    beating = false;
    const isFinal = notice.isConnected && notice.querySelector("button");
    const eager = !isFinal && (content !== "charts" || notice.isConnected);
    const interval = Math.min(heartbeatMs, eager ? EAGER_MS : Infinity, staleBar.isConnected ? STALE_MS : Infinity);
    timer = setTimeout(beat, interval - (Date.now() - began));
  }

  if ("isEmbedded" in settings) standInForOrigin();
  refreshUnlessTurnedOff();
  if (document.body) addBar();
  else document.addEventListener("DOMContentLoaded", addBar);
  // This listener is added before TensorBoard's own, which must not refresh a board that may be asleep.
  document.addEventListener("visibilitychange", (event) => {
    if (!isHidden() && !(event instanceof CustomEvent && event.detail === OURS)) resume();
  });
  void beat();
})();
