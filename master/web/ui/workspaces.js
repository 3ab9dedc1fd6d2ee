import { call, get, poll, query } from "./api.js";
import { attempt, confirm, formDialog } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { sentence } from "./format.js";
import { blame, field, input, select } from "./forms.js";
import { panel, peopleHeading } from "./people.js";
import { withCompletion } from "./picker.js";
import { navigate } from "./router.js";
import { table } from "./table.js";
import { button, empty, failure, loading } from "./widgets.js";

/** @typedef {import("./types.js").Workspace} Workspace */
/** @typedef {import("./types.js").Member} Member */
/** @typedef {import("./router.js").View} View */

/** @type {[string, string][]} */
const ROLES = [
  ["viewer", "Viewer: opens boards and experiments"],
  ["editor", "Editor: also launches, kills and shares"],
  ["admin", "Admin: also manages members"],
];

function create() {
  formDialog("New workspace", field("Name", input("name", { required: true })), "Create", async ({ name }) => {
    navigate(`/ui/workspaces/${(await call("POST", "/workspaces", { name }).catch(blame("name", 409))).workspace.id}`);
  });
}

/** @param {Workspace} workspace */
const contentLinks = ({ id }) => [
  h("a", { class: "button", href: `/${query({ who: "all", workspace: id })}` }, "Boards"),
  h("a", { class: "button", href: `/ui/experiments${query({ who: "all", workspace: id })}` }, "Experiments"),
];

/** @param {View} view */
export function workspacesView(view) {
  const creator = () => view.me.admin && button("New workspace", create, { class: "primary" });
  /** @type {import("./table.js").Column<Workspace>[]} */
  const columns = [
    { title: "Workspace", main: true, style: "wide", cell: ({ id, name }) => h("a", { href: `/ui/workspaces/${id}` }, name) },
    { title: "Your role", cell: ({ role }) => sentence(role) },
    { title: "Contents", style: "actions", cell: contentLinks },
  ];
  /** @param {{workspaces: Workspace[]}} answer */
  function render({ workspaces }) {
    const rows = workspaces.filter(({ immutable }) => !immutable);
    if (rows.length) return table({ label: "Workspaces", rows, key: ({ id }) => id, columns });
    const advice = "A workspace's members see each other's boards and experiments.";
    return view.me.admin ? empty("No workspaces yet", advice, creator()) : empty("You are in no workspace", `${advice} Ask an admin to add you to one.`);
  }
  return [...peopleHeading(view, "Workspaces", creator()), panel(view, () => "/workspaces", render).element];
}

/** @type {import("./picker.js").Suggest} */
async function suggestUsers(typed) {
  /** @type {string[]} */
  const names = (await get("/users?active=true")).users.map((/** @type {import("./types.js").User} */ user) => user.username);
  return { offers: names.filter((name) => name !== typed && name.toLowerCase().includes(typed.toLowerCase())).slice(0, 20).map((value) => ({ value })) };
}

/** @param {View} view */
export function workspaceView(view) {
  view.title = "Workspace";
  const path = `/workspaces/${view.id}`;
  const title = h("h1", { tabindex: -1 }, "Workspace");
  const [actions, list] = [h("div", { class: "row" }), h("div", {}, loading())];
  /** @type {string[]} */
  let known = [];
  /** @param {string} name */
  const memberPath = (name) => `${path}/members/${encodeURIComponent(name)}`;

  /** @param {Member} [member] */
  function edit(member) {
    const name = input("username", { required: true, value: member?.username });
    const picker = h("div", { class: "picker" }, name, withCompletion(name, suggestUsers, ({ value }) => (name.value = value)));
    const fields = [!member && field("User", name, "", picker), field("Role", select("role", ROLES, member?.role ?? "editor"))];
    formDialog(member ? `Change the role of ${member.username}` : "Add a member", fields, "Save", async ({ role }) => {
      if (!member && known.includes(name.value.trim())) throw new Error("username: they are a member already; change their role in the list");
      await call("PUT", memberPath(name.value.trim()), { role }).catch(blame("username", 404));
      refresh();
    });
  }

  /** @param {Member} member */
  const actionsOn = (member) => [
    button("Change role", () => edit(member), { "aria-label": `Change role of ${member.username}` }),
    button("Remove", () => attempt(() => call("DELETE", memberPath(member.username)).then(refresh)), { class: "danger", "aria-label": `Remove ${member.username}` }),
  ];

  /** @param {[{workspace: Workspace}, {members: Member[]}]} answers */
  function show([{ workspace }, { members }]) {
    view.title = title.textContent = workspace.name;
    known = members.map(({ username }) => username);
    const manages = workspace.role === "admin" && !workspace.immutable;
    const adder = () => manages && button("Add a member", () => edit(), { class: "primary" });
    const remove = () =>
      confirm(`Delete ${workspace.name}?`, "Only a workspace with no boards and no experiments can be deleted.", "Delete", () =>
        call("DELETE", path).then(() => navigate("/ui/workspaces")),
      );
    draw(actions, adder(), contentLinks(workspace), manages && view.me.admin && button("Delete", remove, { class: "danger" }));
    /** @type {import("./table.js").Column<Member>[]} */
    const columns = [
      { title: "Member", main: true, style: "wide", cell: ({ username }) => h("b", {}, username) },
      { title: "Role", cell: ({ role, roleFromGroups }) => sentence(role) + (role === roleFromGroups ? ", by their groups" : "") },
      { title: "Actions", style: "actions", cell: (member) => manages && actionsOn(member) },
    ];
    draw(list, members.length ? table({ label: "Members", rows: members, key: ({ username }) => username, columns }) : empty("No members yet", "Add those who should see its boards and experiments.", adder()));
  }

  const refresh = poll(() => Promise.all([get(path), get(`${path}/members`)]), 10000, view.signal, show, (error) => draw(list, failure(error)));
  return [h("a", { class: "crumb", href: "/ui/workspaces" }, "Workspaces"), h("div", { class: "head" }, title, actions), list];
}
