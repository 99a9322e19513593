import { type Definition, kindOf } from "../../api/schema/definition.js";
import { CAPACITY_BUFFER_KIND, NODE_CLAIM_KIND, NODE_OVERLAY_KIND, NODE_POOL_KIND } from "../../api/schema/kinds.js";
import { CUSTOM_RESOURCE_DEFINITION, resourceOf } from "../../kube/kinds.js";
import type { Patient, Symptom } from "./check.js";

export async function checkDefinitions({ kube, provider, settings }: Patient): Promise<Symptom[]> {
  const { NodeOverlay, CapacityBuffer } = settings.featureGates;
  const gated = [...(NodeOverlay ? [NODE_OVERLAY_KIND] : []), ...(CapacityBuffer ? [CAPACITY_BUFFER_KIND] : [])];
  const symptoms: Symptom[] = [];
  for (const kind of [NODE_POOL_KIND, NODE_CLAIM_KIND, kindOf(provider.crd()), ...gated]) {
    const name = resourceOf(kind);
    const crd = await kube.get<Definition>(CUSTOM_RESOURCE_DEFINITION, { name });
    if (crd?.spec.versions.some((version) => version.served && version.name === kind.version)) continue;
    const message = crd
      ? `does not serve ${kind.version}; upgrade Karpenter to 1.1 or later first`
      : "is not installed; the chart installs it, and `dovetail crds` prints it";
    symptoms.push({ level: "error", object: `CRD ${name}`, message });
  }
  return symptoms;
}
