/** What the controller asks of a cloud. `adapter.ts` builds one from the parts that differ between clouds. */

import type { HashScheme } from "../api/hash/stamp.js";
import type { CapacityType, Catalog, InstanceType } from "../model/instance-type.js";
import type { Labels } from "../model/labels.js";
import type { Purchase } from "../model/plan.js";
import type { Resources } from "../model/resources.js";
import type { Taint } from "../model/taint.js";

/** A NodeClass as the API server stores it. Its cloud parses the rest. */
export interface NodeClass {
  readonly metadata: {
    readonly name: string;
    readonly uid?: string;
    readonly generation?: number;
    readonly annotations?: Labels;
  };
  readonly spec?: unknown;
  readonly status?: unknown;
}

export interface Finding {
  readonly type: string;
  readonly status: "True" | "False" | "Unknown";
  readonly reason?: string;
  readonly message?: string;
}

/** What a NodeClass's selectors come to in the account. */
export interface Resolution {
  /** Its status, less the conditions. A part that could not be looked up keeps its last value. */
  readonly status: Readonly<Record<string, unknown>>;
  /** `Ready` follows from these. */
  readonly conditions: readonly Finding[];
  /** Annotations to keep on the NodeClass, such as its drift hash. */
  readonly annotations?: Labels;
}

/** What a cloud needs to find a launch again after a crash. It is kept on the claim. */
export interface LaunchAttempt {
  /** The idempotency token. Instances that carry it are spared from collection. */
  readonly token: string;
  /** The cloud's own note, such as the claim's place in a batch. */
  readonly detail?: string;
}

export interface LaunchRequest {
  readonly claim: { readonly name: string; readonly uid: string };
  /** For the instance's tags. */
  readonly clusterUid: string;
  readonly pool: string;
  readonly nodeClass: NodeClass;
  /** The planned offering, then its alternatives. Never empty. */
  readonly choices: readonly Purchase[];
  /** The pool's labels and the values chosen for its open keys. Those of the instance type are the cloud's to add. */
  readonly labels: Labels;
  /** Every taint that the node boots with: the pool's, its startup taints and the unregistered one. */
  readonly taints: readonly Taint[];
  /** What its pods and DaemonSets ask for. */
  readonly requests: Resources;
  /** The last attempt that was recorded. It may have taken effect, so settle it before making another. */
  readonly attempt?: LaunchAttempt;
  /**
   * Writes an attempt on the claim. Await it before any call that could make an instance. It rejects if the claim
   * has changed or gone, and then that call must not be made.
   */
  record(attempt: LaunchAttempt): Promise<void>;
}

/** An instance that has the tags of a NodePool and this cluster's name. */
export interface Instance {
  readonly providerId: string;
  readonly pool: string;
  /** From its tags, where it has them. */
  readonly claim?: string;
  readonly token?: string;
  /** That of the cluster which launched it. Karpenter's instances have none. */
  readonly clusterUid?: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  /** `running` includes booting and stopped. `failed` will never join, and has to be terminated. */
  readonly state: "running" | "terminating" | "failed";
  /** Absent where it is unknown, and then the instance counts as new. */
  readonly launchedAt?: number;
  readonly imageId?: string;
  /** For its claim and node, besides its type's and offering's. */
  readonly labels?: Labels;
  /** For its claim, such as the NodeClass's drift hash. */
  readonly annotations?: Labels;
}

/** Offerings to set aside. A field that is absent matches all. */
export interface Shortage {
  readonly instanceTypes?: readonly string[];
  readonly zone?: string;
  readonly capacityType?: CapacityType;
  readonly stockId?: string;
  /** It follows from the NodeClass, such as its subnets or placement group, so other pools may still buy them. */
  readonly poolOnly?: boolean;
  /** The cloud refused for a reason that isn't known to be a lack of capacity, so an operator should look at it. */
  readonly isFailure?: boolean;
  /** The first pause. It grows while the shortage lasts. */
  readonly forMs: number;
  /** The cloud's own code and words. */
  readonly reason: string;
}

export interface LaunchResult {
  /** Absent if the cloud refused every choice. Then it is certain that no instance was made. */
  readonly instance?: Instance;
  readonly shortages: readonly Shortage[];
}

