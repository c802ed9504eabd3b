// The pages below the first. They are half of the console's code, which the first need not wait for.
import { route } from "../core/route.js";
import { session } from "../core/session.js";
import { empty } from "../ui/parts.js";
import { clusterPage } from "./cluster.js";
import { nodePage } from "./node.js";
import { resourcePage } from "./resource.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";

export function detailPage(scope) {
  const [section, first, kind, name] = route.parts;
  const depth = route.parts.length;
  if (section === "nodes" && depth === 2) return nodePage(scope, first);
  if (section === "nodes" && depth === 4) return resourcePage(scope, first, { kind, name });
  if (session.deploys && section === "runs" && depth === 1) return runsPage(scope);
  if (session.deploys && section === "runs" && depth === 2 && /^\d+$/.test(first)) return runPage(scope, Number(first));
  if (session.deploys && section === "cluster" && depth === 1) return clusterPage(scope);
  return { title: "Not found", view: () => empty("There is no such page.") };
}
