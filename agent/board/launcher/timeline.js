// Draws a trace in Chrome's format, which the profiler's page posts to this frame.

/** @typedef {{name: string, ts: number, dur: number, args?: object}} Slice */
/** @typedef {{title: string, rows: Slice[][], top: number}} Track */

const ROW = 18;
const HEADING = 24;
/** Deeper stacks are cut, since a canvas has a maximum height. */
const MAX_ROWS = 1500;

const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const search = /** @type {HTMLInputElement} */ (document.querySelector("input"));
const [summary, details, reset] = ["output", "footer", "button"].map((tag) => /** @type {HTMLElement} */ (document.querySelector(tag)));

/** @type {Track[]} */
let tracks = [];
let [length, from, span, height] = [1, 0, 1, 0];
let pointer = 0.5;

/** @param {number} micros */
const timeText = (micros) => (micros >= 1000 ? `${+(micros / 1000).toFixed(3)} ms` : `${+micros.toFixed(2)} µs`);

/** @param {Slice[]} slices Each slice goes in the first row where it overlaps none. */
function stacked(slices) {
  /** @type {Slice[][]} */
  const rows = [];
  for (const slice of slices.sort((a, b) => a.ts - b.ts || b.dur - a.dur)) {
    const row = rows.find((one) => one[one.length - 1].ts + one[one.length - 1].dur <= slice.ts + 1e-3);
    if (row) row.push(slice);
    else if (rows.length < MAX_ROWS) rows.push([slice]);
  }
  return rows;
}

/** @param {any[]} events */
function load(events) {
  const names = new Map(events.filter(({ name }) => name === "thread_name").map(({ pid, tid, args }) => [`${pid} ${tid}`, args?.name]));
  const whole = events.filter(({ ph, cat, dur }) => ph === "X" && cat !== "Trace" && dur >= 0);
  const start = whole.reduce((least, { ts }) => Math.min(least, Number(ts)), Infinity);
  /** @type {Map<string, Slice[]>} */
  const threads = new Map();
  length = 1;
  for (const { pid, tid, name, ts, dur, args } of whole) {
    const key = `${pid} ${tid}`;
    if (!threads.has(key)) threads.set(key, []);
    threads.get(key)?.push({ name: String(name), ts: ts - start, dur: Number(dur), args });
    length = Math.max(length, ts - start + Number(dur));
  }
  height = HEADING;
  tracks = [...threads].map(([key, slices]) => {
    const track = { title: String(names.get(key) ?? `Thread ${key}`), rows: stacked(slices), top: height };
    height += HEADING + track.rows.length * ROW;
    return track;
  });
  find();
  move(0, length);
}

/** @param {Slice} slice */
const matches = (slice) => slice.name.toLowerCase().includes(search.value.toLowerCase());

function find() {
  const found = tracks.flatMap(({ rows }) => rows.flat()).filter(matches);
  const total = search.value ? `, ${timeText(found.reduce((sum, { dur }) => sum + dur, 0))} in all` : ` in ${timeText(length)}`;
  summary.textContent = `${found.length.toLocaleString("en")} events${total}`;
}

/** @param {string} name */
const colourOf = (name) => `hsl(${[...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0)} 60% 76%)`;

/** @param {CanvasRenderingContext2D} pen @param {Slice[]} row @param {number} y @param {number} width */
function drawRow(pen, row, y, width) {
  let drawnTo = -1;
  for (const slice of row) {
    const left = Math.max(((slice.ts - from) / span) * width, 0);
    const right = Math.min(((slice.ts + slice.dur - from) / span) * width, width);
    if (left > width) break;
    if (right < 0 || right < drawnTo + 0.5) continue;
    drawnTo = Math.max(right, left + 1);
    pen.fillStyle = matches(slice) ? colourOf(slice.name) : "#eee";
    pen.fillRect(left, y, Math.max(right - left - 0.5, 1), ROW - 1);
    pen.fillStyle = "#111";
    if (right - left > 24) pen.fillText(slice.name.slice(0, (right - left - 6) / 6.7), left + 3, y + 13);
  }
}

function draw() {
  const width = canvas.clientWidth;
  const shown = Math.min(height, MAX_ROWS * ROW);
  const scale = shown * devicePixelRatio > MAX_ROWS * ROW ? 1 : devicePixelRatio;
  Object.assign(canvas, { width: width * scale, height: shown * scale });
  canvas.style.height = `${shown}px`;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(scale, scale);
  pen.font = "11px monospace";
  const rough = (span * 140) / width;
  const power = 10 ** Math.floor(Math.log10(rough));
  const tick = power * (rough / power > 5 ? 10 : rough / power > 2 ? 5 : 2);
  for (let time = Math.ceil(from / tick) * tick; time < from + span; time += tick) {
    const x = ((time - from) / span) * width;
    pen.fillStyle = "#e6e6e6";
    pen.fillRect(x, 0, 1, shown);
    pen.fillStyle = "#555";
    pen.fillText(timeText(time), x + 4, 15);
  }
  for (const { title, rows, top } of tracks) {
    pen.fillStyle = "#222";
    pen.fillText(title, 4, top + 17);
    rows.forEach((row, depth) => drawRow(pen, row, top + HEADING + depth * ROW, width));
  }
}

/** @param {number} newFrom @param {number} newSpan */
function move(newFrom, newSpan) {
  span = Math.min(Math.max(newSpan, 1), length);
  from = Math.min(Math.max(newFrom, 0), length - span);
  draw();
}

/** @param {number} factor */
const zoom = (factor) => move(from + pointer * span * (1 - factor), span * factor);

canvas.onpointermove = (/** @type {PointerEvent} */ event) => {
  pointer = event.offsetX / canvas.clientWidth;
  if (event.buttons) move(from - (event.movementX / canvas.clientWidth) * span, span);
};
canvas.onwheel = (/** @type {WheelEvent} */ event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.25 : 0.8);
};
canvas.onclick = (/** @type {MouseEvent} */ { offsetX, offsetY }) => {
  const track = tracks.filter(({ top }) => top <= offsetY).pop();
  const [time, pixel] = [from + (offsetX / canvas.clientWidth) * span, span / canvas.clientWidth];
  const row = track?.rows[Math.floor((offsetY - track.top - HEADING) / ROW)];
  const slice = row?.find(({ ts, dur }) => ts <= time && time <= ts + Math.max(dur, pixel));
  if (!slice) return;
  const facts = Object.entries(slice.args ?? {}).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  details.textContent = `${slice.name}: ${timeText(slice.dur)}, from ${timeText(slice.ts)}\n${facts.join("   ")}`;
};
onkeydown = ({ key, target }) => {
  if (target === search) return;
  if (key === "w" || key === "s") zoom(key === "w" ? 0.7 : 1 / 0.7);
  if (key === "a" || key === "d") move(from + (key === "a" ? -0.15 : 0.15) * span, span);
};
search.oninput = () => {
  find();
  draw();
};
reset.onclick = () => move(0, length);
onresize = draw;
onmessage = ({ source, data }) => source === parent && data?.msg === "data" && load(JSON.parse(data.data).traceEvents);
parent.postMessage({ msg: "ready" }, "*");
export {};
