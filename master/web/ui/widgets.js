// The small parts that views are made of.
import { h } from "./dom.js";
import { nonFiniteText, sentence } from "./format.js";

/** @typedef {import("./dom.js").Content} Content */
/** @typedef {import("./router.js").View} View */

/** @type {Record<string, string[]>} */
const TONES = {
  good: ["running", "ok", "completed", "succeeded", "connected", "active"],
  busy: ["queued", "pulling", "starting", "stopping", "terminating", "syncing", "draining", "awaiting upgrade", "partial", "slowest"],
  bad: ["failed", "out of memory", "error", "stale", "disconnected"],
};

const slow = new WeakSet();

/** @param {string} state */
export function badge(state) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(state)) ?? "";
  return h("span", { class: `badge ${tone}` }, state === "ok" ? "In sync" : sentence(state));
}

/** @param {import("./types.js").NonFinite | null | undefined} point */
export const nonFiniteBadge = (point) =>
  point && h("span", { class: "badge bad", title: nonFiniteText(point) }, `${point.value} at step ${point.step.toLocaleString("en")}`);

/**
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {import("./dom.js").Attributes} [attributes]
 */
export function button(label, onclick, attributes) {
  /** @param {MouseEvent} event A double click does not repeat an action that waits for the master. */
  function once(event) {
    const element = /** @type {HTMLElement} */ (event.currentTarget);
    if (event.detail > 1 && slow.has(element)) return;
    if (onclick(event) instanceof Promise) slow.add(element);
  }
  return h("button", { type: "button", onclick: once, "data-key": label, ...attributes }, label);
}

/** @param {Content} title @param {...Content} actions */
export const heading = (title, ...actions) =>
  h("div", { class: "head" }, h("h1", { tabindex: -1 }, title), h("div", { class: "row" }, ...actions));

/** @param {string} title @param {Content} action @param {...Content} content */
export const card = (title, action, ...content) =>
  h("section", { class: "card stack", "aria-label": title }, h("div", { class: "head" }, h("h2", {}, title), action), ...content);

/** @param {string} title @param {Content} advice @param {...Content} actions */
export const empty = (title, advice, ...actions) =>
  h("div", { class: "sheet empty", "data-key": "empty" }, h("h2", {}, title), h("p", {}, advice), ...actions);

export const loading = () => h("p", { class: "quiet" }, "Loading…");

/** @param {string} text @param {boolean} [bad] */
export const notice = (text, bad) => h("p", { class: bad ? "notice bad" : "notice", role: "status" }, sentence(text));

/** @param {Error} error */
export const failure = (error) => empty("This cannot be shown", `${sentence(error.message)}.`, h("a", { href: "/" }, "Go to the boards"));

/** @param {string} label @param {number} used @param {number | null} limit @param {(amount: number) => string} format */
export const gauge = (label, used, limit, format) =>
  h(
    "div",
    { class: "gauge" },
    h("span", {}, format(used), h("span", { class: "quiet" }, limit === null ? ", no limit" : ` of ${format(limit)}`)),
    limit !== null && h("progress", { value: limit ? used / limit : 1, "aria-label": label }),
  );

/** @param {Record<string, Content>} facts Empty facts are left out. */
export const facts = (facts) =>
  h("dl", {}, Object.entries(facts).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));

/**
 * Makes a field whose text goes into the view's query.
 * @param {View} view
 * @param {string} name
 * @param {string} label
 */
export function searchBox(view, name, label) {
  let timer = 0;
  const input = h("input", { type: "search", "aria-label": label, placeholder: label, value: view.get(name) });
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => view.signal.aborted || view.set({ [name]: input.value.trim() }, true), 150);
  };
  return input;
}

/** @param {[string | number, string][]} choices Values and labels. @param {string | number} chosen */
export const options = (choices, chosen) =>
  choices.map(([value, label]) => h("option", { value, selected: String(value) === String(chosen) }, label));

/** @param {View} view @param {string} name @param {string} label @param {[string | number, string][]} choices */
export const filter = (view, name, label, choices) =>
  h("select", { "aria-label": label, onchange: (event) => view.set({ [name]: event.target.value }) }, options(choices, view.get(name)));

/** @param {View} view */
export function mineOrAll(view) {
  const group = h("div", { class: "switch", role: "group", "aria-label": "Whose" });
  const choices = ["", "all"].map((who) => ({ who, element: button(who ? "All" : "Mine", () => view.set({ who })) }));
  view.withQuery(() => {
    for (const { who, element } of choices) element.setAttribute("aria-pressed", String(view.get("who") === who));
  });
  group.append(...choices.map(({ element }) => element));
  return group;
}
