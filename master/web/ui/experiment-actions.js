// The dialogs that add, rename and delete trials, and rename and delete experiments.
import { call } from "./api.js";
import { untick } from "./comparison.js";
import { confirm, formDialog, toast } from "./dialogs.js";
import { counted } from "./format.js";
import { field, input } from "./forms.js";
import { placePicker } from "./places.js";
import { navigate } from "./router.js";

/** @typedef {import("./types.js").Experiment} Experiment */
/** @typedef {import("./types.js").Trial} Trial */
/** @typedef {import("./router.js").View} View */

const MAX_LISTED_PATHS = 3;

/** @param {{id: number, name: string}} trial */
export const trialName = ({ id, name }) => name || `trial ${id}`;

/** @param {Experiment} experiment @param {() => void} done */
export function addTrial(experiment, done) {
  const logs = input("logs", { required: true });
  const fields = [
    field("Name", input("name")),
    field("Folder of event files", logs, "The logs of a run that exists already.", placePicker(logs, () => experiment.workspaceId)),
  ];
  formDialog("Add a trial", fields, "Add trial", async ({ name }) => {
    const { sourceWarnings } = await call("POST", "/trials", { experimentId: experiment.id, name, logs: logs.value.trim() });
    if (sourceWarnings.length) toast(`The trial was added, but ${sourceWarnings.join(", and ")}.`, true);
    done();
  });
}

/** @param {Experiment} experiment @param {() => void} done */
export function renameExperiment(experiment, done) {
  const fields = [
    field("Name", input("name", { value: experiment.name, required: true }), "Its ID, its link and its files stay the same."),
    field("Description", input("description", { value: experiment.description })),
  ];
  formDialog(`Rename ${experiment.name}`, fields, "Save", ({ name, description }) => {
    // An input drops line breaks, so a description that was not edited is not sent.
    const isEdited = description !== experiment.description.replace(/[\r\n]/g, "");
    return call("PATCH", `/experiments/${experiment.id}`, { name, description: isEdited ? description : null }).then(done);
  });
}

/** @param {Trial} trial @param {() => void} done */
export function renameTrial(trial, done) {
  const name = field("Name", input("name", { value: trial.name }), "Its run is renamed in every board.");
  formDialog(`Rename ${trialName(trial)}`, name, "Save", (values) => call("PATCH", `/trials/${trial.id}`, values).then(done));
}

/** @param {string} name @param {string} path */
async function remove(name, path) {
  /** @type {{keptPaths: string[]}} */
  const { keptPaths } = await call("DELETE", path);
  const more = keptPaths.length > MAX_LISTED_PATHS ? " and elsewhere" : "";
  toast(`Deleted ${name}.${keptPaths.length ? ` Its files stay in ${keptPaths.slice(0, MAX_LISTED_PATHS).join(", ")}${more}.` : ""}`);
}

/** @param {View} view @param {Experiment} experiment */
export function deleteExperiment(view, experiment) {
  const consequence =
    `Its ${counted(experiment.numTrials, "trial")}, reported metrics and jobs are gone for good, and so is any board that shows nothing else. ` +
    `Event files and outputs stay on disk${experiment.storageRoot ? `, under ${experiment.storageRoot}` : ""}.`;
  confirm(`Delete ${experiment.name}?`, consequence, "Delete", async () => {
    await remove(experiment.name, `/experiments/${experiment.id}`);
    untick(view, ({ id, experimentId }) => (experimentId ?? id) === experiment.id);
    navigate("/ui/experiments");
  });
}

/** @param {Trial} trial @param {() => void} done */
export function deleteTrial(trial, done) {
  const consequence =
    `Its reported metrics${trial.jobId ? " and its job" : ""} are gone for good, and so is any board that shows nothing else. ` +
    (trial.logs ? `Its event files stay on disk, in ${trial.logs}.` : "It has no files on disk.");
  confirm(`Delete ${trialName(trial)}?`, consequence, "Delete", () => remove(trialName(trial), `/trials/${trial.id}`).then(done));
}
