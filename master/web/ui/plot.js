// Draws lines with their bands. Chart.js lays out the axes. The lines are drawn here, because as its datasets a
// thousand runs with their bands would be three thousand, each with an object for every point.
import { scalar } from "./format.js";

/** @typedef {import("./types.js").ChartData} ChartData */
/** @typedef {{axis: string, isLog: boolean, skipsOutliers: boolean, colourOf: (name: string) => string}} Look */

/** These are the positions in a point. */
export const [X, Y, LOW, HIGH, COUNT, LOW_STEP, HIGH_STEP] = [0, 1, 2, 3, 4, 5, 6];
const MAX_TICKS = 7;
const TICK_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400];
const OUTLIER_SHARE = 0.05;
/** A line shows its single points if they lie at least this many pixels apart. */
const DOT_SPACING = 8;
/** A canvas drops a path that reaches much further out than this. */
const FAR_PIXELS = 1e5;

/** @type {Promise<any> | undefined} */
let library;
export const loadChartLibrary = () => (library ??= import(new URL("chart.min.js", import.meta.url).href).then(() => Reflect.get(globalThis, "Chart")));

/**
 * @param {number} x
 * @param {string} axis
 * @param {number} width The width of the chart's range decides how finely a time is told.
 */
export function placeText(x, axis, width) {
  if (axis === "step") return x.toLocaleString("en", { maximumFractionDigits: 0 });
  if (axis === "relative") {
    const [unit, name] = width > 1800 * MAX_TICKS ? [3600, "h"] : width > 30 * MAX_TICKS ? [60, "min"] : [1, "s"];
    return `${Number((x / unit).toFixed(3))} ${name}`;
  }
  const date = new Date(x * 1000);
  if (Number.isNaN(date.getTime())) return scalar(x);
  return date.toLocaleString(undefined, width > 86400 ? { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" } : { timeStyle: width > 30 * MAX_TICKS ? "short" : "medium" });
}

/** @param {number} value */
const tickText = (value) => (value !== 0 && Math.abs(Math.log10(Math.abs(value))) >= 5 ? Number(value.toPrecision(12)).toExponential() : String(Number(value.toPrecision(12))));

/** @param {number} from @param {number} to @param {number[]} [steps] They are preferred to 1, 2 or 5 times a power of ten. */
function roundPlaces(from, to, steps = []) {
  const least = (to - from) / MAX_TICKS;
  const decimal = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least)));
  const step = [...(least > steps[0] / 2 ? steps : []), ...decimal].find((one) => one >= least) ?? 1;
  return Array.from({ length: MAX_TICKS + 1 }, (_, index) => (Math.ceil(from / step) + index) * step).filter((place) => place <= to);
}

/** @param {number} from @param {number} to */
function logPlaces(from, to) {
  if (to / from < 5) return roundPlaces(from, to);
  const [first, last] = [from, to].map(Math.log10);
  const powers = to / from < 300 ? [0, 1, 2, 3].flatMap((power) => [1, 2, 5].map((factor) => factor * 10 ** (Math.floor(first) + power))) : roundPlaces(first, last, [1]).filter(Number.isInteger).map((power) => 10 ** power);
  return powers.filter((place) => place >= from && place <= to);
}

/** @param {(from: number, to: number) => number[]} places The library's own ticks suit only a linear axis of numbers. */
const ticksAt = (places) => ({ afterBuildTicks: (/** @type {any} */ scale) => (scale.ticks = places(scale.min, scale.max).map((value) => ({ value }))) });

/**
 * Returns the least and greatest value that the chart must have room for.
 * @param {ChartData} data
 * @param {Look} look
 */
function valueRange({ range: [from, to], lines }, { isLog, skipsOutliers }) {
  const all = lines.flatMap(({ points }) => points);
  const within = all.filter((point) => point[X] >= from && point[X] <= to);
  const values = Float64Array.from((within.length ? within : all).flatMap((point) => (skipsOutliers ? point[Y] : [point[LOW], point[Y], point[HIGH]])))
    .filter((value) => !isLog || value > 0)
    .sort();
  const skipped = skipsOutliers ? Math.floor(values.length * OUTLIER_SHARE) : 0;
  // The library cannot divide a range that is wider than a double can say.
  const bounded = (/** @type {number} */ value) => Math.max(isLog ? 1e-300 : -1e300, Math.min(value, 1e300));
  return [bounded(values[skipped] ?? 1), bounded(values[values.length - 1 - skipped] ?? 1)];
}

export class Plot {
  #chart;
  /** @type {ChartData} */
  #data = { range: [0, 1], lines: [] };
  /** @type {Look | undefined} */
  #look;

  /** @param {any} Chart @param {HTMLCanvasElement} canvas */
  constructor(Chart, canvas) {
    const options = { animation: false, events: [], maintainAspectRatio: false, plugins: { legend: false, tooltip: false } };
    this.#chart = new Chart(canvas, { type: "scatter", options, plugins: [{ id: "lines", afterDraw: () => this.#paint() }] });
  }

