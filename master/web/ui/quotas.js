import { call, get } from "./api.js";
import { attempt, formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { sentence, size } from "./format.js";
import { field, input, withUnit } from "./forms.js";
import { panel, peopleHeading, searched } from "./people.js";
import { table } from "./table.js";
import { button, empty, gauge, searchBox } from "./widgets.js";

/** @typedef {import("./types.js").QuotaUse} QuotaUse */

/**
 * Prints a size without rounding, because the form saves the text again.
 * @param {number | null} bytes
 */
function exactSize(bytes) {
  if (!bytes) return bytes;
  return bytes % 2 ** 30 === 0 ? `${bytes / 2 ** 30}G` : bytes % 2 ** 20 === 0 ? `${bytes / 2 ** 20}M` : `${bytes}B`;
}

/** @param {QuotaUse} use @param {() => void} done */
async function edit({ kind, id, name }, done) {
  const path = `/${kind}s/${id}`;
  const { quota } = (await get(path))[kind];
  const fields = [
    h("p", {}, "What is left empty follows the master's config. Lowering a quota stops no board."),
    field("Live boards", input("boards", { inputmode: "numeric", value: quota.boards })),
    field("Memory", input("memory", { value: exactSize(quota.memory) }), "The sum of their limits, such as 32G."),
  ];
  formDialog(`Quota of ${name}`, fields, "Save", async (values) =>
    call("PATCH", path, { quota: { boards: values.boards.trim() || null, memory: withUnit(values, "memory", "G") } }).then(done),
  );
}

/** @param {import("./router.js").View} view */
export function quotasView(view) {
  /** @type {import("./table.js").Column<QuotaUse>[]} */
  const columns = [
    { title: "Name", main: true, style: "wide", cell: ({ name }) => h("b", {}, name) },
    { title: "Kind", cell: ({ kind }) => sentence(kind) },
    { title: "Live boards", cell: ({ used, limit }) => gauge("Live boards", used.boards, limit.boards, String) },
    { title: "Memory", cell: ({ used, limit }) => gauge("Memory", used.memory, limit.memory, size) },
    {
      title: "Actions",
      style: "actions",
      cell: (use) => view.me.admin && button("Edit", () => attempt(() => edit(use, list.refresh)), { "aria-label": `Edit the quota of ${use.name}` }),
    },
  ];
  /** @param {{quotas: QuotaUse[]}} answer @returns {Node} */
  function render({ quotas }) {
    const page = searched(view, quotas, ({ name }) => name);
    return page.rows.length ? table({ label: "Quotas", ...page, key: ({ kind, id }) => kind + id, columns }) : empty("No name matches", "Change the search.");
  }
  const list = panel(view, () => "/quotas", render);
  return [
    ...peopleHeading(view, "Quotas"),
    h("div", { class: "row filters" }, searchBox(view, "search", "Search users and workspaces")),
    list.element,
    h("p", { class: "quiet small" }, "Boards count while they are queued or running. Sleeping boards are free."),
  ];
}
