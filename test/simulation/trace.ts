/** One line for each change that helps to follow a history. */
import type { World } from "../../src/sim/world.js";

const DESCRIBE = {
  Pod: ({ spec, status }) => [
    spec.nodeName ?? "unbound",
    status?.phase,
    ...spec.tolerations.flatMap(({ key, value }) => (key === "dovetail.sh/reserved" ? `steered to ${value}` : [])),
  ],
  Node: ({ spec }) => [spec.unschedulable && "cordoned", ...(spec.taints ?? []).map(({ key }) => key)],
  NodeClaim: ({ status }) => [
    status?.providerID,
    ...(status?.conditions ?? []).filter((each) => each.status === "True").map(({ type }) => type),
  ],
  Event: ({ reason, involvedObject, message }) => [reason, involvedObject?.name, message],
};

export function trace(world: World, note: (text: string) => void): void {
  const describe = (kind, object) =>
    object
      ? [...DESCRIBE[kind](object), object.metadata.deletionTimestamp && "deleting"].filter(Boolean).join(", ")
      : "gone";
  world.cluster.onChange((kind, after, before) => {
    if (!(kind in DESCRIBE) || describe(kind, after) === describe(kind, before)) return;
    note(`${kind} ${kind === "Event" ? "" : (after ?? before).metadata.name}: ${describe(kind, after)}`);
  });
  world.cloud.listeners.add(({ id, state, nodeClaim, instanceType, capacityType, zone }) =>
    note(`Instance ${id}: ${state}, ${nodeClaim}, ${instanceType} ${capacityType} ${zone}`),
  );
}
