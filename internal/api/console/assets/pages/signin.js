// Sign-in, by the methods that the server offers.
import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { leaveForProvider, session, signIn } from "../core/session.js";
import { failure, field, submission } from "../ui/dialog.js";
import { code, notice, sentence, when } from "../ui/parts.js";
import { brand } from "../ui/shell.js";

export function signInPage(scope) {
  const offer = scope.poll(60_000, async (signal) => {
    const answer = await get(path("signin"), {}, signal);
    // The server tells of a refusal by the provider only once.
    session.refusal = answer.refusal ?? session.refusal;
    return answer.methods;
  });
  const [byToken, byLDAP] = ["token", "ldap"].map((method) => submission((values) => signIn(method, values)));

  const form = (name, state, verb, isFirst, ...fields) =>
    h("form", { key: name, name, onsubmit: state.onsubmit },
      fields,
      failure(state.error && sentence(state.error.message)),
      h("button.button", { class: isFirst && "primary", "aria-disabled": state.busy }, verb));

  function ways(methods) {
    const first = ["oidc", "ldap", "token"].find((method) => methods.includes(method));
    const start = (method) => (element) => method === first && element.focus();
    const text = { required: true, autocapitalize: "none", spellcheck: "false" };
    return [
      methods.includes("oidc") &&
        h("a.button.primary", { href: path("signin", "oidc"), onclick: leaveForProvider, made: start("oidc") }, "Sign in with single sign-on"),
      methods.includes("ldap") && form("ldap", byLDAP, "Sign in", first === "ldap",
        field("User", h("input", { ...text, name: "user", autocomplete: "username", made: start("ldap") })),
        field("Password", h("input", { required: true, name: "password", type: "password", autocomplete: "current-password" }))),
      methods.includes("token") && form("token", byToken, "Sign in with the token", first === "token",
        field("API token", h("input", { ...text, name: "token", type: "password", autocomplete: "off", made: start("token") }))),
    ].filter(Boolean).map((way, i) => [i > 0 && h("p.or", "or"), way]);
  }

  function view() {
    return h("main.gate",
      h("div.brand", brand()),
      h("section.card",
        h("h1", "Sign in"),
        session.ended && notice("plain", "Your session has ended."),
        failure(session.refusal && sentence(session.refusal)),
        when(offer, ways)),
      h("p.faint", "On the server, ", code("tend console"), " prints a link that signs you in."));
  }

  return { title: "Sign in", view };
}
