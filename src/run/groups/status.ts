/** Cluster Autoscaler's status ConfigMap. */
import { dump } from "js-yaml";
import { hasStatus, type KubeObject } from "../../kube/api.js";
import { timestamp } from "../../kube/conditions.js";
import { CONFIG_MAP } from "../../kube/kinds.js";
import { MINUTE } from "../../model/duration.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import type { GroupState } from "./group-state.js";
import type { Groups } from "./groups.js";
import { type Counts, countCluster, countNodes, isHealthy, registered } from "./health.js";
import type { Timers } from "./timers.js";

interface GroupStatusDeps extends Uses<"kube" | "clock"> {
  readonly cluster: Cluster;
  readonly groups: Groups;
}

const LAST_UPDATED = "cluster-autoscaler.kubernetes.io/last-updated";
/** A status that has not changed is still written this often, for those who watch its age. */
const REWRITE_MS = MINUTE;

type StatusConditions = Readonly<Record<"health" | "scaleUp" | "scaleDown", { readonly status: string }>>;

export class StatusConfigMap {
  private transitions = new Map<string, { readonly status: string; readonly at: string }>();
  private last = { content: "", at: -Infinity };

  constructor(
    private readonly deps: GroupStatusDeps,
    private readonly timers: Timers,
  ) {}

  async write(): Promise<void> {
    const { groups, cluster, clock, kube } = this.deps;
    const { writesStatus, statusName: name, namespace } = groups.settings;
    if (!writesStatus) return;
    const groupStates = [...groups.groupStates.values()];
    const clusterWide = this.partsOf(groupStates, countCluster(groups, cluster));
    const perGroup = groupStates.map((groupState) => [groupState.name, this.groupParts(groupState)] as const);
    const content = JSON.stringify([clusterWide, perGroup, groups.halt, groups.listedAt === undefined]);
    if (content === this.last.content && clock.now() < this.last.at + REWRITE_MS) return;

    const time = timestamp(clock.now());
    const earlier = this.transitions;
    this.transitions = new Map();
    const timed = (owner: string, parts: StatusConditions): object =>
      Object.fromEntries(
        Object.entries(parts).map(([part, fields]) => {
          const known = earlier.get(`${part} ${owner}`);
          const at = known?.status === fields.status ? known.at : time;
          this.transitions.set(`${part} ${owner}`, { status: fields.status, at });
          return [part, { ...fields, lastProbeTime: time, lastTransitionTime: at }];
        }),
      );
    // As Go prints a time.
    const updated = time.replace("T", " ").replace("Z", " +0000 UTC");
    const status = {
      time: updated,
      autoscalerStatus: groups.listedAt === undefined ? "Initializing" : "Running",
      message: groups.halt,
      clusterWide: timed("", clusterWide),
      nodeGroups: perGroup.map(([group, parts]) => ({ name: group, ...timed(group, parts) })),
    };
    const metadata = { name, namespace, annotations: { [LAST_UPDATED]: updated } };
    const map = { metadata, data: { status: dump(status, { skipInvalid: true, noRefs: true, lineWidth: -1 }) } };
    const stored = await kube.patch<KubeObject>(CONFIG_MAP, metadata, map).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
      return kube.create<KubeObject>(CONFIG_MAP, map);
    });
    groups.status = stored.metadata;
    this.last = { content, at: clock.now() };
  }

  private groupParts(groupState: GroupState): StatusConditions {
    const { desired: cloudProviderTarget, minSize, maxSize, problem } = groupState.group;
    const { health, scaleUp, scaleDown } = this.partsOf([groupState], countNodes(this.deps.groups, groupState));
    const { cause } = groupState.backoff;
    const backoff = cause && { status: "Backoff", backoffInfo: { errorCode: cause.code, errorMessage: cause.message } };
    const own = { cloudProviderTarget, minSize, maxSize, ...(problem && { status: "Unhealthy", message: problem }) };
    return { health: { ...health, ...own }, scaleUp: backoff ?? scaleUp, scaleDown };
  }

  private partsOf(groupStates: readonly GroupState[], counts: Counts): StatusConditions {
    const { groups } = this.deps;
    const { ready, unready, notStarted, beingDeleted, unregistered, longUnregistered } = counts;
    const nodes = {
      total: registered(counts),
      ready,
      notStarted,
      beingDeleted,
      unready: { total: unready, resourceUnready: 0 },
    };
    const slots = groupStates.flatMap((groupState) => groupState.live());
    const candidates = slots.filter((slot) =>
      this.timers.unneeded.has(groups.nodeOf(slot)?.metadata.name ?? ""),
    ).length;
    const health = {
      status: isHealthy(counts, groups.settings) ? "Healthy" : "Unhealthy",
      nodeCounts: { registered: nodes, longUnregistered, unregistered },
    };
    const scaleDown = candidates > 0 ? { status: "CandidatesPresent", candidates } : { status: "NoCandidates" };
    return {
      health,
      scaleUp: { status: slots.some(({ state }) => state === "coming") ? "InProgress" : "NoActivity" },
      scaleDown,
    };
  }
}
