/** The rules that must hold at every step. It judges by the true state of the cluster and the cloud. */
import { OWNER, type SimInstance } from "../../src/cloud/sim/api.js";
import { findCondition, isTrue } from "../../src/kube/conditions.js";
import { MINUTE, parseDuration, SECOND } from "../../src/model/duration.js";
import { overLimit, sum } from "../../src/model/resources.js";
import { DISRUPTED_TAINT } from "../../src/model/taint.js";
import { countOf, isActive, type PodObject } from "../../src/sim/objects.js";
import type { Call } from "../../src/sim/process.js";
import type { World } from "../../src/sim/world.js";
import type { Scenario } from "./scenario.js";

export const FOREIGN_NODE = "not-ours";
/** A percentage may be of the nodes that a lagging watch still shows. */
const RECENT_MS = 2 * MINUTE;

export class Referee {
  readonly violations: string[] = [];
  /** Instances and claims that are leaving for a reason that no budget governs. */
  readonly #excused = new Set<string | undefined>();

  constructor(
    private readonly world: World,
    private readonly scenario: Scenario,
  ) {
    world.cloud.listeners.add((instance) => instance.state === "running" && this.#launched(instance));
    world.cluster.onChange((kind, after, before) => {
      const starts =
        kind === "Node"
          ? isTainted(after) && !isTainted(before)
          : after?.metadata.deletionTimestamp && !before?.metadata.deletionTimestamp;
      if (starts && (kind === "Node" || kind === "NodeClaim")) this.#disrupted(after.metadata.name);
    });
  }

  ours(): SimInstance[] {
    return this.world.cloud.running().filter(({ owner }) => owner === OWNER);
  }

  excuse({ id, nodeClaim }: { id?: string; nodeClaim?: string }): void {
    for (const name of [id, nodeClaim]) if (name) this.#excused.add(name);
  }

  /** Called just before a controller's call takes effect. */
  before({ target, verb, kind, name, body }: Call): void {
    if (kind === "Node" && name === FOREIGN_NODE && verb !== "get")
      this.#cry("ownership", `${verb} of the node ${name}`);
    if (target === "cloud" && verb === "terminate") this.#terminating(name);
    if (kind === "Pod" && (verb === "delete" || verb === "evict"))
      this.#removing(verb, name, (body as { uid?: string }).uid);
  }

  #cry(rule: string, message: string): void {
    this.violations.push(`${rule}: ${message}`);
  }

