import * as zonalShift from "@aws-sdk/client-arc-zonal-shift";
import * as eks from "@aws-sdk/client-eks";
import { ACCOUNT, CLUSTER, REGION } from "./account.js";
import type { FakeAws } from "./aws.js";
import { Refusal } from "./wire.js";

/** The EKS cluster and its zonal shifts. */
export class FakeEks {
  readonly cluster = {
    name: CLUSTER,
    arn: `arn:aws:eks:${REGION}:${ACCOUNT}:cluster/${CLUSTER}`,
    version: "1.34",
    endpoint: "https://cluster.invalid",
    certificateAuthority: { data: btoa("the cluster's authority") },
    kubernetesNetworkConfig: {
      ipFamily: "ipv4",
      serviceIpv4Cidr: "10.100.0.0/16",
    } as eks.KubernetesNetworkConfigResponse,
  };
  shiftedZoneIds: string[] = [];

  constructor(aws: FakeAws) {
    const DescribeCluster = ({ name }) => {
      if (name !== CLUSTER) throw new Refusal("ResourceNotFoundException", `No cluster found for name: ${name}.`, 404);
      return { cluster: this.cluster };
    };
    const GetManagedResource = () => ({
      zonalShifts: this.shiftedZoneIds.map((awayFrom) => ({ awayFrom, appliedStatus: "APPLIED" })),
    });
    aws.add({ name: "eks", protocol: "rest", sdk: eks, actions: { DescribeCluster } });
    aws.add({ name: "arc-zonal-shift", protocol: "rest", sdk: zonalShift, actions: { GetManagedResource } });
  }
}
