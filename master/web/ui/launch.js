import { get, poll, query } from "./api.js";
import { openTensorBoard } from "./board-actions.js";
import { draw, h } from "./dom.js";
import { counted } from "./format.js";
import { checkbox, field, form, input, valuesOf, workspaceChoice } from "./forms.js";
import { tabStorage } from "./tab-storage.js";
import { Chips, withCompletion } from "./picker.js";
import { placePicker } from "./places.js";
import { navigate } from "./router.js";
import { button, failure, heading, loading } from "./widgets.js";

/** @typedef {import("./picker.js").Offer} Offer */
/** @typedef {{values: import("./forms.js").Values, sources: Offer[], experiments: Offer[]}} Draft */

const CONFIG_EXAMPLE = "description: Learning-rate sweep\nidle_timeout: 30m\nresources:\n  memory: 8G";

/**
 * `NAME=URI` names a source, as on the command line.
 * @param {string} text
 */
function sourceOf(text) {
  const [, name, uri] = /^([^=/]+)=(.+)$/.exec(text) ?? [];
  return name ? { name, uri } : { uri: text };
}

/** @param {string} text */
const idsIn = (text) => text.split(/[\s,]+/).filter(Boolean);

/** @param {string} text The text holds IDs, or the whole name of one experiment. */
async function experimentsIn(text) {
  if (/^[\d\s,]*$/.test(text)) return idsIn(text);
  /** @type {{experiments: import("./types.js").Experiment[]}} */
  const { experiments } = await get(`/experiments${query({ name: text.trim(), limit: 100 })}`);
  const named = experiments.filter(({ name }) => name === text.trim());
  if (named.length !== 1) throw new Error(`experimentIds: ${named.length ? "several have" : "none has"} this name; pick one from the list`);
  return [String(named[0].id)];
}

/** @type {import("./picker.js").Suggest} */
async function suggestExperiments(typed) {
  const { experiments } = await get(`/experiments${query({ name: typed.trim(), orderBy: "desc", limit: 20 })}`);
  const offers = experiments.map((/** @type {import("./types.js").Experiment} */ { id, name, numTrials }) => ({
    value: String(id),
    label: `${name} (${id}), ${counted(numTrials, "trial")}`,
  }));
  return { offers, remark: offers.length || /^[\d\s,]+$/.test(typed) ? "" : "No experiment matches." };
}

/** @param {import("./router.js").View} view @param {import("./types.js").Workspace[]} workspaces */
function launchForm(view, workspaces) {
  const draft = tabStorage(view.me, "launch", /** @type {Draft} */ ({ values: {}, sources: [], experiments: [] }));
  const { values } = draft.value;
  const workspace = workspaceChoice(workspaces, values.workspaceId);
  if (workspace.length > 1) workspace.prepend(h("option", { value: "", selected: !values.workspaceId }, "The experiments', or else private"));

  const path = input("sources", { value: values.sources, placeholder: "/srv/ml/runs or s3://bucket/prefix" });
  const sources = new Chips(draft.value.sources, "Chosen folders", path);
  /** @param {string} value */
  const addSource = (value) => {
    path.value = "";
    if (value) sources.add({ value });
    path.focus();
  };
  const pathPicker = placePicker(path, () => workspace.value, addSource, button("Add", () => addSource(path.value.trim())));

  const search = input("experimentIds", { value: values.experimentIds, placeholder: "A name or an ID" });
  const experiments = new Chips(draft.value.experiments, "Chosen experiments", search);
  const offers = withCompletion(search, suggestExperiments, (offer) => {
    search.value = "";
    experiments.add(offer);
  });

  const config = h("textarea", { name: "config", rows: 6, spellcheck: "false", placeholder: CONFIG_EXAMPLE }, values.config);
  const fields = [
    field("Folders and buckets", path, "A glob works too. Add keeps this one, to compare it with another.", [pathPicker, sources.element]),
    field("Experiments", search, "With all their trials, later ones too.", [h("div", { class: "picker" }, search, offers), experiments.element]),
    h(
      "div",
      { class: "pair" },
      field("Trials", input("trialIds", { value: values.trialIds, placeholder: "12, 15" }), ["IDs, or tick them in an ", h("a", { href: "/ui/experiments" }, "experiment"), "."]),
      field("Workspace", workspace, "Its members can open the board."),
    ),
    field("Name", input("name", { value: values.name }), "Leave it empty to have one made up. If you have a board on these sources already, it is renamed."),
    h(
      "details",
      { open: Boolean(values.config || values.fresh) },
      h("summary", {}, "More options"),
      h("div", { class: "stack" }, field("Config, in YAML", config), checkbox("fresh", "Make a new board, even if one shows this already", Boolean(values.fresh))),
    ),
  ];
  const element = form(fields, h("button", { class: "primary" }, "Open TensorBoard"), async (given) => {
    const uris = [...sources.items.map(({ value }) => value), given.sources.trim()].filter(Boolean);
    const request = {
      sources: uris.map(sourceOf),
      experimentIds: [...experiments.items.map(({ value }) => value), ...(await experimentsIn(given.experimentIds))],
      trialIds: idsIn(given.trialIds),
      workspaceId: given.workspaceId || null,
      name: given.name.trim() || null,
      config: given.config,
      reuse: !given.fresh,
    };
    if (!(uris.length || request.experimentIds.length || request.trialIds.length)) {
      throw new Error("sources: name a folder or a bucket here, or an experiment or trials below");
    }
    const board = await openTensorBoard(request);
    draft.save(null);
    navigate(`/ui/boards/${board.id}`);
  });
  element.oninput = () => draft.save({ values: valuesOf(element), sources: sources.items, experiments: experiments.items });
  return element;
}

/** @param {import("./router.js").View} view */
export function launchView(view) {
  view.title = "New board";
  const place = h("div", { class: "card narrow" }, loading());
  /** @param {{workspaces: import("./types.js").Workspace[]}} answer */
  const show = ({ workspaces }) => place.querySelector("form") || place.replaceChildren(launchForm(view, workspaces));
  poll(() => get("/workspaces"), 1e9, view.signal, show, (error) => place.querySelector("form") || draw(place, failure(error)));
  return [h("a", { class: "crumb", href: "/" }, "Boards"), heading("New board"), place];
}
