// Added to a board's page, before TensorBoard's own script. It keeps the board awake while somebody
// may be looking, and explains an empty one.
(() => {
  "use strict";

  /** @typedef {{name: string, uri: string, state: string, message: string}} Source */
  /** @typedef {{running: boolean, step: string, heartbeatMs: number, sources: Source[]}} Standing */

  const settings = /** @type {HTMLScriptElement} */ (document.currentScript).dataset;
  const base = settings.base ?? "";
  const untouchedMs = Number(settings.untouchedMs) || Infinity;
  const EAGER_MS = 1000;
  const INPUTS = ["keydown", "pointerdown", "pointermove", "wheel"];

  let heartbeatMs = Number(settings.heartbeatMs);
  let touchedAt = Date.now();
  let unattended = false;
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

  const panel = element("section", "tbhub-panel");
  const notice = element("div", "tbhub-notice");
  notice.setAttribute("role", "status");

  /**
   * @param {string} text Empty takes the notice away.
   * @param {string} [action] The label of a button that loads the page again.
   */
  function tell(text, action) {
    if (!text) return notice.remove();
    if (notice.isConnected && notice.firstChild?.textContent === text) return;
    notice.replaceChildren(text);
    if (action) notice.appendChild(element("button", "", action)).onclick = () => location.reload();
    document.body.append(notice);
  }

  /** TensorBoard saves this setting only when the viewer changes it. */
  function refreshUnlessTurnedOff() {
    const key = "_tb_global_settings";
    try {
      localStorage.setItem(key, JSON.stringify({ autoReload: true, ...JSON.parse(localStorage.getItem(key) ?? "{}") }));
    } catch {
      // Storage is blocked, and TensorBoard cannot read its settings either.
    }
  }

  /** TensorBoard does not refresh a hidden tab and catches up when it is shown, so an unattended one poses as hidden. */
  function pause() {
    unattended = true;
    Object.defineProperty(document, "visibilityState", { configurable: true, value: "hidden" });
    tell("Paused, as nobody seems to be here. Move the pointer or press a key to go on.");
  }

  function attend() {
    touchedAt = Date.now();
    if (unattended) Reflect.deleteProperty(document, "visibilityState");
    unattended = false;
  }

  function onInput() {
    const wasPaused = unattended;
    attend();
    if (wasPaused) document.dispatchEvent(new Event("visibilitychange"));
  }

  /** @param {Window} frame Plugins such as the projector have frames of their own. */
  function listenForInput(frame) {
    try {
      for (const type of INPUTS) frame.addEventListener(type, onInput, { capture: true, passive: true });
      for (let index = 0; index < frame.length; index++) listenForInput(frame[index]);
    } catch {
      // It belongs to another origin.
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

  async function lookForCharts() {
    if (lookingForCharts) return;
    lookingForCharts = true;
    try {
      const response = await fetch(base + "data/plugins_listing");
      if (!response.ok) return;
      const any = Object.values(await response.json()).some((plugin) => plugin.enabled);
      // TensorBoard chooses a tab only while its page loads.
      if (any && content === "empty") location.reload();
      const isNews = !any && content === "unknown";
      content = any ? "charts" : "empty";
      if (isNews) void beat();
    } catch {
      // The next heartbeat looks again.
    } finally {
      lookingForCharts = false;
    }
  }

  /** @param {Response} response */
  async function takeIn(response) {
    if (response.status === 401) return tell("Your session has ended.", "Log in");
    const reply = await response.json();
    if (!response.ok) return tell(reply.error.error.split("\n")[0], response.status === 410 ? "Details" : undefined);
    const standing = /** @type {Standing} */ (reply);
    heartbeatMs = standing.heartbeatMs;
    tell(standing.running ? "" : standing.step);
    if (content === "empty") showSources(standing.sources);
    if (content !== "charts" && standing.running) void lookForCharts();
  }

  /** @param {number} delay */
  function beatIn(delay) {
    clearTimeout(timer);
    timer = setTimeout(beat, delay);
  }

  async function beat() {
    if (document.hidden || document.visibilityState === "hidden") return;
    if (Date.now() - touchedAt > untouchedMs) return pause();
    listenForInput(window);
    // Before the request, so that one which hangs does not end the beat.
    beatIn(heartbeatMs);
    const began = Date.now();
    try {
      await takeIn(await fetch(base + "_tbhub/heartbeat", { method: "POST" }));
    } catch {
      tell("tbhub cannot be reached. Trying again.");
    }
    const eager = content !== "charts" || (notice.isConnected && !notice.querySelector("button"));
    if (eager) beatIn(Math.min(heartbeatMs, EAGER_MS) - (Date.now() - began));
  }

  refreshUnlessTurnedOff();
  // Added before TensorBoard's own listener, which must find the tab attended again.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return;
    attend();
    void beat();
  });
  void beat();
})();
