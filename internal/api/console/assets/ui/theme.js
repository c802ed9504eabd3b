import { tell } from "./dialog.js";

// nextTheme goes from the system's theme to the other, then to the system's by choice, and then back to following it.
export function nextTheme() {
  const order = matchMedia("(prefers-color-scheme: dark)").matches ? ["system", "light", "dark"] : ["system", "dark", "light"];
  const { dataset } = document.documentElement;
  dataset.theme = order[(order.indexOf(dataset.theme) + 1) % order.length];
  localStorage.setItem("theme", dataset.theme);
  tell(dataset.theme === "system" ? "The theme follows the system." : `The theme is ${dataset.theme}.`);
}
