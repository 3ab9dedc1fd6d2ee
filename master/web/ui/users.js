import { call } from "./api.js";
import { attempt, confirm, formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { blame, checkbox, field, input } from "./forms.js";
import { panel, peopleHeading, searched } from "./people.js";
import { table } from "./table.js";
import { badge, button, empty, searchBox } from "./widgets.js";

/** @typedef {import("./types.js").User} User */

/** @param {User} [user] */
function accountText(user) {
  const { agentUser = "", agentUid, agentGid } = user?.agentUserGroup ?? {};
  return agentUid === undefined ? agentUser : [agentUid, agentGid].filter((id) => id !== undefined).join(":");
}

/** @param {string} text */
function accountOf(text) {
  const [, agentUid, agentGid] = /^(\d+)(?::(\d+))?$/.exec(text) ?? [];
  return agentUid ? { agentUid, agentGid } : { agentUser: text };
}

/** @param {User | undefined} user @param {() => void} done */
function edit(user, done) {
  const fields = [
    field("User name", input("username", { required: true, value: user?.username })),
    field("Short name", input("shortName", { required: Boolean(user), value: user?.shortName }), user ? "It names their own folders." : "It names their own folders. If it is empty, it follows from the user name."),
    field("Display name", input("displayName", { value: user?.displayName })),
    field("Password", input("password", { type: "password", autocomplete: "new-password" }), user && "Leave it empty to keep it. A new one ends the user's sessions and tokens."),
    checkbox("remote", "Uses single sign-on, and has no password", user?.remote ?? false),
    checkbox("admin", "Admin: may see and do everything", user?.admin ?? false),
    field("Unix account", input("agentUserGroup", { value: accountText(user) }), "A name or UID:GID, with whose rights their paths are read."),
  ];
  formDialog(user ? `Edit ${user.username}` : "New user", fields, "Save", async (values) => {
    const account = values.agentUserGroup.trim();
    const remote = Boolean(values.remote);
    // Only the changes are sent, because sending `remote` again unbinds the user from the provider.
    const changes = {
      username: values.username === user?.username ? null : values.username,
      shortName: values.shortName === user?.shortName && values.username === user?.username ? null : values.shortName || null,
      displayName: values.displayName,
      admin: Boolean(values.admin) === user?.admin ? null : Boolean(values.admin),
      remote: remote === user?.remote ? null : remote,
      agentUserGroup: account === accountText(user) ? null : accountOf(account),
    };
    const password = values.password || null;
    await (user ? call("PATCH", `/users/${user.id}`, { ...changes, password }) : call("POST", "/users", { user: changes, password })).catch(blame("username", 409));
    done();
  });
}

/** @param {import("./router.js").View} view */
export function usersView(view) {
  /** @param {User} user @returns {import("./dom.js").Content} */
  function actionsOn(user) {
    const { id, username, active } = user;
    const turn = () => call("PATCH", `/users/${id}`, { active: !active }).then(list.refresh);
    const deactivate = () => confirm(`Deactivate ${username}?`, "Their sessions, tokens and share links end for good, and their boards sleep.", "Deactivate", turn);
    const verb = active ? "Deactivate" : "Activate";
    return [
      id !== view.me.id && button(verb, active ? deactivate : () => attempt(turn), { class: active && "danger", "aria-label": `${verb} ${username}` }),
      button("Edit", () => edit(user, id === view.me.id ? () => location.reload() : list.refresh), { "aria-label": `Edit ${username}` }),
    ];
  }
  /** @type {import("./table.js").Column<User>[]} */
  const columns = [
    { title: "User", main: true, style: "wide", cell: ({ username, displayName }) => [h("b", {}, username), h("span", { class: "clamp quiet small" }, displayName)] },
    { title: "State", cell: ({ active, admin }) => [badge(active ? "active" : "deactivated"), admin && [" ", badge("admin")]] },
    { title: "Login", cell: ({ remote }) => (remote ? "Single sign-on" : "Password") },
    { title: "Unix account", cell: accountText },
    { title: "Actions", style: "actions", cell: (user) => view.me.admin && actionsOn(user) },
  ];
  /** @param {{users: User[]}} answer @returns {Node} */
  function render({ users }) {
    const page = searched(view, users, ({ username, displayName }) => `${username} ${displayName}`);
    return page.rows.length ? table({ label: "Users", ...page, key: ({ id }) => id, columns }) : empty("No user matches", "Change the search.");
  }
  const list = panel(view, () => "/users", render);
  return [
    ...peopleHeading(view, "Users", view.me.admin && button("New user", () => edit(undefined, list.refresh), { class: "primary" })),
    h("div", { class: "row filters" }, searchBox(view, "search", "Search users")),
    list.element,
  ];
}
