import { SECOND } from "../../../model/duration.js";
import { messageOf } from "../../../model/errors.js";
import type { Purchase } from "../../../model/plan.js";
import type { Instance, LaunchRequest, LaunchResult, Shortage } from "../../cloud.js";
import { covers } from "../../shortage.js";
import type { Blueprint } from "../blueprint.js";
import { AzureError } from "../errors.js";
import { stampAksNodeClass } from "../hash.js";
import { instanceOf, type Machine } from "../instances/machine.js";
import type { Parts } from "../parts.js";
import type { Sku } from "../types/sku.js";
import { imageVersionFor, machineBody } from "./machine-body.js";
import { machineName } from "./machine-name.js";
import { shortagesOf } from "./shortages.js";

/** Each costs a write and some seconds. After that many, a new plan does better than the next alternative. */
const MAX_REFUSALS = 6;
const VM_ID_READS = 5;

/** One call of `Cloud.launch`. A claim's machine has a name that follows from the claim, so no repeat makes a second. */
export class Launch {
  private readonly shortages: Shortage[] = [];
  private slot: number;
  private skus: readonly Sku[] = [];

  constructor(
    private readonly parts: Parts,
    private readonly blueprint: Blueprint,
    private readonly request: LaunchRequest,
  ) {
    this.slot = Number(request.attempt?.detail) || 0;
  }

  async run(): Promise<LaunchResult> {
    const { parts, request, shortages } = this;
    this.skus = await parts.market.skus.getWithoutWaiting();
    let instance = await this.settle();
    if (!instance && !request.attempt) instance = await parts.plainVms.madeFor(request.claim.name);
    let refusals = 0;
    for (const choice of request.choices) {
      if (instance || refusals === MAX_REFUSALS) break;
      const sku = this.skus.find(({ name }) => name === choice.instanceType);
      if (!sku || !imageVersionFor(sku, this.blueprint) || shortages.some((each) => covers(each, choice))) continue;
      instance = await this.buy(sku, choice);
      refusals++;
    }
    if (!instance) return { shortages };
    parts.watch.wake();
    const annotations = { ...instance.annotations, ...stampAksNodeClass(request.nodeClass).annotations };
    return { instance: { ...instance, annotations }, shortages };
  }

  /** Undefined if it is sold out. */
  private async buy(sku: Sku, choice: Purchase): Promise<Instance | undefined> {
    const { parts, blueprint, request } = this;
    const body = machineBody({ settings: parts.account.settings, blueprint, request }, sku, choice);
    await request.record({ token: request.claim.uid, detail: String(this.slot) });
    const refusal = await parts.machines.create(this.name, body).catch((error) => {
      if (error instanceof AzureError) return error;
      throw error;
    });
    if (!refusal) {
      const known = this.slot;
      const instance = await this.settle(true);
      if (!instance && this.slot === known)
        throw new Error(`AKS took the machine ${this.name}, but doesn't show it yet`);
      return instance;
    }
    const isSoldOut = this.learn(refusal, choice);
    // Even a refusal can leave a machine behind. If that can't be read, the refusal is still the better story.
    const instance = await this.settle(!isSoldOut).catch(() => Promise.reject(refusal));
    if (!instance && !isSoldOut) throw refusal;
    return instance;
  }

  private get name(): string {
    return machineName(this.request.claim.name, this.slot);
  }

  /**
   * Gives the claim's live machine, or else moves on to a name that is free. With `mustExplain`, a machine that failed
   * for any reason but capacity fails the launch.
   */
  private async settle(mustExplain = false): Promise<Instance | undefined> {
    const { machines, account } = this.parts;
    const { claim } = this.request;
    for (; ; this.slot++) {
      const machine = await this.read();
      if (!machine) return undefined;
      const instance = instanceOf(machine, account);
      // Karpenter's machines have no token.
      const isOurs = instance?.claim === claim.name && (instance.token ?? claim.uid) === claim.uid;
      if (!isOurs || instance.state === "terminating") continue;
      if (instance.state === "running") {
        if (!machine.properties?.resourceId) throw new Error(`the machine ${machine.name} has no VM yet`);
        return instance;
      }
      const failure = new AzureError(0, machine.properties?.status?.provisioningError);
      const isSoldOut = this.learn(failure, instance);
      await machines.delete(machine.name).catch((error) => {
        account.log.warn({ machine: machine.name, error: messageOf(error) }, "left a failed machine for collection");
      });
      if (mustExplain && !isSoldOut) throw failure;
    }
  }

  /** AKS names the VM a moment after it has taken the machine. */
  private async read(): Promise<Machine | undefined> {
    for (let reads = 1; ; reads++) {
      const machine = await this.parts.machines.get(this.name);
      const { resourceId, provisioningState } = machine?.properties ?? {};
      if (resourceId || provisioningState !== "Creating" || reads === VM_ID_READS) return machine;
      await this.parts.account.clock.sleep(2 * SECOND);
    }
  }

  /** Whether the failure was for want of capacity. */
  private learn(failure: AzureError, tried: Instance | Purchase): boolean {
    const found = shortagesOf(failure, tried, this.skus);
    if (!this.shortages.some((known) => covers(known, tried))) this.shortages.push(...(found ?? []));
    if (/Cores quota/.test(failure.message)) this.parts.market.quota.expire();
    return found !== undefined;
  }
}
