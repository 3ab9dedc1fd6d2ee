// A text field that offers completions, and one that collects several values.
import { draw, h } from "./dom.js";
import { newId } from "./forms.js";
import { button } from "./widgets.js";

/** @typedef {{value: string, label?: string}} Offer */
/** @typedef {(typed: string) => Promise<{offers: Offer[], remark?: string}>} Suggest */

const TYPING_MS = 120;

/**
 * Adds completions to a text field. The arrows choose one, Enter takes it, and Escape closes the list.
 * @param {HTMLInputElement} control
 * @param {Suggest} suggest
 * @param {(offer: Offer) => void} take
 */
export function withCompletion(control, suggest, take) {
  const list = h("ul", { role: "listbox", id: newId(), "aria-label": "Suggestions", hidden: true, tabindex: -1 });
  /** @type {Awaited<ReturnType<Suggest>>} */
  let found = { offers: [] };
  let active = -1;
  let timer = 0;

  function show(open = true) {
    const { offers, remark } = found;
    list.hidden = !open || !(offers.length || remark);
    if (list.hidden) active = -1;
    const items = offers.map((offer, index) =>
      h("li", { role: "option", id: `${list.id}-${index}`, "aria-selected": String(index === active), onclick: () => choose(offer) }, offer.label ?? offer.value),
    );
    draw(list, items, remark && h("li", { class: "quiet small", role: "presentation" }, remark));
    control.setAttribute("aria-expanded", String(!list.hidden));
    control.setAttribute("aria-activedescendant", active < 0 ? "" : `${list.id}-${active}`);
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function ask() {
    clearTimeout(timer);
    active = -1;
    const asked = (timer = setTimeout(async () => {
      const answer = await suggest(control.value).catch((error) => ({ offers: [], remark: error.message }));
      if (asked !== timer) return;
      found = answer;
      active = -1;
      show(document.activeElement === control);
    }, TYPING_MS));
  }

  function close() {
    clearTimeout(timer);
    timer = 0;
    show(false);
  }

  /** @param {Offer} offer */
  function choose(offer) {
    take(offer);
    close();
    if (control.value) ask();
  }

  for (const [name, value] of Object.entries({ role: "combobox", "aria-autocomplete": "list", "aria-controls": list.id, "aria-expanded": "false" })) {
    control.setAttribute(name, value);
  }
  list.onmousedown = (event) => event.preventDefault();
  control.addEventListener("input", ask);
  control.addEventListener("click", ask);
  control.addEventListener("blur", close);
  control.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) {
      ask();
    } else if (step) {
      active = Math.max(-1, Math.min(found.offers.length - 1, active + step));
      show();
    } else if (event.key === "Enter" && active >= 0) {
      choose(found.offers[active]);
    } else if (event.key === "Escape" && !list.hidden) {
      close();
    } else {
      return event.key === "Enter" ? close() : undefined;
    }
    event.preventDefault();
  });
  return list;
}

/** Shows the picked values, each with a button that removes it. */
export class Chips {
  /** @param {Offer[]} items @param {string} label @param {HTMLElement} control The control gets the focus after a removal. */
  constructor(items, label, control) {
    this.items = items;
    this.control = control;
    this.element = h("ul", { class: "chips", "aria-label": label });
    this.#show();
  }

  /** @param {Offer} offer */
  add(offer) {
    if (!this.items.some(({ value }) => value === offer.value)) this.items.push(offer);
    this.#show();
  }

  #show() {
    /** @param {Offer} offer */
    const remove = (offer) => {
      this.items.splice(this.items.indexOf(offer), 1);
      this.control.focus();
      this.#show();
    };
    const chip = (/** @type {Offer} */ offer) => {
      const name = offer.label ?? offer.value;
      return h("li", { "data-key": offer.value }, name, button("×", () => remove(offer), { "aria-label": `Remove ${name}` }));
    };
    draw(this.element, this.items.map(chip));
    this.element.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
