import { messageOf } from "../../model/errors.js";
import { unclaimed } from "../termination/collection.js";
import type { Patient, Symptom } from "./check.js";
import { fleetOf, resolutionOf } from "./fleet.js";

/** The account answers, each NodeClass resolves, and claims and instances account for one another. */
export async function checkCloud(patient: Patient): Promise<Symptom[]> {
  const cloud = await patient.connect();
  const instances = await cloud.list();
  const { nodeClasses, nodeClassKind, claims } = await fleetOf(patient);
  const symptoms: Symptom[] = [];
  for (const nodeClass of nodeClasses) {
    const problems = await resolutionOf(patient, nodeClass).then(
      ({ conditions }) =>
        conditions
          .filter(({ status }) => status !== "True")
          .map(({ type, status, message }) => `${type} would be ${status}: ${message}`),
      (error) => [messageOf(error)],
    );
    const object = `${nodeClassKind.kind} ${nodeClass.metadata.name}`;
    for (const message of problems) symptoms.push({ level: "error", object, message });
  }
  const listed = new Set(instances.map(({ providerId }) => providerId));
  for (const { metadata, status } of claims) {
    if (!status?.providerID || metadata.deletionTimestamp || listed.has(status.providerID)) continue;
    const message = `the cloud does not list ${status.providerID} as this cluster's; check the region and the cluster's name`;
    symptoms.push({ level: "error", object: `NodeClaim ${metadata.name}`, message });
  }
  for (const { providerId, state } of unclaimed(instances, claims)) {
    const message = "has this cluster's tags and no NodeClaim; unless it was launched just now, it would be terminated";
    if (state !== "terminating") symptoms.push({ level: "warning", object: `instance ${providerId}`, message });
  }
  return symptoms;
}