/** A claim that has an instance. */
export interface Launched {
  readonly name: string;
  readonly providerId: string;
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly imageId?: string;
  readonly nodeName?: string;
  /** As its Node reports it, such as `v1.34.1`. */
  readonly kubeletVersion?: string;
}

/** Something that the cloud says of an instance, which may not be ours. */
export interface InstanceNotice {
  /** The last segment of its provider id, after `/` or `.`. */
  readonly instanceId: string;
  /**
   * - `drain`: the instance is about to go, so its pods are evicted now.
   * - `force`: it is gone. Once its Node agrees, its pods are deleted past their budgets. Repeat it while that holds.
   * - `repair`: it is unhealthy, and may recover. Repeat it every minute while that holds.
   * - `retire`: it will go in days, so it is drained in its turn.
   * - `inform`: an event, and no more.
   */
  readonly action: "drain" | "force" | "repair" | "retire" | "inform";
  /** The event's reason, such as `SpotInterrupted`. */
  readonly reason: string;
  readonly message: string;
  /** Sets the instance's own offering aside for this long. */
  readonly soldOutForMs?: number;
  readonly shortages?: readonly Shortage[];
}

/** A node condition that means trouble once it has lasted. */
export interface ConditionRule {
  readonly type: string;
  readonly status: "True" | "False" | "Unknown";
  readonly afterMs: number;
  /** `repair` needs the NodeRepair gate and is held while much of the pool is unwell. `interrupt` drains at once. */
  readonly action: "repair" | "interrupt";
  /** The rule passes over a condition whose message holds these words of the cloud's. */
  readonly unlessMessageHas?: string;
  /** Sets the offering of an interrupted node aside for this long. */
  readonly soldOutForMs?: number;
}

/**
 * A cloud that launches instances for NodeClaims. Every method may be repeated, and rejects when it can't be sure:
 * a failed or partial read is never reported as "nothing there". Retries, backoff and the record of sold-out offerings belong
 * to the caller.
 */
export interface Cloud {
  readonly nodeClassKind: {
    readonly group: string;
    readonly version: string;
    readonly kind: string;
    readonly plural: string;
  };
  /** The drift hash that `resolve` gives in its annotations. */
  readonly nodeClassHash?: HashScheme;
  /** An instance with no claim is collected once it is this old. */
  readonly collectAfterMs: number;
  readonly conditionRules: readonly ConditionRule[];
  /** What the settings leave the controller unable to see, as a sentence. `doctor` and each pool's status show it. */
  readonly interruptionWarning?: string;

  /**
   * Called about once a minute. A bad spec or a denied call gives a condition, not a rejection. `isAllowed` picks the
   * types that the NodeClass's pools may launch, for a cloud that tests its permissions on one.
   */
  resolve(nodeClass: NodeClass, isAllowed?: (type: InstanceType) => boolean): Promise<Resolution>;
  /** Frees what was made for a NodeClass that is being deleted and has no claims left. */
  release(nodeClass: NodeClass): Promise<void>;
  /** For a resolved NodeClass. It gives the same object for as long as nothing has changed. */
  catalog(nodeClass: NodeClass): Promise<Catalog>;

  /** However often it is called for one claim, with the attempt last recorded, it makes at most one instance. */
  launch(request: LaunchRequest): Promise<LaunchResult>;
  /** Called once the node has registered, for tags that a batched launch can't give. */
  registered?(claim: Launched): Promise<void>;
  /** Every instance that has this cluster's name and isn't gone. */
  list(): Promise<readonly Instance[]>;
  /** Asks for the end of an instance, and says whether it is gone yet. It rejects for one that isn't ours. */
  terminate(providerId: string, clusterUid: string): Promise<"terminating" | "gone">;
  /** Why the instance no longer matches its NodeClass, if so. */
  drift(claim: Launched, nodeClass: NodeClass): Promise<string | undefined>;
  /** Waits briefly for notices and hands them over. One counts as delivered when `handle` resolves. */
  poll?(handle: (notice: InstanceNotice) => Promise<void>, signal: AbortSignal): Promise<void>;
}
