import type { InstanceType } from "../model/instance-type.js";
import type { Labels } from "../model/labels.js";
import type { ScaleDownRules } from "../model/pool.js";
import type { Taint } from "../model/taint.js";

export interface GroupInstance {
  readonly providerId: string;
  readonly zone: string;
  /** One that is terminating no longer counts towards the group's desired size. */
  readonly terminating: boolean;
  /** The cloud won't pick it when the desired size falls. */
  readonly protected: boolean;
}

/** The nodes that a group would launch, as far as its own description tells. */
export interface GroupTemplate {
  /** The cloud picks among them, and among their zones. */
  readonly types: readonly [InstanceType, ...InstanceType[]];
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** Why its labels and taints may be wrong. Then nothing is planned on it until a real node has shown them. */
  readonly doubt?: string;
}

/** A set of instances that the cloud keeps at a desired size. */
export interface Group {
  readonly name: string;
  readonly minSize: number;
  readonly maxSize: number;
  readonly desired: number;
  /** Without those that are kept aside, as in a warm pool. */
  readonly instances: readonly GroupInstance[];
  /** Absent for a group that can't be scaled. */
  readonly template?: GroupTemplate;
  /** Why it has no template, or can't launch now. */
  readonly problem?: string;
  readonly scaleDown: Partial<ScaleDownRules>;
  readonly evensZones: boolean;
  /** What was assumed or passed over, each to follow the group's name. */
  readonly notes: readonly string[];
}

/** Which groups to scale. */
export interface Discovery {
  /** Their bounds replace the groups' own. */
  readonly named: readonly { readonly name: string; readonly minSize: number; readonly maxSize: number }[];
  /** A group must have every tag of one of these. An empty value matches any. */
  readonly tagged: readonly Labels[];
}

/** A launch that the cloud gave up on, in its own words. */
export interface LaunchFailure {
  readonly code: string;
  readonly message: string;
}

/** A cloud's groups. A call rejects when it can't be sure, and a write that rejects may have taken effect. */
export interface GroupCloud {
  /** One broken group has a `problem`, and fails no other. */
  list(): Promise<readonly Group[]>;
  /** The group as it is now. Undefined if it is gone. */
  get(name: string): Promise<Group | undefined>;
  /** If that leaves too many instances, the cloud ends those of its choice that are not protected. */
  resize(name: string, desired: number): Promise<void>;
  /** Ends one instance and lowers its group's desired size by one. */
  terminate(providerId: string): Promise<void>;
  /** False if the account doesn't allow it. */
  protect(name: string, providerIds: readonly string[], on: boolean): Promise<boolean>;
  /** Of the launches that the group has begun since then. */
  failureSince(name: string, since: number): Promise<LaunchFailure | undefined>;
}

/** The instances that count towards the desired size. */
export function liveInstances({ instances }: Group): GroupInstance[] {
  return instances.filter(({ terminating }) => !terminating);
}
