import { call, follow, get, poll, query } from "./api.js";
import { boardLink } from "./boards.js";
import { attempt, confirm, toast } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { counted, ownerOf, sentence, size } from "./format.js";
import { pageOf, pager, table } from "./table.js";
import { badge, button, empty, failure, gauge, heading, loading } from "./widgets.js";

/** @typedef {import("./types.js").Agent} Agent */
/** @typedef {import("./types.js").Board} Board */

const QUEUE_MS = 1000;

/** @param {Agent} agent */
function stateOf({ connected, awaitsUpgrade, draining, enabled, boards, jobs }) {
  if (!connected) return awaitsUpgrade ? "awaiting upgrade" : "disconnected";
  if (draining) return boards || jobs.ranks ? "draining" : "drained";
  return enabled ? "connected" : "disabled";
}

/** @param {Agent} agent */
function actionsOn({ id, enabled, draining, connected, boards }) {
  const path = `/agents/${id}`;
  /** @param {string} label @param {() => unknown} action */
  const offer = (label, action, style = "") => button(label, action, { "aria-label": `${label} ${id}`, class: style });
  const drain = () => call("POST", `${path}/disable`, { drain: true }).then(() => toast(`${id} takes no new boards, and its own move as others have room.`));
  return [
    enabled ? offer("Drain", () => attempt(drain)) : offer("Enable", () => attempt(() => call("POST", `${path}/enable`))),
    connected &&
      (enabled || (draining && boards > 0)) &&
      offer("Disable", () => confirm(`Disable ${id}?`, `Its ${counted(boards, "board")} will sleep, and wake on other agents.`, "Disable", () => call("POST", `${path}/disable`)), "danger"),
    !connected && offer("Forget", () => confirm(`Forget ${id}?`, "Its ID can then enrol again, with another key.", "Forget", () => call("DELETE", path)), "danger"),
  ];
}

/** @type {import("./table.js").Column<Agent>[]} */
const AGENT_COLUMNS = [
  {
    title: "Agent",
    main: true,
    style: "wide",
    cell: ({ id, runtime, sharedRoots, localRoots }) => [
      h("a", { href: `/${query({ who: "all", agent: id })}`, title: "Its boards" }, id),
      h("span", { class: "clamp quiet small" }, `${runtime} · sees ${[...sharedRoots, ...localRoots].join(", ")}`),
    ],
  },
  { title: "State", cell: (agent) => badge(stateOf(agent)) },
  { title: "Pool", cell: ({ resourcePools }) => resourcePools[0] },
  { title: "Boards", cell: ({ boards, maxBoards }) => gauge("Boards", boards, maxBoards, String) },
  { title: "Jobs", cell: ({ jobs }) => [counted(jobs.ranks, "rank"), jobs.gpus > 0 && h("span", { class: "short quiet small" }, `${jobs.reservedGpus} of ${counted(jobs.gpus, "GPU")}`)] },
  { title: "Reserved", cell: ({ reservedMemory, memory }) => gauge("Reserved memory", reservedMemory, memory, size) },
];

/** @type {import("./table.js").Column<Board>[]} */
const QUEUE_COLUMNS = [
  { title: "Board", main: true, cell: boardLink },
  { title: "Owner", cell: ownerOf },
  { title: "Pool", cell: ({ resourcePool }) => resourcePool },
  { title: "Priority", style: "number", cell: ({ priority }) => priority },
  { title: "Why", style: "wide", cell: ({ waitReason }) => sentence(waitReason) },
];

/** @param {import("./router.js").View} view */
export function clusterView(view) {
  view.title = "Cluster";
  const [agents, queue] = [h("div", {}, loading()), h("div", {}, loading())];
  const columns = view.me.admin ? [...AGENT_COLUMNS, { title: "Actions", style: "actions", cell: actionsOn }] : AGENT_COLUMNS;

  /** @param {{agents: Agent[]}} answer */
  function showAgents({ agents: rows }) {
    const advice = ["Boards wait until one connects. On a machine that sees the logs, run ", h("code", {}, "tbhub agent --config FILE")];
    draw(agents, rows.length ? table({ label: "Agents", rows, key: ({ id }) => id, columns }) : empty("No agents yet", advice));
  }

  /** @param {{tensorboards: Board[], pagination: import("./types.js").Pagination}} answer */
  function showQueue({ tensorboards: rows, pagination }) {
    const footer = pager(view, pagination);
    const none = empty(view.me.admin ? "No board is waiting" : "No board that you can see is waiting", "One that finds no room shows here, with the reason.");
    draw(queue, rows.length ? table({ label: "Queue", rows, key: ({ id }) => id, columns: QUEUE_COLUMNS, footer }) : none);
  }

  follow("/agents?", view.signal, showAgents, (error) => draw(agents, failure(error)));
  const loadQueue = () => get(`/tensorboards${query({ status: "queued", ...pageOf(view) })}`);
  view.withQuery((signal) => poll(loadQueue, QUEUE_MS, signal, showQueue, (error) => draw(queue, failure(error))));
  return [heading("Cluster"), h("h2", {}, "Agents"), agents, h("h2", {}, "Queue"), queue];
}
