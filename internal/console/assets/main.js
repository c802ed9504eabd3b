// Chooses the page for the address, and keeps it drawn.
import { mount, redraw } from "./core/dom.js";
import { Scope } from "./core/live.js";
import { route, watchRoute } from "./core/route.js";
import { session, startSession } from "./core/session.js";
import { visible } from "./core/text.js";
import { clusterPage } from "./pages/cluster.js";
import { fleetPage } from "./pages/fleet.js";
import { nodePage } from "./pages/node.js";
import { resourcePage } from "./pages/resource.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { signInPage } from "./pages/signin.js";
import { closeDialog } from "./ui/dialog.js";
import { watchKeys } from "./ui/keys.js";
import { empty } from "./ui/parts.js";
import { connecting, shell } from "./ui/shell.js";

function pageFor(scope) {
  if (!session.caller) return signInPage(scope);
  const [section, first, kind, name] = route.parts;
  const depth = route.parts.length;
  if (depth === 0) return fleetPage(scope);
  if (section === "nodes" && depth === 2) return nodePage(scope, first);
  if (section === "nodes" && depth === 4) return resourcePage(scope, first, { kind, name });
  if (session.deploys && section === "runs" && depth === 1) return runsPage(scope);
  if (session.deploys && section === "runs" && depth === 2 && /^\d+$/.test(first)) return runPage(scope, Number(first));
  if (session.deploys && section === "cluster" && depth === 1) return clusterPage(scope);
  return { title: "Not found", view: () => empty("There is no such page.") };
}

let shown = null;

function open(key) {
  const arriving = shown !== null;
  shown?.scope.close();
  closeDialog();
  const scope = new Scope();
  shown = { key, scope, page: pageFor(scope) };
  document.title = `${visible(shown.page.title)} · tend`;
  // The page is in the document once this drawing is done.
  queueMicrotask(() => {
    if (arriving) document.querySelector("main.page")?.focus({ preventScroll: true });
    scrollTo(0, 0);
  });
}

function view() {
  if (!session.known) return connecting();
  const key = JSON.stringify([Boolean(session.caller), route.parts]);
  if (shown?.key !== key) open(key);
  shown.scope.review();
  return session.caller ? shell(shown.page, shown.scope, key) : shown.page.view();
}

watchRoute();
watchKeys();
startSession();
mount(document.getElementById("app"), view);
document.addEventListener("visibilitychange", () => shown?.scope.attend());
// Ages move on, and data goes out of date, with no event to say so.
setInterval(redraw, 1000);
