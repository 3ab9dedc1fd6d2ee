// Shows a lost connection or an ended session, and recovers from both without leaving the page.
import { ApiError, connection, send, sleep } from "./api.js";
import { dialog } from "./dialogs.js";
import { h } from "./dom.js";
import { field, form, input } from "./forms.js";

/** @typedef {import("./types.js").User} User */

const PROBE_MS = 1000;

export const banner = h("div", { class: "banner", role: "alert" });

/** @type {User | undefined} */
let me;
/** @type {Promise<void> | undefined} */
let loggingIn;
let probing = false;

/** @param {boolean} reachable */
async function showReachable(reachable) {
  banner.textContent = reachable ? "" : "The connection to tbhub is lost, so what you see may be old. Trying again…";
  if (probing) return;
  for (probing = true; banner.textContent; await sleep(PROBE_MS)) await send("/master").catch(() => {});
  probing = false;
}

/** @param {User} user */
async function askForLogin(user) {
  const [provider] = await send("/master").then(
    async (response) => (await response.json()).ssoProviders,
    () => [],
  );
  const waiting = new AbortController();
  /** @param {import("./forms.js").Values} values */
  async function submit({ password }) {
    await send("/auth/login", { method: "POST", body: JSON.stringify({ username: user.username, password }) }).catch((error) => {
      throw error.status === 401 ? new ApiError("wrong password", 401, "password") : error;
    });
    waiting.abort();
  }
  const element = dialog(
    "Your session has ended",
    h("p", { class: "text" }, "Log in again as ", h("b", {}, user.username), ". What you have typed is kept."),
    user.remote
      ? h("a", { class: "button primary", href: "/oidc/sso", target: "_blank" }, `Log in with ${provider?.name ?? "single sign-on"}, in a new tab`)
      : form(field("Password", input("password", { type: "password", autocomplete: "current-password" })), h("button", { class: "primary" }, "Log in"), submit),
    h("a", { href: `/login?redirect=${encodeURIComponent(location.pathname + location.search)}` }, "Log in as somebody else"),
  );
  // The login may also happen in another tab. Closing the dialog only brings it up again.
  addEventListener("focus", () => send("/me").then(() => waiting.abort(), () => {}), { signal: waiting.signal });
  element.addEventListener("close", () => waiting.abort());
  await new Promise((resolve) => waiting.signal.addEventListener("abort", resolve));
  element.close();
  const current = await send("/me").then((response) => response.json(), () => null);
  if (current && current.user.id !== user.id) location.reload();
}

connection.onReachable = showReachable;
connection.onExpired = () => {
  if (!me) {
    location.reload();
    return new Promise(() => {});
  }
  loggingIn ??= askForLogin(me).finally(() => (loggingIn = undefined));
  return loggingIn;
};

/** @param {User} user */
export function remember(user) {
  me = user;
}
