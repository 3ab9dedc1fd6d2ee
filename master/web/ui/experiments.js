import { call, get, poll, query } from "./api.js";
import { workspaceFilter } from "./boards.js";
import { comparison } from "./comparison.js";
import { attempt, formDialog } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { ago, ownerOf, plainState } from "./format.js";
import { field, input, workspaceChoice } from "./forms.js";
import { placePicker } from "./places.js";
import { navigate } from "./router.js";
import { pageOf, pager, table } from "./table.js";
import { badge, button, empty, failure, heading, loading, mineOrAll, searchBox } from "./widgets.js";

/** @typedef {import("./types.js").Experiment} Experiment */
/** @typedef {import("./router.js").View} View */

export const REFRESH_MS = 3000;

/** @param {Experiment} experiment */
export const experimentBadge = ({ state, numTrials }) => badge(numTrials ? plainState(state) : "no trials");

/** @type {import("./table.js").Column<Experiment>[]} */
const COLUMNS = [
  {
    title: "Experiment",
    main: true,
    style: "wide",
    cell: ({ id, name, description, labels }) => [
      h("a", { href: `/ui/experiments/${id}` }, name),
      labels.map((label) => [" ", h("span", { class: "badge" }, label)]).flat(),
      h("span", { class: "clamp quiet small" }, description),
    ],
  },
  { title: "ID", style: "number", cell: ({ id }) => id },
  { title: "State", cell: experimentBadge },
  { title: "Trials", style: "number", cell: ({ numTrials }) => numTrials.toLocaleString("en") },
  { title: "Owner", cell: ownerOf },
  { title: "Created", cell: ({ startTime }) => ago(startTime) },
];

async function create() {
  const workspace = workspaceChoice((await get("/workspaces")).workspaces);
  const output = input("checkpoint_storage", { placeholder: "/srv/ml/output or s3://bucket/prefix" });
  const fields = [
    field("Name", input("name", { required: true })),
    field("Output path", output, "Its trials write event files under this. Leave it empty for the cluster's own, or for reported metrics alone.", placePicker(output, () => workspace.value)),
    field("Description", input("description")),
    field("Workspace", workspace, "Its members can see the experiment."),
  ];
  formDialog("New experiment", fields, "Create", async ({ name, description, workspaceId }) => {
    const config = { name, description, checkpoint_storage: output.value.trim() || null };
    const { experiment } = await call("POST", "/experiments", { config, workspaceId });
    navigate(`/ui/experiments/${experiment.id}`);
  });
}

const createButton = () => button("New experiment", () => attempt(create), { class: "primary" });

/** @param {View} view */
function nothingFound(view) {
  if (view.get("search") || view.get("workspace")) {
    return empty("No experiment matches", "Change the search or the filters.", button("Show all experiments", () => navigate("/ui/experiments?who=all")));
  }
  const others = !view.get("who") && h("a", { href: "/ui/experiments?who=all" }, "See the experiments that others share with you");
  const title = view.get("who") ? "No experiments yet" : "You have no experiments yet";
  return empty(title, "An experiment gathers trials, so that you can sort them by their metrics and compare the best.", createButton(), others);
}

/** @param {View} view */
export function experimentsView(view) {
  view.title = "Experiments";
  const list = h("div", {}, loading());
  let redraw = () => {};
  const ticks = { ...comparison(view, () => redraw()), name: (/** @type {Experiment} */ { name }) => name };

  /** @param {{experiments: Experiment[], pagination: import("./types.js").Pagination}} answer */
  function show(answer) {
    redraw = () => show(answer);
    const { experiments: rows } = answer;
    const footer = pager(view, answer.pagination);
    draw(list, rows.length ? table({ label: "Experiments", rows, key: ({ id }) => id, columns: COLUMNS, ticks, footer }) : nothingFound(view));
  }

  view.withQuery((signal) => {
    const fields = { users: view.get("who") ? "" : view.me.username, name: view.get("search"), workspaceId: view.get("workspace"), orderBy: "desc" };
    const path = `/experiments${query({ ...fields, ...pageOf(view) })}`;
    poll(() => get(path), REFRESH_MS, signal, show, (error) => draw(list, failure(error)));
  });
  return [
    heading("Experiments", createButton()),
    h("div", { class: "row filters" }, searchBox(view, "search", "Search experiments"), workspaceFilter(view), mineOrAll(view)),
    list,
  ];
}
