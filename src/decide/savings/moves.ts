import { type Move, nodesOf } from "../../model/move.js";
import type { ProposedMove } from "../../model/savings.js";
import type { Snapshot } from "../../model/snapshot.js";

interface Story {
  /** In the controller's order. */
  readonly moves: ProposedMove[];
  /** The name in `moves` of a node that is left at the end. */
  nameOf(node: string): string;
}

/** Follows each pod from move to move. The solver reuses the name of a node that has gone, and a report must not. */
export function storyOf({ nodes, pods }: Snapshot, moves: readonly Move[]): Story {
  const homes = new Map(pods.map(({ id, nodeName = "" }) => [id, nodeName]));
  const used = new Set(nodes.map(({ name }) => name));
  const renamed = new Map<string, string>();
  const nameOf = (node: string): string => renamed.get(node) ?? node;
  const christen = (name: string, pool: string): string => {
    let fresh = name;
    for (let serial = used.size; used.has(fresh); serial++) fresh = `${pool}-${serial}`;
    used.add(fresh);
    renamed.set(name, fresh);
    return fresh;
  };
  const told = moves.map((move, index): ProposedMove => {
    const launches = move.launches.map(({ name, pool, instanceType, zone, capacityType, pricePerHour }) => ({
      name: christen(name, pool),
      ...{ pool, instanceType, zone, capacityType, pricePerHour },
    }));
    const evictions = move.steps
      .flatMap(({ placements }) => placements)
      .flatMap(({ name, pods }) => pods.map((pod) => ({ pod, from: homes.get(pod) ?? "", to: nameOf(name) })));
    for (const { pod, to } of evictions) homes.set(pod, to);
    const { reason, savingPerHour } = move;
    return { step: index + 1, reason, savingPerHour, removes: nodesOf(move).map(nameOf), launches, evictions };
  });
  return { moves: told, nameOf };
}
