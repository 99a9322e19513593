/** `doctor --launch`: launches one cheap node of a NodeClass, sees it join and run a pod, and terminates it. */

import { type NodeRecord, readNode } from "../../api/node/record.js";
import { readNodePool, toPool } from "../../api/pool/pool.js";
import { apiVersionOf, NODE_CLAIM_KIND, NODE_POOL_KIND } from "../../api/schema/kinds.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { NodePool } from "../../api/schema/node-pool.js";
import type { Cloud, Instance, LaunchAttempt, NodeClass } from "../../cloud/cloud.js";
import type { Clock } from "../../host/clock.js";
import type { KubeApi, KubeObject } from "../../kube/api.js";
import { NAMESPACE, NODE, POD } from "../../kube/kinds.js";
import { listAll, listIfInstalled } from "../../kube/list.js";
import { formatDuration, MINUTE, SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import type { Catalog } from "../../model/instance-type.js";
import { CAPACITY_TYPE, INSTANCE_TYPE, ZONE } from "../../model/labels.js";
import { nodeOptions } from "../../model/node-option.js";
import type { Purchase } from "../../model/plan.js";
import { GIB } from "../../model/quantity.js";
import { amountOf } from "../../model/resources.js";
import type { Taint } from "../../model/taint.js";
import { SYSTEM_NAMESPACE } from "../identity.js";
import { leaders } from "../leases.js";
import type { Stored } from "../state/caches.js";
import type { CheckResult } from "./check.js";

export interface TestLaunchDeps {
  readonly kube: KubeApi;
  readonly clock: Clock;
  /** A connection that may write. */
  readonly cloud: Cloud;
  /** Stops the test. What was made is removed even so. */
  readonly signal: AbortSignal;
  confirm(question: string): Promise<boolean>;
  progress(line: string): void;
}

export interface TestLaunchOptions {
  /** It may be left out where there is only one. */
  readonly nodeClass?: string;
  /** For the pod. It only has to keep running. */
  readonly image: string;
  /** For the pod, the claim and the instance. No other run may have it. */
  readonly uid: string;
}

/** Keeps every other pod off the node. */
const TAINT: Taint = { key: "dovetail.sh/doctor", effect: "NoSchedule" };
/** Clouds know their instances by a pool tag. No NodePool can have this name. */
const POOL = "_doctor";
const MAX_CHOICES = 5;
const JOIN_MS = 10 * MINUTE;
const POD_MS = 5 * MINUTE;
/** How long an instance whose launch got no reply may be missing from listings. */
const VISIBLE_WITHIN_MS = 2 * MINUTE;
const POLL_MS = 3 * SECOND;

export async function testLaunch(deps: TestLaunchDeps, options: TestLaunchOptions): Promise<CheckResult[]> {
  const test = new TestLaunch(deps, options);
  const failure = (error: unknown): CheckResult => ({ level: "error", object: test.name, message: messageOf(error) });
  const result = await test
    .run()
    .then((message): CheckResult => ({ level: "note", object: test.name, message }), failure);
  return [result, ...(await test.cleanUp()).map(failure)];
}

class TestLaunch {
  readonly name: string;
  /** Each is added before the thing that it removes is asked for. */
  private readonly removals: (() => Promise<unknown>)[] = [];

  constructor(
    private readonly deps: TestLaunchDeps,
    private readonly options: TestLaunchOptions,
  ) {
    this.name = `dovetail-doctor-${options.uid.slice(0, 8)}`;
  }

  async run(): Promise<string> {
    const { kube, clock, cloud, confirm, progress, signal } = this.deps;
    const running = new Set((await leaders(kube, clock.now())).map(({ by }) => by));
    if (running.has("Karpenter"))
      throw new Error("Karpenter is running, and would terminate the node; scale it to zero first");
    const stored = await this.findNodeClass();
    const question = `This launches one on-demand node of ${stored.metadata.name}, runs a pod on it and terminates it. Look for a cheap one?`;
    if (!(await confirm(question)) || signal.aborted) return "nothing was launched";

    // Resolving may write too, as when it makes an instance profile.
    const nodeClass = await this.resolve(stored);
    const catalog = await cloud.catalog(nodeClass);
    const choices = cheapest(catalog, await this.poolsOf(stored));
    const [planned] = choices;
    const price = `${planned?.instanceType} at ${planned?.pricePerHour} ${catalog.currency} an hour`;
    if (!(await confirm(`The cheapest is ${price}. Launch it?`)) || signal.aborted) return "nothing was launched";
    const startedAt = clock.now();
    // A running controller would collect an instance that has no claim, so it is asked to launch one itself.
    const providerId = await (running.has("Dovetail")
      ? this.claim(nodeClass, choices)
      : this.launch(nodeClass, choices));
    progress(`Launched ${providerId}; waiting for its node`);
    const node = await this.until(JOIN_MS, `${providerId} to join as a Ready node`, async () => {
      const found = await this.nodeOf(providerId);
      return found?.conditions.some(({ type, status }) => type === "Ready" && status === "True") && found.metadata.name;
    });
    progress(`${node} is Ready; running a pod`);
    await this.runPod(node);
    return `${providerId} joined as ${node}, and ran a pod ${Math.round((clock.now() - startedAt) / SECOND)} s after the launch began`;
  }

  /** Gives the errors of what could not be removed. */
  async cleanUp(): Promise<unknown[]> {
    if (this.removals.length > 0) this.deps.progress("Cleaning up");
    const errors: unknown[] = [];
    for (const remove of this.removals.toReversed()) await remove().catch((error) => errors.push(error));
    return errors;
  }

  private async findNodeClass(): Promise<Stored> {
    const { kube, cloud } = this.deps;
    const all = await listAll<Stored>(kube, cloud.nodeClassKind);
    const [found, other] = all.filter(({ metadata }) => metadata.name === (this.options.nodeClass ?? metadata.name));
    if (found && !other) return found;
    const names = all.map(({ metadata }) => metadata.name).join(", ") || "none";
    throw new Error(`--launch must name one ${cloud.nodeClassKind.kind}; the cluster has ${names}`);
  }

  private async resolve(stored: Stored): Promise<NodeClass> {
    const { status, conditions } = await this.deps.cloud.resolve(stored);
    const unmet = conditions.find((condition) => condition.status !== "True");
    if (unmet) throw new Error(`${unmet.type} is ${unmet.status}: ${unmet.message}`);
    return { ...stored, status };
  }

  private async poolsOf({ metadata }: Stored): Promise<NodePool[]> {
    const all = await listIfInstalled<NodePool>(this.deps.kube, NODE_POOL_KIND);
    return all.filter(({ spec }) => spec.template.spec.nodeClassRef.name === metadata.name);
  }

  private async launch(nodeClass: NodeClass, choices: readonly Purchase[]): Promise<string> {
    const { kube, cloud, signal } = this.deps;
    const clusterUid = (await kube.get(NAMESPACE, { name: SYSTEM_NAMESPACE }))?.metadata.uid ?? "";
    let attempt: LaunchAttempt | undefined;
    const result = cloud.launch({
      claim: { name: this.name, uid: this.options.uid },
      clusterUid,
      pool: POOL,
      nodeClass,
      choices,
      labels: {},
      taints: [TAINT],
      requests: { pods: 1 },
      async record(next) {
        if (signal.aborted) throw new Error("it was stopped before the launch");
        attempt = next;
      },
    });
    this.removals.push(async () => {
      const instance = await result.then(
        (launched) => launched.instance,
        () => attempt && this.findByToken(attempt.token),
      );
      if (instance) await this.terminate(instance.providerId, clusterUid);
    });
    const { instance, shortages } = await result;
    if (!instance)
      throw new Error(
        `the cloud refused every offering: ${[...new Set(shortages.map(({ reason }) => reason))].join("; ")}`,
      );
    return instance.providerId;
  }

  private async findByToken(token: string): Promise<Instance | undefined> {
    const { cloud, clock } = this.deps;
    for (const deadline = clock.now() + VISIBLE_WITHIN_MS; ; await clock.sleep(5 * POLL_MS)) {
      const found = (await cloud.list()).find((instance) => instance.token === token);
      if (found || clock.now() >= deadline) return found;
    }
  }

  private async terminate(providerId: string, clusterUid: string): Promise<void> {
    const { kube, cloud } = this.deps;
    const isGone = async (): Promise<boolean> => (await cloud.terminate(providerId, clusterUid)) === "gone";
    await this.until(JOIN_MS, `${providerId} to terminate; see to it yourself`, isGone, "to the end");
    const node = await this.nodeOf(providerId);
    if (node) await kube.delete(NODE, { name: node.metadata.name });
  }

  private async claim({ metadata }: NodeClass, choices: readonly Purchase[]): Promise<string> {
    const { kube, cloud } = this.deps;
    const address = { name: this.name };
    const { group, kind } = cloud.nodeClassKind;
    const requirements = [
      { key: INSTANCE_TYPE, operator: "In", values: choices.map(({ instanceType }) => instanceType) },
      { key: ZONE, operator: "In", values: [...new Set(choices.map(({ zone }) => zone))] },
      { key: CAPACITY_TYPE, operator: "In", values: ["on-demand"] },
    ];
    // If this process is killed, the controller still terminates the node when it expires.
    const spec = {
      nodeClassRef: { group, kind, name: metadata.name },
      requirements,
      taints: [TAINT],
      expireAfter: "30m",
    };
    this.removals.push(async () => {
      await kube.delete(NODE_CLAIM_KIND, address);
      await this.until(
        JOIN_MS,
        `the NodeClaim ${this.name} to go`,
        async () => !(await kube.get(NODE_CLAIM_KIND, address)),
        "to the end",
      );
    });
    await kube.create(NODE_CLAIM_KIND, {
      apiVersion: apiVersionOf(NODE_CLAIM_KIND),
      kind: NODE_CLAIM_KIND.kind,
      metadata: address,
      spec,
    });
    return this.until(
      POD_MS,
      `the controller to launch the NodeClaim ${this.name}; its events say why it did not`,
      async () => {
        return (await kube.get<NodeClaim>(NODE_CLAIM_KIND, address))?.status?.providerID;
      },
    );
  }

  private async runPod(nodeName: string): Promise<void> {
    const { kube } = this.deps;
    const address = { name: this.name, namespace: SYSTEM_NAMESPACE };
    const spec = {
      nodeName,
      tolerations: [{ operator: "Exists" }],
      automountServiceAccountToken: false,
      securityContext: { runAsNonRoot: true, runAsUser: 65535, seccompProfile: { type: "RuntimeDefault" } },
      containers: [
        {
          name: "test",
          image: this.options.image,
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
        },
      ],
    };
    this.removals.push(() => kube.delete(POD, address, { gracePeriodSeconds: 0 }));
    await kube.create(POD, { apiVersion: "v1", kind: POD.kind, metadata: address, spec });
    await this.until(POD_MS, `a pod of ${this.options.image} to run on ${nodeName}`, async () => {
      return (await kube.get<KubeObject & { status?: { phase?: string } }>(POD, address))?.status?.phase === "Running";
    });
  }

  private async nodeOf(providerId: string): Promise<NodeRecord | undefined> {
    return (await listAll(this.deps.kube, NODE)).map(readNode).find((node) => node.providerId === providerId);
  }

  /** Polls until `look` gives something, through failed calls. Cleaning up goes on `"to the end"`, even once stopped. */
  private async until<T>(
    limitMs: number,
    what: string,
    look: () => Promise<T | false | undefined>,
    toTheEnd?: "to the end",
  ): Promise<T> {
    const { clock } = this.deps;
    const signal = toTheEnd ? undefined : this.deps.signal;
    let failure = "";
    for (const deadline = clock.now() + limitMs; clock.now() < deadline; await clock.sleep(POLL_MS, signal)) {
      if (signal?.aborted) throw new Error("it was stopped");
      const found = await look().catch((error) => {
        failure = ` (${messageOf(error)})`;
      });
      if (found) return found;
    }
    throw new Error(`waited ${formatDuration(limitMs)} for ${what}${failure}`);
  }
}

/** The cheapest on-demand offerings that have room for a cluster's DaemonSets. One of the pools must allow each, if there are any. */
function cheapest({ types }: Catalog, nodePools: readonly NodePool[]): Purchase[] {
  const roomy = types.filter(
    ({ allocatable }) => amountOf(allocatable, "memory") >= 2 * GIB && amountOf(allocatable, "pods") >= 16,
  );
  const allowed = new Set(
    nodePools.flatMap((stored) =>
      nodeOptions(toPool(readNodePool(stored), roomy)).flatMap(({ type, offering }) => `${type.name} ${offering.zone}`),
    ),
  );
  const choices = roomy.flatMap(({ name, offerings }): Purchase[] => {
    const { zone, pricePerHour } =
      offerings.find(
        (each) =>
          each.available &&
          each.capacityType === "on-demand" &&
          (nodePools.length === 0 || allowed.has(`${name} ${each.zone}`)),
      ) ?? {};
    return zone && pricePerHour ? [{ instanceType: name, zone, capacityType: "on-demand", pricePerHour }] : [];
  });
  choices.sort((a, b) => a.pricePerHour - b.pricePerHour);
  const [first] = choices;
  if (!first)
    throw new Error("its NodePools allow no on-demand instance type with 2 GiB of memory and room for 16 pods");
  return choices.filter(({ pricePerHour }) => pricePerHour <= 2 * first.pricePerHour).slice(0, MAX_CHOICES);
}
