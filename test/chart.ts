/** The Helm chart, as Helm renders it. */
import { loadAll } from "js-yaml";
import { outputOf } from "../scripts/control-plane/child.js";
import { findPrograms } from "../scripts/control-plane/programs.js";

export const CHART = "deploy/chart";
export const RELEASE = ["dovetail", CHART, "--namespace=kube-system", "--set=image.repository=example.com/dovetail"];
const ACCESS = ["rbac", "admission-policy"].map((name) => `--show-only=templates/${name}.yaml`);

export async function render(values: object, ...flags: string[]) {
  const { helm } = await findPrograms();
  const yaml = await outputOf(helm, ["template", ...RELEASE, "--values=-", ...flags], JSON.stringify(values));
  return loadAll(yaml).filter(Boolean);
}

/** The ServiceAccount, its roles and the policies that narrow them. */
export function renderAccess(values: object) {
  return render(values, ...ACCESS);
}
