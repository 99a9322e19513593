import { readdirSync, readFileSync } from "node:fs";
import { CORE_SCHEMA, loadAll } from "js-yaml";
import { capacityBufferSchema } from "../../src/api/schema/capacity-buffer.js";
import { coreCrds } from "../../src/api/schema/core-crds.js";
import { nodeClaimSchemaFor } from "../../src/api/schema/node-claim.js";
import { nodeOverlaySchemaFor } from "../../src/api/schema/node-overlay.js";
import { nodePoolSchemaFor } from "../../src/api/schema/node-pool.js";
import * as alibaba from "../../src/cloud/alibaba/schema.js";
import * as aws from "../../src/cloud/aws/schema.js";
import * as azure from "../../src/cloud/azure/schema.js";

/** The objects in the YAML files of a folder of reference data, with `${PLACEHOLDERS}` filled in. */
export function readShared(folder: string, prefix = "") {
  const files = readdirSync(`../shared/${folder}`).filter((file) => file.startsWith(prefix) && file.endsWith(".yaml"));
  return files
    .map((file) => readFileSync(`../shared/${folder}/${file}`, "utf8").replace(/\$\{[A-Z_]+\}/g, "example"))
    .flatMap((yaml) => loadAll(yaml, null, { schema: CORE_SCHEMA }))
    .filter(Boolean);
}

function cloud(name, labels, nodeClassCrd, nodeClassSchema) {
  return {
    name,
    crds: [...coreCrds(labels), nodeClassCrd],
    upstreamCrds: readShared(`upstream-crds/${name}`),
    schemas: {
      NodePool: nodePoolSchemaFor(labels),
      NodeClaim: nodeClaimSchemaFor(labels),
      NodeOverlay: nodeOverlaySchemaFor(labels),
      CapacityBuffer: capacityBufferSchema,
      [nodeClassCrd.spec.names.kind]: nodeClassSchema,
    },
  };
}

export const CLOUDS = [
  cloud("aws", aws.RESERVED_LABELS, aws.ec2NodeClassCrd(), aws.ec2NodeClassSchema),
  cloud("azure", azure.RESERVED_LABELS, azure.aksNodeClassCrd(), azure.aksNodeClassSchema),
  cloud("alibaba", alibaba.RESERVED_LABELS, alibaba.ecsNodeClassCrd(), alibaba.ecsNodeClassSchema),
];
