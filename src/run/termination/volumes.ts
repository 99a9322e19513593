import type { Cluster } from "../state/cluster.js";

/** The PersistentVolumes that are attached to a node and that no pod on it uses any more. */
export function lingeringVolumes(cluster: Cluster, nodeName: string): string[] {
  const attached = cluster.attachments.byIndex("node", nodeName).flatMap(({ volume }) => volume ?? []);
  const inUse = cluster
    .podsOn(nodeName)
    .flatMap(({ claims, pod }) =>
      claims.map(({ name }) => cluster.volumeClaims.get(`${pod.shape.namespace}/${name}`)?.volumeName),
    );
  return attached.filter((volume) => !inUse.includes(volume));
}
