/** How a command finds, configures and connects to a cloud. Each cloud's `index.ts` exports a `Provider`. */

import type { ZodType } from "zod";
import type { CommitmentsSpec } from "../api/commitments.js";
import type { HashScheme, Stamp, StoredParent } from "../api/hash/stamp.js";
import type { ReservedLabels } from "../api/schema/reserved-labels.js";
import type { Clock } from "../host/clock.js";
import type { Log } from "../host/log.js";
import type { Catalog } from "../model/instance-type.js";
import type { Cloud, NodeClass } from "./cloud.js";

/** A setting that is read from a flag or an environment variable. */
export interface Setting {
  /** As Karpenter names it, such as `CLUSTER_NAME`. */
  readonly variable: string;
  /** Without its dashes. By default the variable in lower kebab case. */
  readonly flag?: string;
  readonly description: string;
  readonly default?: string;
  /** What a variable that is set but empty means, where that is not the default. */
  readonly whenEmpty?: string;
}

/** Values by variable, with defaults applied. A cloud checks its own, and throws an `InputError` that names a bad one. */
export type SettingValues = Readonly<Record<string, string | undefined>>;

export interface OfflineRequest {
  /** Absent for the cloud's defaults. */
  readonly nodeClass?: NodeClass;
  readonly region: string;
  /** A saved reply of the cloud's own call, parsed as JSON, and the file's name for messages. */
  readonly shapes?: { readonly file: string; readonly reply: unknown };
  readonly settings: SettingValues;
}

export interface CloudConnection {
  readonly settings: SettingValues;
  readonly clock: Clock;
  readonly log: Log;
  /** For a dry run or a check. `resolve`, `catalog`, `list` and `drift` then change nothing in the account. */
  readonly readOnly?: boolean;
  /** What a cloud can't learn from its own API. It rejects where there is no cluster, as when saving a catalog. */
  cluster(): Promise<{
    /** Such as `1.34.3`. */
    readonly version: string;
    /** The API server's certificate authority, in base64. */
    readonly caBundle?: string;
    readonly dnsIp?: string;
  }>;
  /** Called after each call to the cloud's API, for metrics. */
  observe(call: { readonly name: string; readonly seconds: number; readonly error?: string }): void;
}

/** What a cloud's `index.ts` exports as `provider`. Importing it loads no SDK: only `connect` does. */
export interface Provider {
  readonly defaultRegion: string;
  readonly settings: readonly Setting[];
  /** The CustomResourceDefinition of its NodeClass. */
  crd(): object;
  /** Tells which fields of a manifest are unknown. */
  readonly nodeClassSchema?: ZodType;
  /** A NodeClass's drift hash with no account. It tells whether an edit changes the hash, but may not be the cluster's. */
  readonly nodeClassHash?: { readonly scheme: HashScheme; stamp(nodeClass: StoredParent): Stamp };
  /** Label domains and keys that a NodePool may not use freely. */
  readonly reservedLabels?: ReservedLabels;
  /** With no account and no network. It throws an `InputError` for a bad NodeClass or bad shapes. */
  offline(request: OfflineRequest): Promise<Catalog>;
  connect(connection: CloudConnection): Promise<Cloud>;
  /** The reservations and savings plans of the account that can cover the region's instances. */
  readonly commitments?: (connection: CloudConnection) => Promise<CommitmentsSpec>;
}

/** Only a connection for reading can do without a cluster. For any other, a failure to reach it is thrown. */
export async function hasCluster(connection: CloudConnection): Promise<boolean> {
  return connection.cluster().then(Boolean, (error) => (connection.readOnly ? false : Promise.reject(error)));
}

export function flagOf({ flag, variable }: Pick<Setting, "flag" | "variable">): string {
  return flag ?? variable.toLowerCase().replaceAll("_", "-");
}

/** Its flag may be given with no value. */
export function isSwitch(setting: Setting): boolean {
  return setting.default === "true" || setting.default === "false";
}
