import { ApiError } from "./api.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { options } from "./widgets.js";

/** @typedef {import("./dom.js").Content} Content */
/** @typedef {Record<string, string>} Values */

let lastId = 0;
export const newId = () => `id${++lastId}`;

/**
 * Lays out a control with its label, hint and error. The control's `name` must be the API's name for the field.
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Content} [hint]
 * @param {Content} [around] A larger element that holds the control, and is shown in its place.
 */
export function field(label, control, hint, around) {
  const id = (control.id = newId());
  control.setAttribute("aria-describedby", `${id}-problem ${id}-hint`);
  return h(
    "div",
    { class: "field" },
    h("label", { for: id }, label, !around && control),
    around,
    h("p", { class: "problem", role: "alert", id: `${id}-problem` }),
    h("p", { class: "quiet", id: `${id}-hint`, hidden: !hint }, hint),
  );
}

/** @param {string} name @param {import("./dom.js").Attributes} [attributes] */
export const input = (name, attributes) => h("input", { name, autocomplete: "off", autocapitalize: "none", spellcheck: "false", pattern: attributes?.required && ".*\\S.*", ...attributes });

/**
 * Adds the unit to a bare number, which the API would take for seconds or bytes. An empty value becomes null.
 * @param {Values} values
 * @param {string} name
 * @param {string} unit
 */
export function withUnit(values, name, unit) {
  const text = values[name].trim();
  if (Number(text) > 0) throw new Error(`${name}: add a unit, as in ${text}${unit}`);
  return text || null;
}

/**
 * Attaches a field's name to an error with this status, for a call in which only that field can cause it.
 * @param {string} name
 * @param {number} status
 * @returns {(error: ApiError) => never}
 */
export const blame = (name, status) => (error) => {
  throw error.status === status ? new ApiError(error.message, status, name) : error;
};

/** @param {string} name @param {[string | number, string][]} choices @param {string | number} [chosen] */
export const select = (name, choices, chosen = "") => h("select", { name }, options(choices, chosen));

/** @param {string} name @param {string} label @param {boolean} checked */
export const checkbox = (name, label, checked) => h("label", { class: "check" }, h("input", { type: "checkbox", name, checked }), label);

/** @param {HTMLFormElement} element */
export const valuesOf = (element) => /** @type {Values} */ (Object.fromEntries(new FormData(element)));

/**
 * Puts the error beside the control that the API names, or that its message begins with.
 * @param {HTMLFormElement} element
 * @param {Error} error
 * @param {HTMLElement} general The place for any other error.
 */
function showError(element, error, general) {
  const [prefix = "", path = ""] = /^(?:config:\d+: )?([\w.[\]]+): /.exec(error.message) ?? [];
  const names = [error instanceof ApiError && error.field, ...path.split(/[.[]/).reverse()];
  const control = names.map((name) => name && element.elements.namedItem(name)).find(Boolean);
  const place = control instanceof HTMLElement && document.getElementById(`${control.id}-problem`);
  if (!(control instanceof HTMLElement && place)) {
    general.textContent = sentence(error.message);
    return;
  }
  const isText = control instanceof HTMLTextAreaElement;
  place.textContent = sentence(isText ? error.message.replace(/^config:(\d+):/, "line $1:") : error.message.slice(prefix.length));
  control.setAttribute("aria-invalid", "true");
  control.closest("details")?.setAttribute("open", "");
  control.focus();
}

/**
 * Makes a form that keeps what was typed, whatever goes wrong.
 * @param {Content} fields
 * @param {Content} buttons
 * @param {(values: Values) => Promise<unknown>} submit
 */
export function form(fields, buttons, submit) {
  const general = h("p", { class: "problem", role: "alert" });
  const element = h("form", {}, fields, general, h("div", { class: "row" }, buttons));
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.hasAttribute("aria-busy")) return;
    element.setAttribute("aria-busy", "true");
    for (const place of element.querySelectorAll(".problem")) place.textContent = "";
    for (const control of element.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
    try {
      await submit(valuesOf(element));
    } catch (error) {
      showError(element, /** @type {Error} */ (error), general);
    }
    element.removeAttribute("aria-busy");
  };
  return element;
}

/** @param {import("./types.js").Workspace[]} workspaces @param {string | number} [chosen] */
export const workspaceChoice = (workspaces, chosen) =>
  select("workspaceId", workspaces.filter(({ role }) => role !== "viewer").map(({ id, name }) => [id, id === 1 ? "Private" : `Workspace ${name}`]), chosen);
