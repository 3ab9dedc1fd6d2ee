// The part of Google Charts that the profiler's page calls, so that the page works without the internet.
(() => {
  /** @typedef {{type?: string, label?: string, role?: string}} Column */
  /** @typedef {{title?: string, height?: number, colors?: string[], legend?: unknown, isStacked?: boolean}} Options */

  const COLOURS = ["#3366cc", "#dc3912", "#ff9900", "#109618", "#990099", "#0099c6", "#dd4477", "#66aa00", "#b82e2e", "#316395"];
  const MAX_LEGEND = 12;
  const MAX_MARKS = 5000;

  /**
   * @param {string} tag
   * @param {Record<string, string | number>} attributes
   * @param {...(Node | string)} content Strings become text, never markup.
   */
  function node(tag, attributes, ...content) {
    const isHtml = ["div", "span", "table", "tr", "th", "td"].includes(tag);
    const element = isHtml ? document.createElement(tag) : document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
    element.append(...content);
    return element;
  }

  /** @param {number} value */
  const formatNumber = (value) => Number(value).toLocaleString("en", { maximumFractionDigits: 2 });
  /** @param {Options} options @param {number} index */
  const colourOf = ({ colors = COLOURS }, index) => colors[index % colors.length];

  class DataTable {
    /** @type {Column[]} */
    columns = [];
    /** @type {any[][]} */
    rows = [];
    /** @param {Column} column */
    addColumn = (column) => this.columns.push(column);
    /** @param {any[]} row */
    addRow = (row) => this.rows.push(row);
    /** @param {any[][]} rows */
    addRows = (rows) => rows.forEach(this.addRow);
    setProperty() {}
    /** Returns the columns that are drawn. */
    series = () => this.columns.map((column, index) => ({ ...column, index })).filter(({ index, role }) => index > 0 && !role);
  }

  /** @param {any[][]} rows The first row names the columns. */
  function arrayToDataTable([heading, ...rows]) {
    return Object.assign(new DataTable(), { rows, columns: heading.map((label) => (typeof label === "object" ? label : { label })) });
  }

  class Chart {
    /** @type {Record<string, () => void>} */
    listeners = {};
    /** @type {{row: number, column: number}[]} */
    selection = [];
    /** @param {HTMLElement} container */
    constructor(container) {
      this.container = container;
    }
    getSelection = () => this.selection;
    setSelection() {}
    clearChart = () => this.container.replaceChildren();

    /** @param {Options} options @param {string[]} labels @param {(width: number, height: number) => Node[]} marks */
    show(options, labels, marks) {
      const [width, height] = [this.container.clientWidth || 400, Math.max((options.height ?? 300) - 100, 140)];
      const keys = labels.slice(0, MAX_LEGEND).map((label, index) => node("span", {}, node("span", { style: `color:${colourOf(options, index)}` }, "■ "), label.slice(0, 48)));
      this.container.replaceChildren(
        node("div", { style: "font:bold 13px sans-serif;text-align:center;margin:4px" }, options.title ?? ""),
        node("svg", { width: "100%", height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": options.title ?? "Chart", "font-size": 11, "font-family": "sans-serif" }, ...marks(width, height)),
        node("div", { style: "font:12px sans-serif;display:flex;flex-wrap:wrap;gap:2px 12px;justify-content:center" }, ...(options.legend === "none" ? [] : keys)),
      );
    }
  }

  class PieChart extends Chart {
    /** @param {DataTable} table @param {Options} options */
    draw({ rows }, options) {
      const total = rows.reduce((sum, [, value]) => sum + value, 0) || 1;
      this.show(options, rows.map(([label]) => String(label)), (width, height) => {
        const ring = { cx: width / 2, cy: height / 2, r: Math.min(width, height) * 0.34, "stroke-width": Math.min(width, height) * 0.26, fill: "none", pathLength: 1 };
        let before = 0;
        return rows.map(([label, value], index) => {
          const part = { stroke: colourOf(options, index), "stroke-dasharray": `${value / total} 1`, "stroke-dashoffset": -before };
          before += value / total;
          return node("circle", { ...ring, ...part }, node("title", {}, `${label}: ${formatNumber(value)} (${formatNumber((100 * value) / total)}%)`));
        });
      });
    }
  }

  const MARGIN = 70;

  /** @param {number} most @param {number} width @param {number} floor */
  const axis = (most, width, floor) =>
    [0, 0.5, 1].flatMap((part) => {
      const y = floor - part * (floor - 10);
      return [node("line", { x1: MARGIN, x2: width, y1: y, y2: y, stroke: "#ddd" }), node("text", { x: MARGIN - 6, y: y + 4, "text-anchor": "end" }, formatNumber(most * part))];
    });

  /** Stacked columns, which also stand for stepped areas and for columns with lines. */
  class ColumnChart extends Chart {
    /** @param {DataTable} table @param {Options} options */
    draw(table, options) {
      const [series, rows] = [table.series(), table.rows.slice(0, MAX_MARKS)];
      const heights = rows.map((row) => series.map(({ index }) => Number(row[index]) || 0));
      const most = Math.max(1e-9, ...heights.map((parts) => (options.isStacked ? parts.reduce((a, b) => a + b, 0) : Math.max(...parts))));
      this.show(options, series.map(({ label }) => label ?? ""), (width, height) => {
        const [floor, slot] = [height - 20, (width - MARGIN) / rows.length];
        const bars = rows.flatMap((row, at) => {
          let base = floor;
          const marks = series.map(({ label, index }, layer) => {
            const barHeight = (Math.max(heights[at][layer], 0) / most) * (floor - 10);
            const barWidth = (slot * 0.8) / (options.isStacked ? 1 : series.length);
            const place = { x: MARGIN + slot * (at + 0.1) + (options.isStacked ? 0 : layer * barWidth), y: base - barHeight, width: barWidth, height: barHeight };
            if (options.isStacked) base -= barHeight;
            const bar = node("rect", { ...place, fill: colourOf(options, layer) }, node("title", {}, `${row[0]}, ${label}: ${formatNumber(row[index])}`));
            bar.addEventListener("click", () => {
              this.selection = [{ row: at, column: index }];
              this.listeners.select?.();
            });
            return bar;
          });
          return [...marks, node("text", { x: MARGIN + slot * (at + 0.5), y: height - 5, "text-anchor": "middle" }, String(row[0]).slice(0, slot / 7))];
        });
        return [...axis(most, width, floor), ...bars];
      });
    }
  }

  class LineChart extends Chart {
    /** @param {DataTable} table @param {Options} options */
    draw(table, options) {
      const [series, { rows }] = [table.series(), table];
      const [first, last] = [rows[0]?.[0] ?? 0, rows[rows.length - 1]?.[0] ?? 1];
      const most = rows.reduce((high, row) => Math.max(high, ...series.map(({ index }) => row[index] ?? 0)), 1e-9);
      this.show(options, series.map(({ label }) => label ?? ""), (width, height) => {
        const floor = height - 20;
        /** @param {any[]} row @param {number} index */
        const point = (row, index) => `${MARGIN + ((row[0] - first) / (last - first || 1)) * (width - MARGIN)},${floor - (row[index] / most) * (floor - 10)}`;
        const lines = series.map(({ index }, layer) => node("polyline", { points: rows.map((row) => point(row, index)).join(" "), fill: "none", stroke: colourOf(options, layer) }));
        const ends = [node("text", { x: MARGIN, y: height - 5 }, formatNumber(first)), node("text", { x: width, y: height - 5, "text-anchor": "end" }, formatNumber(last))];
        return [...axis(most, width, floor), ...lines, ...ends];
      });
    }
  }

  /** Each row of the table is a level, a name, a tooltip, a start and an end. */
  class Timeline extends Chart {
    /** @param {DataTable} table @param {Options} options */
    draw({ rows }, options) {
      const first = rows.reduce((least, row) => Math.min(least, row[3]), Infinity);
      const length = rows.reduce((most, row) => Math.max(most, row[4] - first), 1e-9);
      this.show(options, [], (width) =>
        rows.slice(0, MAX_MARKS).map(([level, name, tip, start, end]) =>
          node("rect", { x: ((start - first) / length) * width, y: level * 22, width: ((end - start) / length) * width, height: 20, fill: colourOf(options, name.length) }, node("title", {}, tip)),
        ),
      );
    }
  }

  class Table extends Chart {
    /** @param {DataTable} table */
    draw({ columns, rows }) {
      /** @param {string} tag @param {unknown[]} cells */
      const line = (tag, cells) => node("tr", {}, ...cells.map((cell) => node(tag, { style: "padding:4px 8px;text-align:left;border-bottom:1px solid #ddd" }, String(cell ?? ""))));
      const heading = line("th", columns.map(({ label }) => label));
      this.container.replaceChildren(node("table", { style: "width:100%;border-collapse:collapse" }, heading, ...rows.slice(0, MAX_MARKS).map((row) => line("td", row))));
    }
  }

  const events = { addListener: (/** @type {Chart} */ chart, /** @type {string} */ name, /** @type {() => void} */ listener) => (chart.listeners[name] = listener) };
  const visualization = { DataTable, arrayToDataTable, events, PieChart, ColumnChart, SteppedAreaChart: ColumnChart, ComboChart: ColumnChart, LineChart, Timeline, Table };
  Object.assign(window, { google: { charts: { load: async () => {} }, visualization } });
})();
