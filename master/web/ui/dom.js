// Builds elements, and updates them in place. Strings only ever become text.

import { withPrefix } from "./site.js";

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Child | (Child | Child[])[]} Content */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** An element keeps these as properties, not as attributes. */
const PROPERTIES = ["checked", "indeterminate", "onchange", "onclick", "onmousedown"];

/**
 * @param {Content[]} content
 * @returns {Node[]}
 */
function nodesOf(content) {
  return content
    .flat(2)
    .filter((child) => child !== false && child != null && child !== "")
    .map((child) => (child instanceof Node ? child : new Text(String(child))));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function" || PROPERTIES.includes(name)) Reflect.set(element, name, value);
    else if (name === "href" && typeof value === "string") element.setAttribute(name, withPrefix(value));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodesOf(content));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} [attributes]
 * @param {...Content} content
 */
export function h(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Content} content
 */
export function svg(tag, attributes, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/** @param {Node} node */
const keyOf = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of PROPERTIES) if (name in fresh) Reflect.set(old, name, Reflect.get(fresh, name));
  draw(old, [...fresh.childNodes]);
}

/**
 * Gives the parent this content. Elements with the same tag and `data-key` are kept, and with them the focus,
 * a selection of text and a click that is under way.
 * @param {Element} parent
 * @param {...Content} content
 */
export function draw(parent, ...content) {
  const hadFocus = parent.contains(document.activeElement) && document.activeElement;
  /** @type {Map<string, Node[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
  const wanted = nodesOf(content).map((fresh) => {
    const old = spare.get(keyOf(fresh))?.shift();
    if (old) update(old, fresh);
    return old ?? fresh;
  });
  for (const node of [...spare.values()].flat()) parent.removeChild(node);
  wanted.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
  if (!(hadFocus instanceof HTMLElement) || hadFocus === document.activeElement) return;
  // A focused element that was removed hands the focus to a neighbour.
  const nextFocus = hadFocus.isConnected ? hadFocus : parent.querySelector("a, button");
  if (nextFocus instanceof HTMLElement) nextFocus.focus({ preventScroll: true });
}
