// The cards of a job's page for its traces and its measurements.
import { call, get, poll } from "./api.js";
import { attempt, formDialog } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { ago, counted, plainState, sentence, size } from "./format.js";
import { checkbox, field, input, withUnit } from "./forms.js";
import { table } from "./table.js";
import { badge, button, card, notice } from "./widgets.js";

/** @typedef {import("./types.js").Job} Job */
/** @typedef {import("./types.js").Capture} Capture */
/** @typedef {import("./types.js").Monitor} Monitor */
/** @typedef {import("./router.js").View} View */

const CAPTURES_MS = 1000;
const MEASURES_MS = 2000;
/** A rank that is slower by less than this factor delays no other. */
const LEAST_LAG = 1.05;

/** @param {Job} job */
const isChangeable = ({ role, endTime }) => role !== "viewer" && !endTime;

/** @param {Job} job @param {() => void} asked */
function askForTrace(job, asked) {
  const fields = [
    h("div", { class: "pair" }, field("Steps", input("steps", { type: "number", min: 1, placeholder: "5" })), field("Or a duration", input("duration", { placeholder: "2s" }))),
    h(
      "div",
      { class: "pair" },
      field("After step", input("startStep", { type: "number", min: 1, placeholder: "The next" })),
      job.ranks.length > 1 && field("Ranks", input("ranks", { placeholder: "All, or 0, 2" })),
    ),
    checkbox("shapes", "Record the shapes of inputs", false),
    checkbox("stacks", "Record Python's stacks", false),
  ];
  formDialog(`Trace ${job.name}`, fields, "Trace", async (values) => {
    await call("POST", `/jobs/${job.id}/captures`, {
      steps: values.steps || null,
      duration: withUnit(values, "duration", "s"),
      startStep: values.startStep || null,
      ranks: (values.ranks ?? "").split(/[\s,]+/).filter(Boolean),
      shapes: "shapes" in values,
      stacks: "stacks" in values,
    });
    asked();
  });
}

/** @param {Capture} capture Ranks with the same message share a line. */
function remarksOf({ ranks }) {
  /** @type {Map<string, number[]>} */
  const said = new Map();
  for (const { rank, state, message } of ranks) {
    const text = message || (state === "STATE_SUCCEEDED" ? "" : plainState(state));
    if (text) said.set(text, [...(said.get(text) ?? []), rank]);
  }
  return [...said].map(([text, who]) => h("p", { class: "quiet small" }, `Rank${who.length > 1 ? "s" : ""} ${who.join(", ")}: ${text}`));
}

/** @param {Job} job @returns {import("./table.js").Column<Capture>[]} */
const captureColumns = (job) => [
  {
    title: "Capture",
    main: true,
    cell: ({ id, steps, duration, startStep, startTime }) => [
      `${id}: ${steps ? counted(steps, "step") : `${duration} s`}${startStep ? ` after ${startStep}` : ""}`,
      h("span", { class: "short quiet small" }, ago(startTime)),
    ],
  },
  { title: "State", style: "wide", cell: (capture) => [badge(plainState(capture.state)), remarksOf(capture)] },
  {
    title: "For Perfetto",
    cell: ({ ranks }) =>
      ranks.flatMap(({ traces }) => traces).map(({ name, bytes, path }) => h("div", {}, h("a", { href: `/api/v1${path}`, download: "" }, `${sentence(name.split(".")[0].replaceAll("-", " "))}, ${size(bytes)}`))),
  },
  {
    title: "Actions",
    style: "actions",
    cell: ({ id, endTime, state }) => [
      !endTime && isChangeable(job) && button("Give up", () => attempt(() => call("POST", `/jobs/${job.id}/captures/${id}/cancel`))),
      endTime && state !== "STATE_FAILED" && h("a", { class: "button", href: `${job.tensorboardUrl}#pytorch_profiler`, target: "_blank", "aria-label": `View capture ${id}` }, "View"),
    ],
  },
];

/** @param {View} view @param {() => Job} current */
export function tracesCard(view, current) {
  const [action, list] = [h("div"), h("div")];
  /** @param {{captures: Capture[]}} answer */
  function show({ captures }) {
    const job = current();
    const canAsk = isChangeable(job) && job.state === "STATE_RUNNING" && captures.every(({ endTime }) => endTime);
    draw(action, canAsk && button("Trace next steps", () => askForTrace(job, again)));
    const none = h("p", { class: "quiet" }, "None yet. A running PyTorch or MindSpore job can be traced without a restart.");
    draw(list, captures.length ? table({ label: "Captures", rows: [...captures].reverse(), key: ({ id }) => id, columns: captureColumns(job) }) : none);
  }
  const again = poll(() => get(`/jobs/${view.id}/captures`), CAPTURES_MS, view.signal, show, () => {});
  return card("Traces", action, list);
}

/** @param {number} first @param {number} second */
const rates = (first, second) => `${size(Math.round(first))}/s, ${size(Math.round(second))}/s`;

/** @param {number | undefined} slowest @returns {import("./table.js").Column<Monitor["ranks"][number]>[]} */
const measureColumns = (slowest) => [
  { title: "Rank", cell: ({ rank }) => [`${rank} `, rank === slowest && badge("slowest")] },
  { title: "Step", cell: ({ step }) => step?.toLocaleString("en") },
  { title: "Step time", cell: ({ stepSeconds }) => stepSeconds && (stepSeconds < 1 ? `${(stepSeconds * 1000).toFixed(1)} ms` : `${stepSeconds.toFixed(2)} s`) },
  { title: "CPUs", cell: ({ cpus }) => cpus.toFixed(2) },
  { title: "Memory", cell: ({ memory }) => size(memory) },
  { title: "Disk in, out", cell: ({ readRate, writeRate }) => rates(readRate, writeRate) },
  { title: "Network in, out", cell: ({ receiveRate, sendRate }) => rates(receiveRate, sendRate) },
];

/** @param {NonNullable<Monitor["slowest"]>} slowest */
const verdict = ({ rank, ratio }) =>
  notice(ratio < LEAST_LAG ? "The ranks keep the same pace." : `Rank ${rank} is the slowest: its steps take ${ratio.toFixed(2)} times as long as the others'.`);

/** @param {View} view @param {() => Job} current */
export function monitorCard(view, current) {
  const [action, body] = [h("div"), h("div", { class: "stack" })];
  const path = `/jobs/${view.id}/monitor`;
  /** @param {Monitor} monitor */
  function show({ enabled, ranks, slowest }) {
    const job = current();
    const toggle = () => attempt(() => call("PUT", path, { enabled: !enabled }).then(again));
    draw(action, isChangeable(job) && button(enabled ? "Stop monitoring" : "Start monitoring", toggle));
    const lagging = slowest && slowest.ratio >= LEAST_LAG ? slowest.rank : undefined;
    const idle = !enabled ? "Off. While it is on, each rank's step time, CPU, memory and I/O go to the board." : job.endTime ? "What was measured is in the board." : "Measuring…";
    const measures = [slowest && verdict(slowest), table({ label: "Measures", rows: ranks, key: ({ rank }) => rank, columns: measureColumns(lagging) })];
    draw(body, ranks.length ? measures : h("p", { class: "quiet" }, idle));
  }
  const again = poll(() => get(path), MEASURES_MS, view.signal, show, () => {});
  return card("Monitoring", action, body);
}
