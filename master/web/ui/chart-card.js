// One tag's chart, with its pointer, its keys and its picture.
import { draw, h } from "./dom.js";
import { counted, scalar, sentence } from "./format.js";
import { COUNT, HIGH, HIGH_STEP, LOW, LOW_STEP, placeText, Plot, X, Y } from "./plot.js";
import { swatch } from "./run-table.js";
import { button } from "./widgets.js";

/** @typedef {import("./types.js").ChartData} ChartData */
/** @typedef {import("./types.js").ChartLine} ChartLine */
/** @typedef {{name: string, x: number, edge: number}} Cursor `edge` is the position of the value in the point. */

const ZOOM_FACTOR = 4;
/** A shorter drag is a click. */
const MIN_DRAG_PIXELS = 5;
const MAX_LEGEND = 24;

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} cost
 * @returns {T | undefined}
 */
function cheapest(items, cost) {
  let [best, least] = [items[0], Infinity];
  for (const item of items) {
    const price = cost(item);
    if (price < least) [best, least] = [item, price];
  }
  return best;
}

/** @param {number[]} point @param {string} axis */
function describe(point, axis) {
  const place = `${axis === "step" ? "step " : ""}${placeText(point[X], axis, axis === "relative" ? point[X] : 0)}`;
  const [low, high] = [LOW_STEP, HIGH_STEP].map((position) => point[position]?.toLocaleString("en"));
  if (low === undefined) return `mean ${scalar(point[Y])} ± ${scalar(point[HIGH] - point[Y])} of ${counted(point[COUNT], "run")} at ${place}`;
  if (point[COUNT] > 1) return `mean ${scalar(point[Y])} of ${counted(point[COUNT], "point")}, from ${scalar(point[LOW])} at step ${low} to ${scalar(point[HIGH])} at step ${high}`;
  return `${point[LOW]} at step ${low}${axis === "step" ? "" : `, ${place}`}${point[Y] === point[LOW] ? "" : `, smoothed ${scalar(point[Y])}`}`;
}

export class ChartCard {
  #canvas = h("canvas");
  #dot = h("div", { class: "dot", hidden: true });
  #band = h("div", { class: "dragged", hidden: true });
  #readout = h("p", { class: "readout small", role: "status" });
  #download = h("a", { class: "button", download: true }, "CSV");
  #frame;
  #tag;
  #zoom;
  /** @type {{plot: Plot, data: ChartData, look: import("./plot.js").Look} | undefined} */
  #shown;
  /** @type {Cursor | undefined} */
  #cursor;

