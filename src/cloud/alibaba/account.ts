import type { Clock } from "../../host/clock.js";
import type { Log } from "../../host/log.js";
import { MINUTE } from "../../model/duration.js";
import type { Labels } from "../../model/labels.js";
import { Cached } from "../cached.js";
import type { CloudConnection } from "../provider.js";
import { AlibabaApi, type AlibabaClientOverrides } from "./api.js";
import { isDenied } from "./errors.js";
import type { AlibabaSettings, AlibabaSizing, Cni } from "./settings.js";

interface AckCluster {
  /** Such as `1.34.1-aliyun.1`. */
  readonly version: string;
  readonly cni: Cni;
  /** How many addresses Flannel gives each node. */
  readonly nodeAddresses?: number;
}

const CNIS: ReadonlyMap<string, Cni> = new Map([
  ["terway-eniip", "terway"],
  ["flannel", "flannel"],
]);

/** The account and the cluster that every part of the provider works on. */
export class AlibabaAccount {
  readonly clock: Clock;
  readonly log: Log;
  readonly api: AlibabaApi;
  /** Only for a cluster that ACK manages. */
  readonly cluster: Cached<AckCluster>;

  constructor(
    connection: CloudConnection,
    readonly settings: AlibabaSettings,
    overrides?: AlibabaClientOverrides,
  ) {
    const { clock, log } = connection;
    this.clock = clock;
    this.log = log;
    this.api = new AlibabaApi(connection, settings, overrides);
    const options = { clock, log, name: "the ACK cluster", maxAgeMs: 5 * MINUTE, isFatal: isDenied };
    this.cluster = new Cached(options, () => this.describeCluster());
  }

  /** A call to ACK about the cluster. */
  ack<T>(action: string, subPath: string, body?: object): Promise<T> {
    return this.api.send({ product: "cs", action, path: `/clusters/${this.settings.clusterId}${subPath}`, body });
  }

  /** The settings that bear on a node's size, with what they leave open read from the cluster, if there is one. */
  async sizing(): Promise<AlibabaSizing> {
    const { cni, clusterId, isManaged, memoryOverhead } = this.settings;
    const cluster =
      clusterId && isManaged && (cni ?? "flannel") === "flannel" ? await this.cluster.getWithoutWaiting() : undefined;
    return { memoryOverhead, isManaged, cni: cni ?? cluster?.cni, nodeAddresses: cluster?.nodeAddresses };
  }

  private async describeCluster(): Promise<AckCluster> {
    const {
      current_version: version,
      meta_data: metadata,
      node_cidr_mask: mask,
    } = await this.ack<Labels>("DescribeClusterDetail", "");
    if (!version || !metadata) throw new Error("DescribeClusterDetail: the reply has no current_version or meta_data");
    const network = String(JSON.parse(metadata).Capabilities?.Network).toLowerCase();
    return {
      version,
      cni: CNIS.get(network) ?? "other",
      nodeAddresses: mask ? 2 ** (32 - Number(mask)) || undefined : undefined,
    };
  }
}
