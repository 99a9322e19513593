import { DescribeClusterCommand, EKSClient, type Cluster as EksCluster } from "@aws-sdk/client-eks";
import type { Clock } from "../../host/clock.js";
import type { Log } from "../../host/log.js";
import { MINUTE } from "../../model/duration.js";
import type { Labels } from "../../model/labels.js";
import { Cached, type RefreshOptions } from "../cached.js";
import type { CloudConnection } from "../provider.js";
import type { AwsApi } from "./api.js";
import { isDenied } from "./errors.js";
import { CLUSTER_TAG, NODE_CLASS_TAG } from "./names.js";
import type { ResolvedNodeClass } from "./node-class.js";
import type { AwsSettings } from "./settings.js";
import type { JoinFacts } from "./user-data/boot.js";

/** The account and the cluster that every part of the provider works on. */
export class AwsAccount {
  readonly clock: Clock;
  readonly log: Log;
  readonly kubernetes: Cached<Awaited<ReturnType<CloudConnection["cluster"]>>>;
  readonly eks: Cached<EksCluster>;

  constructor(
    readonly api: AwsApi,
    readonly settings: AwsSettings,
  ) {
    this.clock = api.connection.clock;
    this.log = api.connection.log;
    this.kubernetes = new Cached(this.cache("the cluster's version", 5 * MINUTE), () => api.connection.cluster());
    const eks = api.client(EKSClient);
    this.eks = new Cached(this.cache("the EKS cluster", 5 * MINUTE), async () => {
      const { cluster } = await eks.send(new DescribeClusterCommand({ name: settings.clusterName }));
      if (!cluster) throw new Error("DescribeCluster: the reply holds no cluster");
      return cluster;
    });
  }

  /** For a lookup whose last answer serves through an outage, but not once the call is denied. */
  cache(name: string, maxAgeMs: number): RefreshOptions {
    return { clock: this.clock, log: this.log, name, maxAgeMs, isFatal: isDenied };
  }

  /** Such as `1.34`. */
  async kubernetesMinor(): Promise<string> {
    const { version = "" } = await (this.settings.eksControlPlane ? this.eks.get() : this.kubernetes.get());
    const minor = /\d+\.\d+/.exec(version)?.[0];
    if (!minor) throw new Error(`${JSON.stringify(version)} is no Kubernetes version`);
    return minor;
  }

  /** The one in the drift hash. */
  async caBundle(): Promise<string | undefined> {
    return this.settings.caBundle ?? (await this.kubernetes.getWithoutWaiting()).caBundle;
  }

  /** EKS is asked only for what nothing else tells, so that a cluster that isn't EKS's can do without. */
  async joinFacts({ familyName }: ResolvedNodeClass): Promise<JoinFacts> {
    const { clusterName, clusterEndpoint } = this.settings;
    const { dnsIp } = await this.kubernetes.getWithoutWaiting();
    const needsEks = familyName === "AL2023" || (familyName !== "Custom" && !clusterEndpoint);
    const eks = needsEks ? await this.eks.getWithoutWaiting() : undefined;
    const network = eks?.kubernetesNetworkConfig;
    return {
      name: clusterName,
      endpoint: clusterEndpoint ?? eks?.endpoint ?? "",
      caBundle: (await this.caBundle()) ?? eks?.certificateAuthority?.data,
      serviceCidr: network?.serviceIpv4Cidr || network?.serviceIpv6Cidr,
      dnsIp,
      ipv6: dnsIp ? dnsIp.includes(":") : network?.ipFamily === "ipv6",
    };
  }

  /** The tags of all that is made for a NodeClass. */
  tags({ spec, metadata }: ResolvedNodeClass): Labels {
    const { clusterName } = this.settings;
    return {
      ...spec.tags,
      [`kubernetes.io/cluster/${clusterName}`]: "owned",
      [CLUSTER_TAG]: clusterName,
      [NODE_CLASS_TAG]: metadata.name,
    };
  }

  /** Whether a resource's tags prove that it was made for one of this cluster's NodeClasses. */
  owns(tags: Labels): boolean {
    const { clusterName } = this.settings;
    // Karpenter before 1.0 wrote only the second.
    const cluster = tags[CLUSTER_TAG] ?? (tags[`kubernetes.io/cluster/${clusterName}`] === "owned" && clusterName);
    return clusterName !== "" && cluster === clusterName && tags[NODE_CLASS_TAG] !== undefined;
  }
}
