// Completes and browses paths and URIs, inside the places that the user may name.
import { get, query } from "./api.js";
import { dialog } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { sentence } from "./format.js";
import { withCompletion } from "./picker.js";
import { button } from "./widgets.js";

/** @typedef {() => string | number} WorkspaceId The ID is asked for each time, as a form may change it. */
/** @typedef {{folders: string[], hasEventFiles: boolean, partial: boolean, problem: string}} Listing */

const NO_PLACES = "You may name no place here. Ask an admin, or choose another workspace.";

/** @param {string} place */
const withSlash = (place) => (place.endsWith("/") ? place : `${place}/`);

/** @param {WorkspaceId} workspace @returns {Promise<string[]>} */
const placesIn = async (workspace) => (await get(`/places${query({ workspaceId: workspace() })}`)).places.map(withSlash);

/** @param {WorkspaceId} workspace @param {string} uri @param {string} [beginning] @returns {Promise<Listing>} */
async function list(workspace, uri, beginning) {
  if (uri.endsWith("://")) return { folders: [], hasEventFiles: false, partial: false, problem: "type the name of a bucket" };
  return get(`/folders${query({ uri, beginning, workspaceId: workspace() })}`);
}

/** @param {WorkspaceId} workspace @returns {import("./picker.js").Suggest} */
const suggester = (workspace) => async (typed) => {
  const places = await placesIn(workspace);
  const folder = typed.slice(0, typed.lastIndexOf("/") + 1);
  const offers = places.filter((place) => place.startsWith(typed) && place !== typed).map((value) => ({ value }));
  if (!places.some((place) => folder.startsWith(place)) || /[*?]/.test(typed)) return { offers, remark: places.length ? "" : NO_PLACES };
  const { folders, partial, problem } = await list(workspace, folder, typed.slice(folder.length));
  offers.push(...folders.map((name) => ({ value: `${folder}${name}/` })));
  return { offers, remark: partial ? "There are more; keep typing." : sentence(problem) };
};

/** @param {WorkspaceId} workspace @param {string} start @param {(uri: string) => void} take */
function browse(workspace, start, take) {
  const where = h("p", { class: "text", role: "status" });
  const entries = h("div", { class: "folders" });
  let current = "";
  const chooser = button("Choose this folder", () => (element.close(), take(current.replace(/(?<=[^/])\/$/, ""))), { class: "primary", disabled: true });
  const element = dialog("Browse", where, entries, h("div", { class: "row" }, chooser, button("Cancel", () => element.close())));

  /** @param {string} uri An empty URI shows the list of places. */
  async function enter(uri) {
    try {
      const places = await placesIn(workspace);
      const folder = (current = places.some((place) => uri.startsWith(place)) ? uri : "");
      const found = folder ? await list(workspace, folder) : null;
      if (current !== folder) return;
      chooser.disabled = !found;
      draw(where, h("b", {}, folder || "Your places"), found?.hasEventFiles && [" ", h("span", { class: "badge good" }, "Has event files")]);
      const inside = found ? found.folders.map((name) => [`${name}/`, `${folder}${name}/`]) : places.map((place) => [place, place]);
      const lack = found ? sentence(found.problem) || "No folders in here." : NO_PLACES;
      entries.replaceChildren();
      draw(
        entries,
        found && button("← Up", () => enter(places.includes(folder) ? "" : folder.replace(/[^/]*\/$/, ""))),
        inside.map(([label, target]) => button(label, () => enter(target))),
        !inside.length && h("p", { class: "quiet" }, lack),
        found?.partial && h("p", { class: "quiet" }, "There are more; type the path to find them."),
      );
      entries.querySelector("button")?.focus();
    } catch (error) {
      draw(where, h("span", { class: "problem" }, sentence(/** @type {Error} */ (error).message)));
    }
  }
  void enter(start && withSlash(start));
}

/**
 * Surrounds a path's field with completions and a Browse button.
 * @param {HTMLInputElement} control
 * @param {WorkspaceId} workspace
 * @param {(uri: string) => void} [onBrowsed] By default the chosen URI goes into the field.
 * @param {...import("./dom.js").Content} buttons
 */
export function placePicker(control, workspace, onBrowsed, ...buttons) {
  /** @param {string} value */
  const put = (value) => {
    control.value = value;
    control.form?.dispatchEvent(new Event("input"));
  };
  const offers = withCompletion(control, suggester(workspace), ({ value }) => put(value));
  return h("div", { class: "picker" }, control, ...buttons, button("Browse", () => browse(workspace, control.value.trim(), onBrowsed ?? put)), offers);
}
