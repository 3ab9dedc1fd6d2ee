import { follow, get, poll } from "./api.js";
import { experimentBoardButton, experimentRunsButton } from "./board-actions.js";
import { draw, h } from "./dom.js";
import { REFRESH_MS } from "./experiments.js";
import { ago, counted, nonFiniteText, ownerText, plainState, scalar, size, span } from "./format.js";
import { monitorCard, tracesCard } from "./job-profiling.js";
import { endingButton, experimentLink, paramsOf, runtimeOf } from "./jobs.js";
import { logPanel } from "./log-panel.js";
import { navigate } from "./router.js";
import { table } from "./table.js";
import { badge, card, empty, facts, failure, loading, notice } from "./widgets.js";

/** @typedef {import("./types.js").Job} Job */

const MAX_METRICS = 20;

/** @param {string[]} command The words are quoted as a shell needs them. */
const commandLine = (command) => command.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");

/** @param {import("./types.js").Rank} rank */
const stateOf = ({ state, exitReason }) => (state === "STATE_TERMINATED" ? exitReason.replace("killed", "stopped") : state);

/** @type {import("./table.js").Column<import("./types.js").Rank>[]} */
const RANK_COLUMNS = [
  { title: "Rank", cell: ({ rank }) => rank },
  { title: "State", cell: (rank) => badge(plainState(stateOf(rank))) },
  { title: "Agent", cell: ({ agentId }) => agentId },
  { title: "Limits", cell: ({ cpus, memory, gpuIds }) => `${cpus} CPU, ${size(memory)}${gpuIds.length ? `, GPU ${gpuIds.join(" and ")}` : ""}` },
];

/** @param {Job} job */
const overview = (job) =>
  facts({
    Experiment: experimentLink(job),
    Parameters: paramsOf(job),
    Owner: ownerText(job),
    ID: job.id,
    Submitted: ago(job.submitTime),
    Started: !job.endTime && job.startTime && ago(job.startTime),
    "Ran for": job.endTime && runtimeOf(job),
    "Time limit": job.timeout > 0 && span(job.timeout * 1000),
    "Exit code": job.exitCode !== null && String(job.exitCode),
  });

/** @param {Job} job */
const setup = (job) => [
  job.command.length > 0 && h("pre", {}, commandLine(job.command)),
  facts({ Image: job.image, Folder: job.workDir, Output: job.output, "Event files": job.logs, "Service account": job.serviceAccount, Pool: job.resourcePool }),
];

/** @param {import("./router.js").View} view @param {Job} job */
function metricsCard(view, job) {
  const place = h("div", { class: "stack" }, loading());
  /** @param {{trial: import("./types.js").Trial}} answer */
  function show({ trial: { latestMetrics: metrics, lastWrite } }) {
    const names = Object.keys(metrics);
    /** @type {import("./table.js").Column<string>[]} */
    const columns = [
      { title: "Metric", main: true, style: "wide", cell: (name) => name },
      { title: "Latest", style: "number", cell: (name) => h("span", { title: metrics[name].value }, scalar(metrics[name].value)) },
      { title: "Step", style: "number", cell: (name) => metrics[name].step.toLocaleString("en") },
    ];
    draw(
      place,
      names.length ? table({ label: "Metrics", rows: names.slice(0, MAX_METRICS), key: (name) => name, columns }) : h("p", { class: "quiet" }, "It has logged none so far."),
      names.length > MAX_METRICS && h("p", { class: "quiet small" }, `And ${counted(names.length - MAX_METRICS, "metric")} more.`),
      lastWrite && h("p", { class: "quiet small" }, "It last wrote ", ago(lastWrite), "."),
    );
  }
  poll(() => get(`/trials/${job.trialId}`), REFRESH_MS, view.signal, show, () => draw(place));
  return card("Metrics", experimentRunsButton(job.experimentId), place);
}

/** @param {import("./router.js").View} view */
export function jobView(view) {
  view.title = "Job";
  const title = h("h1", { tabindex: -1 }, "Job");
  const [state, actions] = [h("span"), h("div", { class: "row" })];
  const remark = h("div", { class: "stack" }, loading());
  const [log, ranks, about, how] = Array.from({ length: 4 }, () => h("div", { class: "stack" }));
  const main = h("div", { class: "stack" }, card("Log", null, log), card("Ranks", null, ranks));
  const side = h("div", { class: "stack" }, card("Overview", null, about), card("What it runs", null, how));
  const body = h("div", { class: "columns", hidden: true }, main, side);
  /** @type {Job} */
  let latest;

  /** @param {{job: Job}} answer */
  function show({ job }) {
    view.title = title.textContent = job.name;
    body.hidden = false;
    latest = job;
    if (!log.firstChild) {
      log.append(logPanel(view, job.ranks.length > 1));
      side.prepend(metricsCard(view, job));
      main.append(monitorCard(view, () => latest), tracesCard(view, () => latest));
    }
    draw(state, badge(plainState(job.state)));
    draw(actions, experimentBoardButton(job.experimentId), endingButton(job, () => navigate("/ui/jobs")));
    const reason = job.waitReason || job.exitMessage.split("\n")[0];
    draw(remark, reason && notice(`${reason}.`, job.state === "STATE_FAILED"), job.nonFinite && notice(`The metric ${nonFiniteText(job.nonFinite)}.`, true));
    draw(ranks, table({ label: "Ranks", rows: job.ranks, key: ({ rank }) => rank, columns: RANK_COLUMNS }));
    draw(about, overview(job));
    draw(how, setup(job));
  }

  follow(`/jobs/${view.id}?`, view.signal, show, (error) => {
    body.hidden = true;
    draw(state);
    draw(actions);
    const gone = empty("There is no such job", "It was deleted, or it is not shared with you.", h("a", { href: "/ui/jobs" }, "Go to the jobs"));
    draw(remark, error.status === 404 ? gone : failure(error));
  });
  return [h("a", { class: "crumb", href: "/ui/jobs" }, "Jobs"), h("div", { class: "head" }, h("div", { class: "row" }, title, state), actions), remark, body];
}
