/** Holds a pod that is being moved to the nodes with certain labels. */
import { memo } from "../../model/memo.js";
import type { Pod, PodShape } from "../../model/pod.js";

const pinned = new WeakMap<PodShape, Map<string, PodShape>>();

/** It is written as a volume's rule, so that it doesn't narrow the domains of the pod's spreads. */
export function pin(pod: Pod, key: string, values: readonly string[]): Pod {
  const { shape } = pod;
  const held = (): PodShape => ({
    ...shape,
    volumeTopology: [...shape.volumeTopology, [[{ key, operator: "In", values }]]],
  });
  return {
    ...pod,
    shape: memo(
      memo(pinned, shape, () => new Map()),
      `${key} ${values}`,
      held,
    ),
  };
}