  /** @returns {{left: number, right: number, top: number, bottom: number}} */
  get area() {
    return this.#chart.chartArea;
  }

  /** @param {number} x @returns {number} */
  across(x) {
    return Math.max(-FAR_PIXELS, Math.min(this.#chart.scales.x.getPixelForValue(x), FAR_PIXELS));
  }

  /** @param {number} value @returns {number} */
  down(value) {
    if (this.#look?.isLog && value <= 0) return this.area.bottom + 2;
    return Math.max(-FAR_PIXELS, Math.min(this.#chart.scales.y.getPixelForValue(value), FAR_PIXELS));
  }

  /** @param {number} pixel @returns {number} */
  placeAt(pixel) {
    return this.#chart.scales.x.getValueForPixel(Math.max(this.area.left, Math.min(pixel, this.area.right)));
  }

  /** @param {ChartData} data @param {Look} look */
  show(data, look) {
    [this.#data, this.#look] = [data, look];
    // The canvas's own styles say which colours the theme has.
    const { color, borderTopColor } = getComputedStyle(this.#chart.canvas);
    const grid = { color: borderTopColor, borderColor: borderTopColor };
    const [from, to] = data.range;
    const margin = from === to ? 1 : 0;
    const ticks = { color, maxRotation: 0, maxTicksLimit: MAX_TICKS, includeBounds: false, precision: 0, callback: (/** @type {number} */ x) => placeText(x, look.axis, to - from) };
    const times = look.axis !== "step" && ticksAt((first, last) => roundPlaces(first, last, TICK_SECONDS));
    const [low, high] = valueRange(data, look);
    const bounds = look.isLog ? { type: "logarithmic", min: low / 1.05, max: high * 1.05, ...ticksAt(logPlaces) } : { type: "linear", suggestedMin: low, suggestedMax: high };
    this.#chart.options.scales = {
      x: { type: "linear", min: from - margin, max: to + margin, grid, ticks, ...times },
      y: { ...bounds, grid, ticks: { color, maxTicksLimit: MAX_TICKS + 1, callback: tickText } },
    };
    this.#chart.update();
  }

  destroy() {
    this.#chart.destroy();
  }

  #paint() {
    const look = this.#look;
    if (!look) return;
    /** @type {CanvasRenderingContext2D} */
    const context = this.#chart.ctx;
    const { left, right, top, bottom } = this.area;
    context.save();
    context.beginPath();
    context.rect(left - 3, top - 3, right - left + 6, bottom - top + 3);
    context.clip();
    context.lineJoin = "bevel";
    // Each band lies under all lines.
    for (const paint of [this.#paintBand, this.#paintLine]) {
      for (const line of this.#data.lines) {
        context.strokeStyle = context.fillStyle = look.colourOf(line.name);
        paint.call(this, context, line);
      }
    }
    context.restore();
  }

  /** @param {CanvasRenderingContext2D} context @param {import("./types.js").ChartLine} line */
  #paintBand(context, { points }) {
    if (points.every((point) => point[LOW] === point[Y] && point[HIGH] === point[Y])) return;
    context.beginPath();
    for (const point of points) context.lineTo(this.across(point[X]), this.down(point[HIGH]));
    for (const point of [...points].reverse()) context.lineTo(this.across(point[X]), this.down(point[LOW]));
    context.globalAlpha = 0.15;
    context.fill();
    // A spike of one step has no area, so the band's edge is drawn too.
    context.globalAlpha = 0.45;
    context.lineWidth = 0.75;
    context.stroke();
  }

  /** @param {CanvasRenderingContext2D} context @param {import("./types.js").ChartLine} line */
  #paintLine(context, { points, nonFinite }) {
    const { left, right, top } = this.area;
    const isCrowded = this.#data.lines.length > 50;
    context.globalAlpha = 1;
    context.lineWidth = isCrowded ? 1 : 1.5;
    context.beginPath();
    for (const point of points) context.lineTo(this.across(point[X]), this.down(point[Y]));
    // A cross at the top marks values that are NaN or infinite.
    let marked = -Infinity;
    for (const x of nonFinite.map(([place]) => this.across(place))) {
      if (x - marked < 2 * DOT_SPACING) continue;
      marked = x;
      for (const side of [-4, 4]) {
        context.moveTo(x - side, top);
        context.lineTo(x + side, top + 8);
      }
    }
    context.stroke();
    if (points.length > 1 && (isCrowded || points.length * DOT_SPACING > right - left)) return;
    for (const point of points) {
      context.beginPath();
      context.arc(this.across(point[X]), this.down(point[Y]), 2.5, 0, 2 * Math.PI);
      context.fill();
    }
  }
}
