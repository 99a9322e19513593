/** What a Pod's status says of its end. These take a pod as the API server sends it, or as it has been parsed. */

interface PodWithStatus {
  readonly status?: {
    readonly phase?: string;
    readonly conditions?: readonly { readonly type: string; readonly status: string; readonly reason?: string }[];
  };
}

export function isFinished({ status }: PodWithStatus): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed";
}

/** Whether the API server has granted the pod's eviction. */
export function isEvicted({ status }: PodWithStatus): boolean {
  const disruption = status?.conditions?.find(({ type }) => type === "DisruptionTarget");
  return disruption?.status === "True" && disruption.reason === "EvictionByEvictionAPI";
}
