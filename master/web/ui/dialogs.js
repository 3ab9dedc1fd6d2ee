// Dialogs, and the toasts at the foot of a view.
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { field, form, input, newId } from "./forms.js";
import { button } from "./widgets.js";

/** @typedef {import("./dom.js").Content} Content */

const TOAST_MS = 6000;

const toasts = h("div", { role: "status" });
/** Holds a view's actions on the ticked rows. */
export const tray = h("div");
export const dock = h("div", { class: "dock" }, toasts, tray);

/**
 * Shows a message for a few seconds. A bad message stays until it is closed.
 * @param {Content} content
 */
export function toast(content, bad = false) {
  const element = h("div", { class: `row toast ${bad ? "bad" : ""}` }, h("span", {}, content));
  element.append(button("×", () => element.remove(), { "aria-label": "Dismiss" }));
  toasts.replaceChildren(element);
  if (!bad) setTimeout(() => element.remove(), TOAST_MS);
}

/**
 * Runs an action that has no form to show its failure in, and shows a failure as a toast.
 * @param {() => Promise<unknown>} action
 */
export const attempt = (action) => action().catch((error) => toast(sentence(error.message), true));

/** @param {string} title @param {...Content} content */
export function dialog(title, ...content) {
  const id = newId();
  const element = h("dialog", { "aria-labelledby": id }, h("div", { class: "stack" }, h("h2", { id }, title), ...content));
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * The dialog closes once `submit` has succeeded.
 * @param {string} title
 * @param {Content} fields
 * @param {string} verb
 * @param {(values: import("./forms.js").Values) => Promise<unknown>} submit
 */
export function formDialog(title, fields, verb, submit, dangerous = false) {
  const buttons = [
    h("button", { class: dangerous ? "primary danger" : "primary" }, verb),
    button("Cancel", () => element.close(), { autofocus: dangerous }),
  ];
  const element = dialog(title, form(fields, buttons, (values) => submit(values).then(() => element.close())));
}

/** @param {string} question @param {string} consequence @param {string} verb @param {() => Promise<unknown>} action */
export const confirm = (question, consequence, verb, action) =>
  formDialog(question, h("p", { class: "text" }, consequence), verb, action, true);

/**
 * Shows text to be copied.
 * @param {string} title
 * @param {string} remark
 * @param {[string, string][]} items Labels and texts.
 */
export function reveal(title, remark, items) {
  const all = items.map(([, text]) => text).join("\n");
  const copier = button("Copy", () => copyText(all, element).then((done) => (copier.textContent = done ? "Copied" : "Select it, and copy it")), { class: "primary" });
  const element = dialog(
    title,
    h("p", {}, remark),
    items.map(([label, value]) => field(label, input("", { value, readonly: true, onfocus: (event) => event.target.select() }))),
    h("div", { class: "row" }, copier, button("Close", () => element.close())),
  );
}

/**
 * Returns whether the text was copied.
 * @param {string} text
 * @param {HTMLElement} [within] The dialog that is open, outside which nothing can be selected.
 */
export async function copyText(text, within = document.body) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Without TLS there is no `clipboard`.
    const focused = document.activeElement;
    const holder = within.appendChild(h("textarea", { class: "unseen" }, text));
    holder.select();
    const done = document.execCommand("copy");
    holder.remove();
    if (focused instanceof HTMLElement) focused.focus();
    return done;
  }
}
