// Who is signed in, and what they may do. The server decides; this only keeps useless buttons out of sight.
import { credentials, get, path, request } from "./api.js";
import { redraw } from "./dom.js";
import { sleep } from "./live.js";
import { go } from "./route.js";

// As the API spells them.
export const RIGHT = {
  approve: "approve or roll back",
  discard: "discard runs",
  override: "override policies",
  pause: "pause or resume",
  seeEffects: "see what is on the nodes",
};

// known is set once the server has answered, and ended when it has dropped a session that was in use.
// refusal says why a link or a provider did not sign the user in.
export const session = { known: false, ended: false, error: null, refusal: "", caller: null, node: "", voters: [], rights: {}, deploys: false };

// may asks about one environment, or with none named, about any.
export function may(right, environment) {
  const scope = session.rights[right];
  return Boolean(scope) && (scope.length === 0 || !environment || scope.includes(environment));
}

export const mayEverywhere = (right) => session.rights[right]?.length === 0;

async function readSession() {
  try {
    const { caller, node, voters, rights, deploys, csrf } = await get(path("session"));
    Object.assign(session, { known: true, ended: false, refusal: "", caller, node, voters: voters ?? [], rights, deploys });
    credentials.csrf = csrf;
  } catch (error) {
    session.error = error;
    session.known ||= error.code === "unauthenticated";
  }
  redraw();
}

// A link from `tend console` has its secret in the fragment, which must not stay in the browser's history.
async function useLink() {
  const [, link] = /^#link=(.+)$/.exec(location.hash) ?? [];
  if (!link) return;
  go("#/", { replace: true });
  await signIn("link", { link }).catch((error) => (session.refusal = error.message));
  redraw();
}

export async function startSession() {
  credentials.refused = () => {
    if (session.caller) Object.assign(session, { caller: null, ended: true });
    redraw();
  };
  addEventListener("hashchange", useLink);
  // Another tab may have signed in meanwhile, which replaces the cookie and its CSRF token.
  document.addEventListener("visibilitychange", () => document.hidden || readSession());
  await useLink();
  while (!session.known) {
    await readSession();
    if (!session.known) await sleep(2000);
  }
  const wanted = sessionStorage.getItem("wanted");
  sessionStorage.removeItem("wanted");
  if (wanted) go(wanted, { replace: true });
}

export async function signIn(method, body) {
  await request("POST", path("signin", method), { body });
  await readSession();
  if (!session.caller) throw new Error("the browser did not keep the session's cookie");
}

// leaveForProvider notes the page that was asked for, since the provider sends everyone back to the first.
export function leaveForProvider() {
  sessionStorage.setItem("wanted", location.hash);
}

export async function signOut() {
  await request("DELETE", path("session"));
  Object.assign(session, { caller: null, ended: false });
  redraw();
}