  #launched(instance: SimInstance): void {
    const { nodeClaim, pool } = instance;
    if (!nodeClaim) return;
    const twins = this.world.cloud.instances().filter((other) => other.nodeClaim === nodeClaim);
    if (twins.length > 1)
      this.#cry("one instance", `the claim ${nodeClaim} has ${twins.map(({ id }) => id).join(" and ")}`);
    const { cpu, nodes } = this.#poolSpec(pool).limits ?? {};
    const limits = { ...(cpu && { cpu: cpu * 1000 }), ...(nodes && { nodes }) };
    const fleet = this.ours().filter((other) => other.pool === pool && other.nodeClaim);
    const used = sum(
      fleet.map(({ instanceType }) => ({
        ...this.scenario.types.find(({ name }) => name === instanceType).capacity,
        nodes: 1,
      })),
    );
    const over = overLimit(used, limits);
    if (over) this.#cry("limit", `${instance.id} brings ${pool} to ${used[over]} ${over}, over ${limits[over]}`);
  }

  #terminating(id: string): void {
    const instance = this.world.cloud.running().find((each) => each.id === id);
    if (!instance) return;
    if (instance.owner !== OWNER) this.#cry("ownership", `terminated ${id}, of ${instance.owner}`);
    const claim = this.#claimOf(instance);
    if (!isTrue(claim?.status?.conditions, "Initialized") || this.#isPastDeadline(instance)) return;
    const pod = this.world.cluster
      .all<PodObject>("Pod")
      .find((each) => each.spec.nodeName === instance.nodeName && isMovable(each));
    if (pod) this.#cry("drain", `terminated ${id} under the pod ${pod.metadata.name}`);
  }

  #removing(verb: string, name: string, uid: string | undefined): void {
    const pod = this.world.cluster.find<PodObject>("Pod", name);
    if (!pod || !isActive(pod) || (uid && uid !== pod.metadata.uid)) return;
    if (pod.spec.nodeName === FOREIGN_NODE) this.#cry("ownership", `${verb} of ${name}, on ${FOREIGN_NODE}`);
    const instance = this.ours().find(({ nodeName }) => nodeName === pod.spec.nodeName);
    if (!instance || this.#isPastDeadline(instance)) return;
    if (verb === "delete" && this.world.cluster.budgets.refusal(pod)) this.#cry("PDB", `deleted ${name}`);
    if (pod.metadata.annotations?.["karpenter.sh/do-not-disrupt"]) this.#cry("do-not-disrupt", `${verb} of ${name}`);
  }

  #disrupted(name: string): void {
    const instance = this.ours().find(({ nodeName, nodeClaim }) => name === nodeName || name === nodeClaim);
    if (!instance || !this.#isLeavingByChoice(instance)) return;
    const { pool } = instance;
    const leaving = this.ours().filter((other) => other.pool === pool && this.#isLeavingByChoice(other));
    const since = this.world.clock.now() - RECENT_MS;
    const size = this.world.cloud
      .instances()
      .filter((other) => other.pool === pool && (other.terminatedAt ?? since) >= since).length;
    const reason = findCondition(this.#claimOf(instance).status.conditions, "DisruptionReason")?.reason;
    const budgets = this.#poolSpec(pool).disruption.budgets.filter(({ reasons }) => reasons?.includes(reason) ?? true);
    const allowed = Math.min(
      ...budgets.map(({ nodes }) => countOf(nodes.endsWith("%") ? nodes : Number(nodes), size, Math.ceil)),
    );
    if (leaving.length > allowed) {
      this.#cry(
        "budget",
        `${pool} allows ${allowed} for ${reason ?? "any reason"}, and ${leaving.map(({ id }) => id).join(", ")} are leaving`,
      );
    }
  }

  #isLeavingByChoice(instance: SimInstance): boolean {
    const claim = this.#claimOf(instance);
    if (!claim || this.#excused.has(instance.id) || this.#excused.has(instance.nodeClaim)) return false;
    const { metadata, spec, status } = claim;
    if (!isTrue(status?.conditions, "Initialized") || isTrue(status.conditions, "InstanceTerminating")) return false;
    if (this.world.clock.now() >= Date.parse(metadata.creationTimestamp) + parseDuration(spec.expireAfter ?? ""))
      return false;
    return Boolean(metadata.deletionTimestamp) || isTainted(this.world.cluster.find("Node", instance.nodeName));
  }

  /** Near the end of a terminationGracePeriod, pods are deleted whatever protects them. */
  #isPastDeadline(instance: SimInstance): boolean {
    const { metadata, spec } = this.#claimOf(instance) ?? {};
    const deadline = Date.parse(metadata?.deletionTimestamp) + parseDuration(spec?.terminationGracePeriod ?? "");
    return this.world.clock.now() >= deadline - 31 * SECOND;
  }

  #claimOf({ nodeClaim = "" }: SimInstance) {
    return this.world.cluster.find("NodeClaim", nodeClaim);
  }

  #poolSpec(name: string) {
    return this.world.cluster.find("NodePool", name).spec;
  }
}

function isTainted(node): boolean {
  return node?.spec?.taints?.some(({ key }) => key === DISRUPTED_TAINT.key) ?? false;
}

export function isMovable(pod: PodObject): boolean {
  return isActive(pod) && pod.metadata.ownerReferences?.[0]?.kind !== "DaemonSet";
}
