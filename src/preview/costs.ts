import { Inventory } from "../api/inventory.js";
import { POD_METRICS_KIND, readPodMetrics } from "../api/pod-metrics.js";
import { allocate, byLabel, byNamespace, type CostAllocation, type Grouping } from "../decide/costs.js";
import { workloadOf } from "../decide/savings/usage.js";
import { isOutage } from "../kube/api.js";
import { connect } from "../kube/http/connect.js";
import { listIfInstalled } from "../kube/list.js";
import { InputError, messageOf } from "../model/errors.js";
import type { Pod } from "../model/pod.js";
import { maximum, type Resources } from "../model/resources.js";
import type { Snapshot } from "../model/snapshot.js";
import { loadCluster } from "./load/cluster.js";
import { readFiles, readSources, type SourceOptions } from "./load/inventory.js";
import type { MarketOptions } from "./load/market.js";

interface CostOptions {
  readonly grouping: (snapshot: Snapshot) => Grouping;
  /** Charges a pod for what it uses, where that is more than it requests. */
  readonly usage?: boolean;
}

export interface ClusterCosts extends CostAllocation {
  readonly currency: string;
  readonly notes: readonly string[];
}

/** Reads the value of `--by`. */
export function groupingOf(by: string): CostOptions["grouping"] {
  if (by === "namespace") return () => byNamespace;
  if (by === "workload") return () => workloadOf;
  const key = /^label:(.+)$/.exec(by)?.[1];
  if (!key) throw new InputError(`--by is ${JSON.stringify(by)}; it must be namespace, workload or label:KEY`);
  return ({ namespaces }) => byLabel(key, namespaces);
}

export async function clusterCosts(
  source: SourceOptions,
  market: MarketOptions,
  options: CostOptions,
): Promise<ClusterCosts> {
  const usage = new Map<string, Resources>();
  const inventory = source.filename ? await readDump(source, usage) : await readSources(source);
  if (options.usage && !source.filename) await listUsage(source, usage);
  if (source.filename && inventory.all("Node").length === 0)
    throw new InputError(`${source.filename.join(", ")}: has no Node; give a dump of a cluster`);
  if (options.usage && usage.size === 0)
    throw new InputError("--usage needs PodMetrics, from the cluster's metrics API or in the dump, and there are none");
  const { snapshot, pricing, notes } = await loadCluster(inventory, { ...market, infersPools: true });
  const metered = (pod: Pod): Pod => {
    const used = usage.get(pod.id);
    return used ? { ...pod, shape: { ...pod.shape, requests: maximum(pod.shape.requests, used) } } : pod;
  };
  const pods = options.usage ? snapshot.pods.map(metered) : snapshot.pods;
  const left = snapshot.nodes.filter(({ pool, pricePerHour }) => pool === undefined || pricePerHour === undefined);
  const leftOut =
    left[0] && `Nodes of no pool or of no known price (${left.length}), such as ${left[0].name}, are in no sum.`;
  return {
    ...allocate({ nodes: snapshot.nodes, pods }, options.grouping(snapshot)),
    currency: pricing.currency,
    notes: leftOut ? [...notes, leftOut] : notes,
  };
}

async function readDump(source: SourceOptions, usage: Map<string, Resources>): Promise<Inventory> {
  const inventory = new Inventory();
  await readFiles(source, inventory, (object, file) => {
    if (object.kind === POD_METRICS_KIND.kind) usage.set(...readPodMetrics(object));
    else inventory.add(object, file);
  });
  return inventory;
}

async function listUsage({ kubeconfig, context }: SourceOptions, usage: Map<string, Resources>): Promise<void> {
  const { api, close } = await connect({ kubeconfig: kubeconfig === true ? undefined : kubeconfig, context });
  try {
    for (const item of await listIfInstalled(api, POD_METRICS_KIND)) usage.set(...readPodMetrics(item));
  } catch (error) {
    throw isOutage(error) ? error : new InputError(messageOf(error));
  } finally {
    await close();
  }
}
