// One dialog at a time, and a line that says what it did.
import { h, redraw } from "../core/dom.js";
import { button, lines, notice, sentence } from "./parts.js";

const TOLD_FOR = 5000;

let dialog = null;
let opened = 0;
let told = { text: "", at: 0 };

export function tell(text) {
  told = { text, at: Date.now() };
  redraw();
}

export function showDialog(title, body) {
  dialog = { key: ++opened, title, body };
  redraw();
}

export function closeDialog() {
  // Closing it, rather than taking it away, gives the focus back to where it was.
  document.querySelector("dialog")?.close();
  dialog = null;
}

export const field = (label, control) => h("label.field", { key: label }, h("span", label), control);

// submission runs a form's action once at a time, and keeps its error.
export function submission(act) {
  const state = { busy: false, error: null };
  state.onsubmit = async (event) => {
    event.preventDefault();
    if (state.busy) return;
    Object.assign(state, { busy: true, error: null });
    try {
      await act(Object.fromEntries(new FormData(event.target)));
    } catch (error) {
      state.error = error;
    }
    state.busy = false;
    redraw();
  };
  return state;
}

export const failure = (text) => h("div", { role: "alert" }, text && notice("bad", lines(text)));

function explain(error) {
  const unsure = ["unreachable", "unavailable"].includes(error.code);
  return sentence(error.message) + (unsure ? " It may have been done all the same: look before you try again." : "");
}

// ask gets a reason, and any other fields, for act. Then it tells done, along with any caveats that act gives.
export function ask({ title, text, fields, verb, danger, act, done }) {
  const form = submission(async (values) => {
    const caveats = await act({ ...values, reason: values.reason.trim() });
    closeDialog();
    if (caveats?.length > 0) showDialog(done, () => h("div.stack", caveats.map((text) => notice("warn", text)), h("footer", button("Close", closeDialog))));
    else tell(done);
  });
  const reason = { name: "reason", required: true, pattern: ".*\\S.*", title: "A few words on why", maxlength: 1000, autocomplete: "off", autofocus: true };
  showDialog(title, () =>
    h("form", { onsubmit: form.onsubmit },
      h("p", text),
      field("Reason, for the record", h("input", reason)),
      fields,
      failure(form.error && explain(form.error)),
      h("footer", button("Cancel", closeDialog), h("button.button", { class: danger ? "danger" : "primary", "aria-disabled": form.busy }, verb))));
}

export function overlays() {
  const mine = dialog;
  const made = (element) => element.showModal();
  const onclose = () => dialog === mine && (dialog = null);
  return [
    mine && h("dialog", { key: mine.key, "aria-labelledby": "dialog-title", made, onclose }, h("h2", { id: "dialog-title" }, mine.title), mine.body()),
    h("div.toast", { role: "status" }, Date.now() - told.at < TOLD_FOR && h("p", told.text)),
  ];
}
