// What surrounds every page: the way to the others, and whether this one is current.
import { h } from "../core/dom.js";
import { route } from "../core/route.js";
import { session, signOut } from "../core/session.js";
import { clock, since } from "../core/text.js";
import { overlays, tell } from "./dialog.js";
import { icon } from "./icons.js";
import { sections, showHelp } from "./keys.js";
import { empty, iconButton, notice, sentence } from "./parts.js";
import { nextTheme } from "./theme.js";

// A tab that comes back into view gets this long to catch up, dimmed, before the banner.
const CATCHING_UP = 2000;

export const brand = () => [h("img", { src: "/assets/icon.svg", alt: "", width: 22, height: 22 }), "tend"];

export const connecting = () => h("main.gate", empty(session.error ? `${sentence(session.error.message)} Trying again…` : "Loading…"));

function isHere(href) {
  const section = route.parts[0] === "nodes" && session.deploys ? "" : (route.parts[0] ?? "");
  return href.split("/")[1] === section;
}

function pulse(scope, behind) {
  if (behind.length > 0) return h("span.pulse", { "data-tone": "bad" }, icon("silent"), "Not live");
  const [tone, text] = scope.isLoading ? ["plain", "Loading"] : ["good", "Live"];
  return h("span.pulse", { "data-tone": tone, title: `Served by ${session.node}` }, h("span.dot"), text);
}

function banner(scope, behind) {
  const error = behind.find((source) => source.error)?.error;
  if (behind.length === 0 || (!error && Date.now() - scope.attendedAt < CATCHING_UP)) return null;
  const isLost = !error || error.code === "unreachable";
  const cause = isLost ? `There is no answer from ${session.node}.` : sentence(error.message);
  const known = Math.min(...behind.filter((source) => source.at > 0).map((source) => source.at));
  const age = known < Infinity && [` What is shown is from ${clock(known)}`, h("span", { "aria-hidden": true }, `, ${since(known)} ago`), "."];
  return h("p", icon("silent"), h("span", h("strong", "Not live. "), cause, age, " Trying again…", (isLost || error.code === "unavailable") && otherVoters()));
}

function otherVoters() {
  const others = session.voters.filter((address) => address !== location.host);
  return session.voters.length > 1 && [" Or go to ", others.map((address, i) => [i > 0 && ", ", h("a", { href: `https://${address}/${location.hash}` }, address)]), "."];
}

// An answer that a page cannot draw must not leave the last drawing standing, as if it were current.
function contentOf(page) {
  try {
    return page.view();
  } catch (error) {
    reportError(error);
    return notice("bad", `This page cannot show what the server has sent: ${error.message}`);
  }
}

function skip(event) {
  event.preventDefault();
  document.querySelector("main").focus();
}

const leave = () => signOut().catch((error) => tell(`You are still signed in: ${error.message}.`));

export function shell(page, scope, key) {
  const { name, roles, environments } = session.caller;
  const content = contentOf(page);
  const { behind } = scope;
  const isOld = behind.some((source) => source.value !== undefined);
  return [
    h("a.skip", { href: "#/", onclick: skip }, "Skip to the content"),
    h("div.top",
      h("header.bar",
        h("a.brand", { href: "#/" }, brand()),
        h("nav", { "aria-label": "Sections" }, sections().map(({ title, href }) => h("a", { href, "aria-current": isHere(href) && "page" }, title))),
        pulse(scope, behind),
        h("span.caller", { title: `${roles.join(", ")}, in ${environments?.join(", ") ?? "all environments"}` }, icon("person"), h("span", name)),
        iconButton("theme", "Change the theme", nextTheme),
        iconButton("question", "Keys", showHelp),
        iconButton("leave", "Sign out", leave)),
      h("div.banner", { role: "alert" }, banner(scope, behind))),
    h("main.page", { key, tabindex: -1, "aria-label": page.title, class: isOld && "old" }, content),
    overlays(),
  ];
}
