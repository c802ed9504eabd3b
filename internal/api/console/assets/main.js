// Chooses the page for the address, and keeps it drawn.
import { mount, redraw } from "./core/dom.js";
import { Scope } from "./core/live.js";
import { route, watchRoute } from "./core/route.js";
import { session, startSession } from "./core/session.js";
import { visible } from "./core/text.js";
import { fleetPage } from "./pages/fleet.js";
import { signInPage } from "./pages/signin.js";
import { closeDialog } from "./ui/dialog.js";
import { watchKeys } from "./ui/keys.js";
import { empty } from "./ui/parts.js";
import { connecting, shell } from "./ui/shell.js";

const DETAILS_AFTER = 2000;

// detailPage is null until its code has come.
let detailPage = null;

async function loadDetails() {
  try {
    ({ detailPage } = await import("./pages/details.js"));
  } catch {
    // A browser does not try a module twice.
    detailPage = () => ({ title: "Not loaded", view: () => empty("This page could not be loaded. Reload to try again.") });
  }
  redraw();
}

function pageFor(scope) {
  if (!session.caller) return signInPage(scope);
  if (route.parts.length === 0) return fleetPage(scope);
  if (detailPage) return detailPage(scope);
  loadDetails();
  return { title: "Loading", view: () => empty("Loading…") };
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
  const key = JSON.stringify(session.caller && [route.parts, route.parts.length > 0 && Boolean(detailPage)]);
  if (shown?.key !== key) open(key);
  shown.scope.review();
  return session.caller ? shell(shown.page, shown.scope, key) : shown.page.view();
}

watchRoute();
watchKeys();
startSession();
setTimeout(loadDetails, DETAILS_AFTER);
mount(document.getElementById("app"), view);
document.addEventListener("visibilitychange", () => shown?.scope.attend());
// Ages move on, and data goes out of date, with no event to say so.
setInterval(redraw, 1000);
