import { call, follow, now, query } from "./api.js";
import { workspaceFilter } from "./boards.js";
import { confirm } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { ago, counted, exact, ownerOf, plainState, span } from "./format.js";
import { navigate } from "./router.js";
import { pageOf, pager, table } from "./table.js";
import { badge, button, empty, failure, filter, heading, loading, mineOrAll, nonFiniteBadge, searchBox } from "./widgets.js";

/** @typedef {import("./types.js").Job} Job */
/** @typedef {import("./router.js").View} View */

/** @type {[string, string][]} */
const STATUSES = [["", "Any state"], ["live", "Live"], ["queued", "Queued"], ["succeeded", "Succeeded"], ["failed", "Failed"], ["cancelled", "Cancelled"]];

/** @param {Job} job */
export const paramsOf = ({ params }) => Object.entries(params).map(([name, value]) => `${name}=${exact(value)}`).join(", ");

/** @param {Job} job */
export const runtimeOf = ({ startTime, endTime }) => startTime && span((endTime ? Date.parse(endTime) : now()) - Date.parse(startTime));

/** @param {Job} job */
export const experimentLink = (job) => h("a", { class: "short", href: `/ui/experiments/${job.experimentId}` }, job.experimentName);

/**
 * The button cancels a live job, and deletes an ended one.
 * @param {Job} job
 * @param {() => void} [deleted]
 */
export function endingButton({ id, name, role, endTime }, deleted) {
  if (role === "viewer") return null;
  const ask = endTime
    ? () => confirm(`Delete ${name}?`, "Its log is deleted. Its curves and its files are kept.", "Delete", () => call("DELETE", `/jobs/${id}`).then(deleted))
    : () => confirm(`Cancel ${name}?`, "It cannot be resumed. What it has written is kept.", "Cancel the job", () => call("POST", `/jobs/${id}/cancel`));
  const verb = endTime ? "Delete" : "Cancel";
  return button(verb, ask, { class: "danger", "aria-label": `${verb} ${name}` });
}

/** @type {import("./table.js").Column<Job>[]} */
const COLUMNS = [
  { title: "Job", main: true, style: "wide", cell: (job) => [h("a", { href: `/ui/jobs/${job.id}` }, job.name), h("span", { class: "clamp quiet small" }, paramsOf(job))] },
  {
    title: "State",
    cell: ({ state, waitReason, exitMessage, nonFinite }) => {
      const reason = waitReason || (state === "STATE_FAILED" ? exitMessage.split("\n")[0] : "");
      return [badge(plainState(state)), nonFinite && h("div", {}, nonFiniteBadge(nonFinite)), reason && h("span", { class: "short quiet small", title: reason }, reason)];
    },
  },
  { title: "Experiment", cell: experimentLink },
  { title: "Owner", cell: ownerOf },
  { title: "Size", cell: ({ ranks }) => counted(ranks.length, "rank") },
  { title: "Submitted", cell: (job) => [ago(job.submitTime), job.endTime && job.startTime && h("span", { class: "short quiet small" }, `ran for ${runtimeOf(job)}`)] },
  { title: "Actions", style: "actions", cell: (job) => endingButton(job) },
];

const newJobLink = () => h("a", { class: "button primary", href: "/ui/jobs/new" }, "New job");

/** @param {View} view @param {boolean} enabled */
function nothingFound(view, enabled) {
  if (!enabled) return empty("Jobs are off", ["The operator turns them on with ", h("code", {}, "jobs.enabled"), " in the master's config."]);
  if (["search", "status", "workspace", "experiment"].some((name) => view.get(name))) {
    return empty("No job matches", "Change the search or the filters.", button("Show all jobs", () => navigate("/ui/jobs?who=all")));
  }
  const advice = ["A job's curves appear beside those of its experiment's other jobs. From a terminal: ", h("code", {}, "tbhub job run -e NAME -- python3 train.py")];
  return empty(view.get("who") ? "No jobs yet" : "You have no jobs yet", advice, newJobLink());
}

/** @param {View} view */
export function jobsView(view) {
  view.title = "Jobs";
  const [list, actions] = [h("div", {}, loading()), h("div")];

  /** @param {{jobs: Job[], enabled: boolean, pagination: import("./types.js").Pagination}} answer */
  function show({ jobs, enabled, pagination }) {
    const footer = pager(view, pagination);
    draw(actions, enabled && newJobLink());
    draw(list, jobs.length ? table({ label: "Jobs", rows: jobs, key: ({ id }) => id, columns: COLUMNS, footer }) : nothingFound(view, enabled));
  }

  view.withQuery((signal) => {
    const fields = {
      users: view.get("who") ? "" : view.me.username,
      search: view.get("search"),
      status: view.get("status"),
      workspaceId: view.get("workspace"),
      experimentId: view.get("experiment"),
    };
    follow(`/jobs${query({ ...fields, ...pageOf(view) })}`, signal, show, (error) => draw(list, failure(error)));
  });
  return [
    heading(view.get("experiment") ? `Jobs of experiment ${view.get("experiment")}` : "Jobs", actions),
    h("div", { class: "row filters" }, searchBox(view, "search", "Search jobs"), filter(view, "status", "State", STATUSES), workspaceFilter(view), mineOrAll(view)),
    list,
  ];
}
