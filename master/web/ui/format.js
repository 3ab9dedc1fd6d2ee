import { now } from "./api.js";
import { h } from "./dom.js";

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} state A state such as STATE_RUNNING. */
export const plainState = (state) => state.replace("STATE_", "").toLowerCase().replaceAll("_", " ");

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const number = bytes / 1024 ** power;
  return `${Number(number.toFixed(number < 10 ? 1 : 0))} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} ms */
export function span(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 90) return `${seconds} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

/** @param {unknown} value */
export const exact = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** @param {unknown} value A metric's value. Rounding never drops a digit before the point, or makes 0.999996 look like 1. */
export function scalar(value) {
  if (typeof value !== "number" || Number.isSafeInteger(value)) return exact(value);
  if (Math.abs(value) < 1e-4 || Number.isInteger(value)) return Number(value.toPrecision(3)).toExponential();
  const rounded = Number(Math.abs(value) >= 1e4 ? value.toFixed(1) : value.toPrecision(5));
  return String(Number.isInteger(rounded) ? Number(value.toPrecision(9)) : rounded);
}

/** @param {import("./types.js").NonFinite} point */
export const nonFiniteText = ({ metric, step, value }) => `${metric} is ${value} at step ${step.toLocaleString("en")}`;

/** @param {string} time */
export const fullTime = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} time @param {boolean} ahead */
function distanceTo(time, ahead) {
  const ms = Date.parse(time) - now();
  if (ahead) return `in ${span(ms)}`;
  return ms > -10000 ? "just now" : `${span(-ms)} ago`;
}

/**
 * The elements that `ago` and `until` make keep their text up to date.
 * @param {string} time
 */
export const ago = (time) => h("time", { datetime: time, title: fullTime(time), "data-clock": "ago" }, distanceTo(time, false));
/** @param {string} time */
export const until = (time) => h("time", { datetime: time, title: fullTime(time), "data-clock": "until" }, distanceTo(time, true));

setInterval(() => {
  for (const element of document.querySelectorAll("time")) {
    const text = element.dataset.clock && distanceTo(element.dateTime, element.dataset.clock === "until");
    if (text && text !== element.textContent) element.textContent = text;
  }
}, 1000);

/**
 * Shows the owner, and the workspace unless it is private.
 * @param {import("./types.js").Owned} thing
 */
export const ownerOf = (thing) => [
  h("span", { class: "short" }, thing.username),
  thing.workspaceId !== 1 && h("span", { class: "short quiet small" }, `in ${thing.workspaceName}`),
];

/** @param {import("./types.js").Owned} thing */
export const ownerText = (thing) => thing.username + (thing.workspaceId === 1 ? " (private)" : ` in ${thing.workspaceName}`);

/**
 * Prints YAML for a user to read, and to paste into the launch form.
 * @param {unknown} value
 * @returns {string}
 */
export function yaml(value, indent = "") {
  if (typeof value === "string" && /^[a-z/][\w./@-]*$/i.test(value) && !/^(true|false|null|yes|no|on|off)$/i.test(value)) return value;
  if (!value || typeof value !== "object" || Array.isArray(value) || !Object.keys(value).length) return JSON.stringify(value);
  return Object.entries(value)
    .map(([key, inner]) => {
      const text = yaml(inner, `${indent}  `);
      return `${indent}${key}:${text.startsWith(" ") ? "\n" : " "}${text}`;
    })
    .join("\n");
}
