import { call, send } from "./api.js";
import { attempt, confirm, formDialog, reveal, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { ago, until } from "./format.js";
import { field, form, input, withUnit } from "./forms.js";
import { panel } from "./people.js";
import { PREFIX } from "./site.js";
import { button, card, heading } from "./widgets.js";

/** @typedef {import("./types.js").Secret} Secret */
/** @typedef {import("./router.js").View} View */

/** @param {import("./types.js").User} me */
function passwordForm(me) {
  if (me.remote) return h("p", { class: "quiet" }, "You use single sign-on, so your password is with your identity provider.");
  const secret = { type: "password", autocomplete: "new-password", required: true };
  const fields = [
    input("username", { value: me.username, autocomplete: "username", hidden: true }),
    field("New password", input("password", secret)),
    field("The same again", input("again", secret)),
  ];
  const element = form(fields, h("button", {}, "Change password"), async ({ password, again }) => {
    if (password !== again) throw new Error("again: the two differ");
    await call("PATCH", `/users/${me.id}`, { password });
    element.reset();
    toast("Your password is changed, and your other sessions have ended.");
  });
  return element;
}

/** @param {View} view */
function tokensCard(view) {
  function create() {
    const fields = [
      field("Name", input("description", { required: true, placeholder: "What it is for" })),
      field("Works for", input("lifespan", { placeholder: "30d" }), "Such as 12h or 90d. Empty means 30 days, or the most that is allowed."),
    ];
    formDialog("New token", fields, "Create token", async (values) => {
      const { token } = await call("POST", "/tokens", { description: values.description, lifespan: withUnit(values, "lifespan", "d") });
      list.refresh();
      setTimeout(() => reveal("Your token", "Copy it now; it is not shown again. Use it as TBHUB_TOKEN, or as a bearer token.", [["Token", token]]));
    });
  }
  /** @param {Secret} token @returns {Node} */
  function item({ id, description, createdAt, expiry }) {
    const name = description || `Token ${id}`;
    const revoke = () => confirm(`Revoke ${name}?`, "Whatever uses it stops working at once.", "Revoke", () => call("DELETE", `/tokens/${id}`).then(list.refresh));
    return h(
      "li",
      { class: "head", "data-key": id },
      h("div", { class: "text" }, h("b", {}, name), h("p", { class: "quiet small" }, "Made ", ago(createdAt), ", expires ", until(expiry))),
      button("Revoke", revoke, { class: "danger", "aria-label": `Revoke ${name}` }),
    );
  }
  /** @param {{tokenInfo: Secret[]}} answer */
  const render = ({ tokenInfo }) =>
    tokenInfo.length ? h("ul", { class: "list" }, tokenInfo.map(item)) : h("p", { class: "quiet" }, "None. Make one for a script or a training job that should act as you.");
  const list = panel(view, () => "/tokens", render);
  return card("API tokens", button("New token", create), list.element);
}

/** @param {View} view */
export function accountView(view) {
  view.title = "Account";
  const { me } = view;
  const endSession = () => send("/auth/logout", { method: "POST" }).catch((error) => error.status === 401 || Promise.reject(error));
  const logOut = () => attempt(() => endSession().then(() => location.assign(`${PREFIX}/login`)));
  return [
    heading(me.displayName || me.username, button("Log out", logOut)),
    h(
      "p",
      { class: "quiet text" },
      `You are logged in as ${me.username}${me.admin ? ", with admin rights" : ""}. To log a terminal in: `,
      h("code", {}, `tbhub login --sso ${location.origin}${PREFIX}`),
    ),
    h("div", { class: "columns" }, tokensCard(view), card("Password", null, passwordForm(me))),
  ];
}
