import { CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, ZONE } from "../../model/labels.js";
import { capacityBufferSchema } from "./capacity-buffer.js";
import { AGE, column, conditionColumn, crdOf, wide } from "./crd.js";
import {
  CAPACITY_BUFFER_KIND,
  NODE_CLAIM_KIND,
  NODE_OVERLAY_KIND,
  NODE_POOL_KIND,
  PROVISIONING_REQUEST_KIND,
} from "./kinds.js";
import { nodeClaimSchemaFor } from "./node-claim.js";
import { nodeOverlaySchemaFor } from "./node-overlay.js";
import { nodePoolSchemaFor } from "./node-pool.js";
import { provisioningRequestSchema } from "./provisioning-request.js";
import type { ReservedLabels } from "./reserved-labels.js";

const READY = conditionColumn("Ready");
const WEIGHT = wide({ name: "Weight", type: "integer", jsonPath: ".spec.weight" });

function labelPath(key: string): string {
  return `.metadata.labels.${key.replaceAll(".", "\\.")}`;
}

/** The CRDs that every cloud needs besides its NodeClass's. */
export function coreCrds(cloud?: ReservedLabels): object[] {
  return [
    crdOf(NODE_POOL_KIND, nodePoolSchemaFor(cloud), {
      description: "A set of nodes that may be launched, and the rules for disrupting them.",
      scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.nodes" },
      columns: [
        column("NodeClass", ".spec.template.spec.nodeClassRef.name"),
        column("Nodes", ".status.nodes"),
        READY,
        AGE,
        WEIGHT,
        wide(column("CPU", ".status.resources.cpu")),
        wide(column("Memory", ".status.resources.memory")),
      ],
    }),
    crdOf(NODE_CLAIM_KIND, nodeClaimSchemaFor(cloud), {
      description: "One node, from the decision to launch it until its instance is gone.",
      columns: [
        column("Type", labelPath(INSTANCE_TYPE)),
        column("Capacity", labelPath(CAPACITY_TYPE)),
        column("Zone", labelPath(ZONE)),
        column("Node", ".status.nodeName"),
        READY,
        AGE,
        wide(column("ImageID", ".status.imageID")),
        wide(column("ID", ".status.providerID")),
        wide(column("NodePool", labelPath(NODE_POOL))),
        wide(column("NodeClass", ".spec.nodeClassRef.name")),
        wide(conditionColumn("Drifted")),
      ],
    }),
    crdOf(NODE_OVERLAY_KIND, nodeOverlaySchemaFor(cloud), {
      description: "A correction to the price or capacity of some instance types.",
      shortNames: ["overlays"],
      columns: [READY, AGE, WEIGHT],
    }),
    crdOf(CAPACITY_BUFFER_KIND, capacityBufferSchema, {
      description: "Room to keep free for pods that don't exist yet.",
      categories: ["autoscaling"],
      shortNames: ["cb"],
      columns: [
        column("Strategy", ".spec.provisioningStrategy"),
        column("PodTemplate", ".status.podTemplateRef.name"),
        { name: "Replicas", type: "integer", jsonPath: ".status.replicas" },
        conditionColumn("ReadyForProvisioning"),
        conditionColumn("Provisioning"),
        AGE,
      ],
    }),
  ];
}

/** Cluster Autoscaler installs this one, so a cluster may have it already. */
export function provisioningRequestCrd(): object {
  return crdOf(PROVISIONING_REQUEST_KIND, provisioningRequestSchema, {
    description: "A request for room for a group of pods, all at once.",
    categories: ["autoscaling"],
    shortNames: ["provreq", "provreqs"],
    deprecatedVersion: "v1beta1",
    columns: [conditionColumn("Accepted"), conditionColumn("Provisioned"), conditionColumn("Failed"), AGE],
  });
}