  /**
   * @param {string} tag
   * @param {(range: [number, number] | null) => void} zoom It gets null for the whole range.
   */
  constructor(tag, zoom) {
    this.#tag = tag;
    this.#zoom = zoom;
    const keys = { tabindex: 0, role: "application", "aria-label": `Chart of ${tag}`, "aria-describedby": "chart-keys" };
    this.#frame = h("div", { class: "plot", ...keys, onkeydown: (event) => this.#onKey(event), ondblclick: () => zoom(null) }, this.#canvas, this.#dot, this.#band);
    this.#followPointer();
    this.#download.setAttribute("aria-label", `Download ${tag} as CSV`);
    const save = button("Save image", () => this.#save(), { "aria-label": `Save ${tag} as an image` });
    const head = h("div", { class: "head" }, h("h2", { class: "text" }, tag), h("div", { class: "row" }, this.#download, save));
    this.element = h("section", { class: "card chart", "aria-label": tag, "aria-busy": "true" }, head, this.#frame, this.#readout);
  }

  get width() {
    return this.#frame.clientWidth;
  }

  /** @param {string} address */
  set pointsAddress(address) {
    this.#download.href = address;
  }

  /** @param {any} Chart @param {ChartData} data @param {import("./plot.js").Look} look */
  show(Chart, data, look) {
    if (look.axis !== this.#shown?.look.axis) this.#cursor = undefined;
    this.#shown = { plot: this.#shown?.plot ?? new Plot(Chart, this.#canvas), data, look };
    this.#shown.plot.show(data, look);
    this.#showCursor();
    this.element.ariaBusy = "false";
  }

  /** @param {string} message */
  fail(message) {
    draw(this.#readout, h("span", { class: "problem" }, `${sentence(message)}.`));
    this.element.ariaBusy = "false";
  }

  destroy() {
    this.#shown?.plot.destroy();
  }

  /** Returns each line with those of its points that lie within the chart. */
  #visibleLines() {
    if (!this.#shown) return [];
    const { range: [from, to], lines } = this.#shown.data;
    return lines.map((line) => ({ ...line, points: line.points.filter((point) => point[X] >= from && point[X] <= to) })).filter(({ points }) => points.length);
  }

  /** @param {ChartLine} line @param {number[]} point @param {number} edge */
  #moveTo({ name }, point, edge = Y) {
    // The cursor keeps the very step of a spike, so that zooming in leads there.
    const step = this.#shown?.look.axis === "step" && edge !== Y ? point[edge === LOW ? LOW_STEP : HIGH_STEP] : undefined;
    this.#cursor = { name, x: step ?? point[X], edge };
    this.#showCursor();
  }

  /** @param {ChartLine | undefined} line */
  #pointOn(line) {
    const x = this.#cursor?.x ?? -Infinity;
    const holdsCursor = (/** @type {number[]} */ point) => this.#shown?.look.axis === "step" && point.slice(LOW_STEP).includes(x);
    return line && cheapest(line.points, (point) => (holdsCursor(point) ? -1 : Math.abs(point[X] - x)));
  }

  #showCursor() {
    if (!this.#shown) return;
    const { plot, data, look } = this.#shown;
    const line = this.#visibleLines().find(({ name }) => name === this.#cursor?.name);
    const point = this.#pointOn(line);
    this.#dot.hidden = !point;
    if (!line || !point) {
      const diverged = data.lines.find(({ nonFinite }) => nonFinite.length);
      if (diverged) return draw(this.#readout, swatch(look.colourOf(diverged.name)), `${diverged.name}: ${diverged.nonFinite[0][2]} at step ${diverged.nonFinite[0][1].toLocaleString("en")}`);
      return draw(this.#readout, data.lines.length === 0 && "None of the ticked runs has this tag.");
    }
    const top = Math.max(plot.area.top, Math.min(plot.down(point[this.#cursor?.edge ?? Y]), plot.area.bottom));
    Object.assign(this.#dot.style, { left: `${plot.across(point[X])}px`, top: `${top}px`, color: look.colourOf(line.name) });
    draw(this.#readout, swatch(look.colourOf(line.name)), h("b", {}, line.name), `: ${describe(point, look.axis)}`);
  }

  /** @param {number} left @param {number} top */
  #pointAt(left, top) {
    const plot = this.#shown?.plot;
    if (!plot) return;
    const lines = this.#visibleLines();
    const reach = Math.abs(plot.placeAt(left + MIN_DRAG_PIXELS) - plot.placeAt(left - MIN_DRAG_PIXELS));
    const x = plot.placeAt(left);
    const candidates = lines.flatMap((line) => {
      const near = line.points.filter((point) => Math.abs(point[X] - x) <= reach);
      const points = near.length ? near : [cheapest(line.points, (point) => Math.abs(point[X] - x)) ?? line.points[0]];
      return points.flatMap((point) => [Y, LOW, HIGH].map((edge) => ({ line, point, edge })));
    });
    const nearest = cheapest(candidates, ({ point, edge }) => Math.hypot(plot.across(point[X]) - left, plot.down(point[edge]) - top));
    if (nearest) this.#moveTo(nearest.line, nearest.point, nearest.edge);
  }

  #followPointer() {
    /** @type {number | null} */
    let start = null;
    const leftOf = (/** @type {PointerEvent} */ event) => event.clientX - this.#frame.getBoundingClientRect().left;
    this.#frame.onpointerdown = (event) => {
      if (event.button !== 0) return;
      start = leftOf(event);
      this.#frame.setPointerCapture(event.pointerId);
    };
    this.#frame.onpointermove = (event) => {
      if (start === null) return this.#pointAt(leftOf(event), event.clientY - this.#frame.getBoundingClientRect().top);
      const [from, to] = [start, Math.max(0, Math.min(leftOf(event), this.width))];
      Object.assign(this.#band.style, { left: `${Math.min(from, to)}px`, width: `${Math.abs(to - from)}px` });
      this.#band.hidden = false;
    };
    this.#frame.onpointercancel = this.#frame.onpointerup = (event) => {
      const [from, to, plot] = [start, leftOf(event), this.#shown?.plot];
      [start, this.#band.hidden] = [null, true];
      if (from === null || !plot || event.type === "pointercancel") return;
      if (Math.abs(to - from) < MIN_DRAG_PIXELS) return this.#pointAt(to, event.clientY - this.#frame.getBoundingClientRect().top);
      this.#zoom([plot.placeAt(Math.min(from, to)), plot.placeAt(Math.max(from, to))]);
    };
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (!this.#shown || event.ctrlKey || event.metaKey || event.altKey) return;
    const lines = this.#visibleLines();
    const [from, to] = this.#shown.data.range;
    const at = lines.findIndex(({ name }) => name === this.#cursor?.name);
    const line = lines[Math.max(at, 0)];
    const point = this.#pointOn(line) ?? [];
    const centre = at < 0 ? (from + to) / 2 : (this.#cursor?.x ?? 0);
    const scale = (/** @type {number} */ factor) => this.#zoom([centre + (from - centre) * factor, centre + (to - centre) * factor]);
    const pan = (/** @type {number} */ share) => this.#zoom([from + (to - from) * share, to + (to - from) * share]);
    const step = (/** @type {number} */ index) => line && this.#moveTo(line, line.points[Math.max(0, Math.min(index, line.points.length - 1))]);
    const along = (/** @type {number} */ by) => (event.shiftKey ? pan(by / 4) : step(at < 0 ? 0 : line.points.indexOf(point) + by));
    const switchLine = (/** @type {number} */ by) => {
      const next = lines.at((at + by) % lines.length);
      if (next) this.#moveTo(next, this.#pointOn(next) ?? next.points[0]);
    };
    const extreme = (/** @type {number} */ edge, /** @type {number} */ sign) => {
      const found = cheapest(lines.flatMap((one) => one.points.map((spot) => ({ one, spot }))), ({ spot }) => sign * spot[edge]);
      if (found) this.#moveTo(found.one, found.spot, edge);
    };
    /** @type {Record<string, () => unknown>} */
    const actions = {
      arrowleft: () => along(-1),
      arrowright: () => along(1),
      arrowup: () => switchLine(-1),
      arrowdown: () => switchLine(1),
      home: () => step(0),
      end: () => step(Infinity),
      h: () => extreme(HIGH, -1),
      l: () => extreme(LOW, 1),
      "+": () => scale(1 / ZOOM_FACTOR),
      "=": () => scale(1 / ZOOM_FACTOR),
      "-": () => scale(ZOOM_FACTOR),
      0: () => this.#zoom(null),
    };
    const action = actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  /** The picture has the title, the theme's background and a legend, none of which are on the canvas. */
  #save() {
    if (!this.#shown) return;
    const { data, look } = this.#shown;
    const names = data.lines.slice(0, MAX_LEGEND).map(({ name }) => name);
    const rest = data.lines.length - names.length;
    const [ratio, margin, row] = [this.#canvas.width / this.#canvas.clientWidth, 16, 18];
    const [width, height] = [this.#canvas.clientWidth, this.#canvas.clientHeight];
    const legendTop = 3 * margin + height;
    const picture = h("canvas", { width: Math.round((width + 2 * margin) * ratio), height: Math.round((legendTop + (names.length + (rest ? 1 : 0)) * row + margin) * ratio) });
    const context = /** @type {CanvasRenderingContext2D} */ (picture.getContext("2d"));
    const { color, backgroundColor, fontFamily } = getComputedStyle(this.element);
    context.fillStyle = backgroundColor;
    context.fillRect(0, 0, picture.width, picture.height);
    context.scale(ratio, ratio);
    context.drawImage(this.#canvas, margin, 2.5 * margin, width, height);
    Object.assign(context, { fillStyle: color, font: `600 15px ${fontFamily}`, textBaseline: "middle" });
    context.fillText(this.#tag, margin, 1.25 * margin, width);
    context.font = `12px ${fontFamily}`;
    [...names, ...(rest ? [`and ${rest.toLocaleString("en")} more`] : [])].forEach((name, index) => {
      const top = legendTop + (index + 0.5) * row;
      context.fillStyle = color;
      context.fillText(name, margin + 24, top, width - 24);
      context.fillStyle = index < names.length ? look.colourOf(name) : "transparent";
      context.fillRect(margin, top - 1.5, 18, 3);
    });
    Object.assign(h("a", { download: `${this.#tag.replace(/[^\p{L}\p{N}._-]+/gu, "_")}.png` }), { href: picture.toDataURL() }).click();
  }
}
