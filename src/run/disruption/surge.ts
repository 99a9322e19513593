/**
 * Gives a Deployment of one replica a second before its pod is evicted. The write that scales it also labels it with
 * that pod's uid, so a surge is never without the mark by which any leader finds it and takes it back.
 */
import type { PodRecord } from "../../api/pod/record.js";
import { type Address, hasStatus, type KubeApi, type KubeObject } from "../../kube/api.js";
import { AUTOSCALER, DEPLOYMENT, REPLICA_SET } from "../../kube/kinds.js";
import { listAll } from "../../kube/list.js";
import { messageOf } from "../../model/errors.js";
import type { Cluster } from "../state/cluster.js";

interface SurgeDeps {
  readonly kube: KubeApi;
  readonly cluster: Cluster;
}

export const SURGED_LABEL = "dovetail.sh/surged-for";

interface Deployment extends KubeObject {
  readonly spec: { readonly replicas?: number; readonly strategy?: { readonly type?: string } };
}

interface HorizontalPodAutoscaler extends KubeObject {
  readonly spec: { readonly scaleTargetRef: { readonly kind: string; readonly name: string } };
}

export class Surges {
  /**
   * The surged Deployments, by the uid of the pod that each surge is for. Undefined while they have to be read again.
   */
  private known?: Map<string, Deployment>;

  constructor(private readonly deps: SurgeDeps) {}

  async isOn({ metadata }: PodRecord): Promise<boolean> {
    return (await this.all()).has(metadata.uid ?? "");
  }

  hasReadySuccessor({ pod }: PodRecord): boolean {
    const { cluster } = this.deps;
    for (const { pod: other } of cluster.pods.values()) {
      const isSibling = other.owner?.name === pod.owner?.name && other.shape.namespace === pod.shape.namespace;
      if (isSibling && other.id !== pod.id && other.ready && other.deletedAt === undefined) return true;
    }
    return false;
  }

  /** Gives the reason if it can't. */
  start(record: PodRecord): Promise<string | undefined> {
    return this.unlessRefused(record, (deployment) => {
      this.known = undefined;
      return write(this.deps.kube, deployment, record.metadata.uid ?? "", 2);
    });
  }

  /** Why `start` would fail now. */
  refusalOf(record: PodRecord): Promise<string | undefined> {
    return this.unlessRefused(record, async () => {});
  }

  private async unlessRefused(
    record: PodRecord,
    act: (deployment: Deployment) => Promise<void>,
  ): Promise<string | undefined> {
    try {
      const deployment = await this.deploymentOf(record);
      if (!deployment) return "it has no Deployment";
      const refusal = await this.refusal(deployment);
      if (refusal !== undefined) return refusal;
      await act(deployment);
      return undefined;
    } catch (error) {
      if (hasStatus(error, 403)) return messageOf(error);
      throw error;
    }
  }

  /** Takes back every surge but those for these pods. */
  async keepOnly(uids: ReadonlySet<string | undefined>): Promise<void> {
    for (const [uid, { metadata }] of await this.all()) if (!uids.has(uid)) await this.takeBack(metadata);
  }

  /** The ReplicaSet would choose the newer pod to drop, so the old one is evicted first. It throws if a PDB refuses. */
  async finish(record: PodRecord): Promise<void> {
    const deployment = (await this.all()).get(record.metadata.uid ?? "");
    await this.deps.kube.evict(record.metadata);
    if (deployment) await this.takeBack(deployment.metadata);
  }

  private takeBack(address: Address): Promise<void> {
    this.known = undefined;
    return takeBackSurge(this.deps.kube, address);
  }

  private async all(): Promise<Map<string, Deployment>> {
    if (this.known) return this.known;
    // A role that may not list Deployments has made no surge.
    const surged = await listAll<Deployment>(this.deps.kube, DEPLOYMENT, { labelSelector: SURGED_LABEL }).catch(
      (error: unknown) => (hasStatus(error, 403) ? [] : Promise.reject(error)),
    );
    this.known = new Map(surged.map((deployment) => [deployment.metadata.labels?.[SURGED_LABEL] ?? "", deployment]));
    return this.known;
  }

  private async deploymentOf({ pod, metadata: { namespace } }: PodRecord): Promise<Deployment | undefined> {
    const { kube } = this.deps;
    const replicaSet = await kube.get(REPLICA_SET, { namespace, name: pod.owner?.name ?? "" });
    const owner = replicaSet?.metadata.ownerReferences?.find(({ kind }) => kind === DEPLOYMENT.kind);
    return owner && kube.get<Deployment>(DEPLOYMENT, { namespace, name: owner.name });
  }

  private async refusal({ metadata, spec }: Deployment): Promise<string | undefined> {
    const { name, namespace, ownerReferences = [] } = metadata;
    if ((spec.replicas ?? 1) !== 1) return `Deployment ${name} has ${spec.replicas} replicas`;
    if (spec.strategy?.type === "Recreate") return `Deployment ${name} must never run two pods (strategy Recreate)`;
    const owner = ownerReferences.find(({ controller }) => controller);
    if (owner) return `${owner.kind} ${owner.name} sets the replicas of Deployment ${name}`;
    const autoscalers = await listAll<HorizontalPodAutoscaler>(this.deps.kube, AUTOSCALER, { namespace });
    const autoscaler = autoscalers.find(
      ({ spec: { scaleTargetRef: target } }) => target.kind === DEPLOYMENT.kind && target.name === name,
    );
    return autoscaler && `${AUTOSCALER.kind} ${autoscaler.metadata.name} sets the replicas of Deployment ${name}`;
  }
}

/** A count that somebody else has set since is theirs. */
export async function takeBackSurge(kube: KubeApi, address: Address): Promise<void> {
  const deployment = await kube.get<Deployment>(DEPLOYMENT, address);
  if (deployment?.metadata.labels?.[SURGED_LABEL] === undefined) return;
  await write(kube, deployment, null, deployment.spec.replicas === 2 ? 1 : undefined);
}

async function write(kube: KubeApi, { metadata }: Deployment, uid: string | null, replicas?: number): Promise<void> {
  await kube.patch(DEPLOYMENT, metadata, {
    metadata: { resourceVersion: metadata.resourceVersion, labels: { [SURGED_LABEL]: uid } },
    spec: { replicas },
  });
}
