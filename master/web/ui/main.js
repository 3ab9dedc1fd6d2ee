// The shell around the views, and the routes from addresses to views.
import { accountView } from "./account.js";
import { get, sleep } from "./api.js";
import { auditView } from "./audit.js";
import { boardView } from "./board-page.js";
import { boardsView } from "./boards.js";
import { clusterView } from "./cluster.js";
import { dock, tray } from "./dialogs.js";
import { draw, h } from "./dom.js";
import { experimentView } from "./experiment-page.js";
import { experimentsView } from "./experiments.js";
import { jobFormView } from "./job-form.js";
import { jobView } from "./job-page.js";
import { jobsView } from "./jobs.js";
import { launchView } from "./launch.js";
import { quotasView } from "./quotas.js";
import { View } from "./router.js";
import { runsView } from "./runs-page.js";
import { banner, remember } from "./session.js";
import { SETTINGS, withoutPrefix } from "./site.js";
import { acceptDrops, uploadsView } from "./uploads.js";
import { usersView } from "./users.js";
import { empty, heading } from "./widgets.js";
import { workspacesView, workspaceView } from "./workspaces.js";

/** @typedef {(view: View) => import("./dom.js").Content} Render */

/** @type {[RegExp, string, Render][]} Each route names the header's link that it lies under. */
const ROUTES = [
  [/^\/(?:ui)?$/, "/", boardsView],
  [/^\/ui\/launch$/, "/", launchView],
  [/^\/ui\/boards\/([\w-]+)$/, "/", boardView],
  [/^\/ui\/boards\/([\w-]+)\/runs$/, "/", runsView],
  [/^\/ui\/uploads$/, "/ui/uploads", uploadsView],
  [/^\/ui\/experiments$/, "/ui/experiments", experimentsView],
  [/^\/ui\/experiments\/(\d+)$/, "/ui/experiments", experimentView],
  [/^\/ui\/jobs$/, "/ui/jobs", jobsView],
  [/^\/ui\/jobs\/new$/, "/ui/jobs", jobFormView],
  [/^\/ui\/jobs\/([\w-]+)$/, "/ui/jobs", jobView],
  [/^\/ui\/cluster$/, "/ui/cluster", clusterView],
  [/^\/ui\/workspaces$/, "/ui/workspaces", workspacesView],
  [/^\/ui\/workspaces\/(\d+)$/, "/ui/workspaces", workspaceView],
  [/^\/ui\/quotas$/, "/ui/workspaces", quotasView],
  [/^\/ui\/users$/, "/ui/workspaces", usersView],
  [/^\/ui\/audit$/, "/ui/workspaces", auditView],
  [/^\/ui\/account$/, "/ui/account", accountView],
];
const SECTIONS = { "/": "Boards", "/ui/uploads": "Uploads", "/ui/experiments": "Experiments", "/ui/jobs": "Jobs", "/ui/cluster": "Cluster", "/ui/workspaces": "People" };

const bar = h("div", { class: "bar" });
const main = h("main", { id: "view" });
let visit = new AbortController();

/** @type {Render} */
function missingView(view) {
  view.title = "Not found";
  return [heading("Not found"), empty("There is no such page", "Check the address.", h("a", { href: "/" }, "Go to the boards"))];
}

/** @param {import("./types.js").User} me */
function show(me) {
  visit.abort();
  visit = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const path = (withoutPrefix(location.pathname) ?? location.pathname).replace(/(.)\/$/, "$1");
  const [pattern, section, render] = ROUTES.find(([candidate]) => candidate.test(path)) ?? [/^/, "", missingView];
  /** @param {string} href @param {string} label @param {string} [style] */
  const link = (href, label, style) => h("a", { href, class: style, "aria-current": href === section && "page" }, label);
  const sections = h("nav", { "aria-label": "Sections" }, Object.entries(SECTIONS).map(([href, label]) => link(href, label)));
  draw(bar, SETTINGS.guestsBoard ? h("span", { class: "brand" }, "tbhub") : [h("a", { class: "brand", href: "/" }, "tbhub"), sections, link("/ui/account", me.username, "me")]);
  tray.replaceChildren();
  main.replaceChildren();
  draw(main, render(new View(me, pattern.exec(path)?.[1] ?? "", visit.signal)));
}

/** @param {number} top The browser itself gives up restoring this position before the rows arrive. */
function restoreScroll(top) {
  const growth = new ResizeObserver(() => {
    if (document.documentElement.scrollHeight < top + innerHeight - 1) return;
    scrollTo(0, top);
    growth.disconnect();
  });
  if (top) growth.observe(main);
  visit.signal.addEventListener("abort", () => growth.disconnect());
}

async function start() {
  const skip = h("a", { class: "skip button", href: "#view" }, "Skip to the content");
  skip.onclick = (event) => {
    event.preventDefault();
    main.querySelector("h1")?.focus();
  };
  document.body.append(skip, banner, h("header", {}, bar), main, dock);
  // The holder of a share link is no user, and has only the page of that board's runs.
  /** @type {any} */
  let reply = SETTINGS.guestsBoard && { user: {} };
  while (!(reply ||= await get("/me").catch(() => null))) await sleep(1000);
  const me = reply.user;
  if (!SETTINGS.guestsBoard) {
    remember(me);
    acceptDrops();
  }
  addEventListener("popstate", () => {
    show(me);
    main.querySelector("h1")?.focus({ preventScroll: true });
    restoreScroll(history.state?.scrollY ?? 0);
  });
  show(me);
}

void start();
