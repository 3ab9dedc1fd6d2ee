import { call, get, poll, query } from "./api.js";
import { draw, h } from "./dom.js";
import { field, form, input, valuesOf, withUnit, workspaceChoice } from "./forms.js";
import { tabStorage } from "./tab-storage.js";
import { withCompletion } from "./picker.js";
import { placePicker } from "./places.js";
import { navigate } from "./router.js";
import { failure, heading, loading } from "./widgets.js";

/** @typedef {import("./forms.js").Values} Values */

/** @param {string} text */
const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

/** @param {string} text Each line is `name=value`. A value that looks like a number or a boolean becomes one. */
function paramsIn(text) {
  const entries = linesOf(text).map((line) => {
    const [, name, value] = /^([^=]+?)\s*=\s*(.*)$/.exec(line) ?? [];
    if (!name) throw new Error(`params: write ${line} as name=value`);
    const isNumber = /^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(value) && Math.abs(Number(value)) <= Number.MAX_SAFE_INTEGER;
    return [name, isNumber ? Number(value) : /^(true|false)$/.test(value) ? value === "true" : value];
  });
  return Object.fromEntries(entries);
}

/** @param {Values} values */
function requestOf(values) {
  const plain = ["experiment", "name", "workspaceId", "workDir", "replicas", "cpus", "gpus", "image", "output", "serviceAccount"];
  return {
    ...Object.fromEntries(plain.map((name) => [name, values[name].trim() || null])),
    command: ["sh", "-c", values.command.replaceAll("\r", "")],
    params: paramsIn(values.params),
    environment: linesOf(values.environment),
    memory: withUnit(values, "memory", "G"),
    timeout: withUnit(values, "timeout", "h"),
  };
}

/** @type {import("./picker.js").Suggest} */
async function suggestExperiments(typed) {
  /** @type {{experiments: import("./types.js").Experiment[]}} */
  const { experiments } = await get(`/experiments${query({ name: typed.trim(), orderBy: "desc", limit: 20 })}`);
  const names = new Set(experiments.filter(({ role }) => role !== "viewer").map(({ name }) => name));
  return { offers: [...names].map((value) => ({ value })), remark: "" };
}

/** @param {import("./router.js").View} view @param {import("./types.js").Workspace[]} workspaces */
function jobForm(view, workspaces) {
  // The draft outlasts a submission, as the next job mostly differs by one value. It omits variables, which may be secrets.
  const draft = tabStorage(view.me, "job", /** @type {Values} */ ({}));
  const values = draft.value;
  /** @param {string} name @param {import("./dom.js").Attributes} [attributes] */
  const line = (name, attributes) => input(name, { value: values[name], ...attributes });
  /** @param {string} name @param {import("./dom.js").Attributes} attributes */
  const area = (name, attributes) => h("textarea", { name, rows: 2, spellcheck: "false", ...attributes }, values[name]);
  /** @param {...import("./dom.js").Content} content */
  const pair = (...content) => h("div", { class: "pair" }, ...content);

  const workspace = workspaceChoice(workspaces, values.workspaceId);
  const experiment = line("experiment", { required: true, placeholder: "mnist" });
  const offers = withCompletion(experiment, suggestExperiments, ({ value }) => (experiment.value = value));
  const [folder, output] = [line("workDir", { placeholder: "/srv/ml/code" }), line("output", { placeholder: "/srv/ml/out or s3://bucket/prefix" })];
  const fields = [
    pair(field("Experiment", experiment, "The job joins it, or begins it.", h("div", { class: "picker" }, experiment, offers)), field("Workspace", workspace, "Its members can see the job.")),
    field("Command", area("command", { required: true, placeholder: 'python3 train.py --lr "$TBHUB_PARAM_LR"' }), ["A shell runs it. Event files go to ", h("code", {}, "/tmp/tensorboard"), "."]),
    field("Folder", folder, "Where it runs. It can read this folder, and not change it.", placePicker(folder, () => workspace.value)),
    field("Parameters", area("params", { placeholder: "lr=0.1" }), ["One to a line. The board shows them, and the job finds ", h("code", {}, "lr"), " in ", h("code", {}, "TBHUB_PARAM_LR"), "."]),
    pair(field("Name", line("name")), field("Replicas", line("replicas", { type: "number", min: 1, placeholder: "1" }))),
    h(
      "details",
      { open: ["cpus", "memory", "gpus", "timeout", "image", "output", "serviceAccount"].some((name) => values[name]) },
      h("summary", {}, "More options"),
      h(
        "div",
        { class: "stack" },
        pair(field("CPUs of each replica", line("cpus")), field("Memory of each", line("memory", { placeholder: "8G" })), field("GPUs of each", line("gpus", { placeholder: "0" }))),
        pair(field("Image", line("image")), field("Time limit", line("timeout", { placeholder: "12h" })), field("Service account", line("serviceAccount"))),
        field("Output", output, "The experiment's, unless given.", placePicker(output, () => workspace.value)),
        field("Variables", area("environment", { placeholder: "NAME=value" })),
      ),
    ),
  ];
  const element = form(fields, h("button", { class: "primary" }, "Submit the job"), async (given) => {
    draft.save({ ...given, environment: "" });
    const { job } = await call("POST", "/jobs", requestOf(given));
    navigate(`/ui/jobs/${job.id}`);
  });
  element.oninput = () => draft.save({ ...valuesOf(element), environment: "" });
  return element;
}

/** @param {import("./router.js").View} view */
export function jobFormView(view) {
  view.title = "New job";
  const place = h("div", { class: "card narrow" }, loading());
  /** @param {{workspaces: import("./types.js").Workspace[]}} answer */
  const show = ({ workspaces }) => place.querySelector("form") || place.replaceChildren(jobForm(view, workspaces));
  poll(() => get("/workspaces"), 1e9, view.signal, show, (error) => place.querySelector("form") || draw(place, failure(error)));
  return [h("a", { class: "crumb", href: "/ui/jobs" }, "Jobs"), heading("New job"), place];
}
