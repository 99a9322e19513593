import type {
  _InstanceType,
  LaunchTemplateBlockDeviceMappingRequest,
  LaunchTemplateInstanceNetworkInterfaceSpecificationRequest as NetworkInterface,
  RequestLaunchTemplateData,
} from "@aws-sdk/client-ec2";
import type { CapacityType } from "../../../model/instance-type.js";
import { CAPACITY_TYPE, type Labels, labelOf } from "../../../model/labels.js";
import { GIB, parseQuantity } from "../../../model/quantity.js";
import { amountOf, type Resources } from "../../../model/resources.js";
import type { Taint } from "../../../model/taint.js";
import { bootLabels } from "../../user-data.js";
import type { Ami } from "../images/alias.js";
import { EFA, ENCLAVE, PLACEMENT_GROUP_PARTITION, TENANCY } from "../names.js";
import type { ResolvedNodeClass } from "../node-class.js";
import { tagList } from "../tags.js";
import type { PlacementGroup, ResolvedReservation } from "../types/instance-types.js";
import type { Shape } from "../types/shape.js";
import { podCount } from "../types/size.js";
import type { JoinFacts } from "../user-data/boot.js";
import { userDataOf } from "../user-data/user-data.js";

/** What a claim asks of whichever instance type it gets. */
export interface NodeSpec {
  readonly nodeClass: ResolvedNodeClass;
  readonly cluster: JoinFacts;
  readonly placementGroup?: PlacementGroup;
  readonly tags: Labels;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly requests: Resources;
  /** The ReservedCapacity gate. Without it, an instance may fall into any open reservation. */
  readonly targetsReservations: boolean;
}

/** One instance type, as it is to be bought. */
export interface LaunchVariant {
  readonly shape: Shape;
  readonly image: Ami;
  readonly capacityType: CapacityType;
  readonly reservation?: ResolvedReservation;
}

export function templateData(node: NodeSpec, variant: LaunchVariant): RequestLaunchTemplateData {
  const { spec, status } = node.nodeClass;
  const { metadataOptions: metadata, cpuOptions } = spec;
  const tagged =
    variant.capacityType === "spot"
      ? (["network-interface", "spot-instances-request"] as const)
      : (["network-interface"] as const);
  return {
    ImageId: variant.image.id,
    UserData: Buffer.from(userData(node, variant)).toString("base64") || undefined,
    IamInstanceProfile: { Name: status?.instanceProfile },
    BlockDeviceMappings: blockDevices(node.nodeClass),
    NetworkInterfaces: networkInterfaces(node, variant.shape),
    Placement: placementOf(node),
    Monitoring: { Enabled: spec.detailedMonitoring ?? false },
    EnclaveOptions: { Enabled: amountOf(node.requests, ENCLAVE) > 0 },
    CpuOptions: cpuOptions?.nestedVirtualization && { NestedVirtualization: cpuOptions.nestedVirtualization },
    MetadataOptions: {
      HttpEndpoint: metadata.httpEndpoint,
      // The ISO regions refuse the field. It is off by default, so it is sent only to turn it on.
      HttpProtocolIpv6: metadata.httpProtocolIPv6 === "enabled" ? "enabled" : undefined,
      HttpPutResponseHopLimit: metadata.httpPutResponseHopLimit,
      HttpTokens: metadata.httpTokens,
      // With this on, EC2 refuses tag keys that have a slash.
      InstanceMetadataTags: "disabled",
    },
    TagSpecifications: tagged.map((ResourceType) => ({ ResourceType, Tags: tagList(node.tags) })),
    ...(node.targetsReservations && reservationOptions(variant.reservation)),
  };
}

export function placementOf({ labels, placementGroup }: NodeSpec): NonNullable<RequestLaunchTemplateData["Placement"]> {
  const partition = placementGroup?.strategy === "partition" && Number(labelOf(labels, PLACEMENT_GROUP_PARTITION));
  return {
    Tenancy: labelOf(labels, TENANCY) === "dedicated" ? "dedicated" : "default",
    GroupId: placementGroup?.id,
    PartitionNumber: partition || undefined,
  };
}

/** The SDK lists the types that it has heard of, and EC2 takes newer ones too. */
export function typeName({ name }: Shape): _InstanceType {
  return name as _InstanceType;
}

function userData(
  { nodeClass, cluster, labels, taints }: NodeSpec,
  { shape, image, capacityType }: LaunchVariant,
): string {
  const setup = nodeClass.setupFor(shape);
  const clusterDNS = setup.kubelet.clusterDNS?.length || !cluster.dnsIp ? setup.kubelet.clusterDNS : [cluster.dnsIp];
  return userDataOf(nodeClass.familyName, {
    cluster,
    kubelet: { ...setup.kubelet, maxPods: podCount(shape, setup), clusterDNS },
    labels: bootLabels({ ...labels, [CAPACITY_TYPE]: capacityType }),
    taints: taints.map(({ key, value, effect }) => ({ key, value: value || undefined, effect })),
    raid: nodeClass.spec.instanceStorePolicy === "RAID0",
    userData: nodeClass.spec.userData,
    imageName: image.name,
  });
}

function blockDevices({ spec, family }: ResolvedNodeClass): LaunchTemplateBlockDeviceMappingRequest[] | undefined {
  if (!spec.blockDeviceMappings?.length) {
    const disks = Object.entries(family.disks);
    if (disks.length === 0) return undefined;
    return disks.map(([DeviceName, VolumeSize]) => ({
      DeviceName,
      Ebs: { Encrypted: true, VolumeType: "gp3", VolumeSize },
    }));
  }
  return spec.blockDeviceMappings.map(({ deviceName, ebs = {} }) => ({
    DeviceName: deviceName,
    Ebs: {
      DeleteOnTermination: ebs.deleteOnTermination,
      Encrypted: ebs.encrypted,
      Iops: ebs.iops,
      KmsKeyId: ebs.kmsKeyID,
      SnapshotId: ebs.snapshotID,
      Throughput: ebs.throughput,
      VolumeInitializationRate: ebs.volumeInitializationRate,
      VolumeSize: Math.ceil((parseQuantity("ephemeral-storage", ebs.volumeSize ?? 0) ?? 0) / GIB) || undefined,
      VolumeType: ebs.volumeType,
    },
  }));
}

function networkInterfaces(
  { nodeClass: { spec, status }, cluster, requests }: NodeSpec,
  shape: Shape,
): NetworkInterface[] {
  const tracking = spec.connectionTracking;
  const Groups = status?.securityGroups?.map(({ id }) => id);
  const addressed: NetworkInterface = {
    AssociatePublicIpAddress: spec.associatePublicIPAddress,
    ...(cluster.ipv6
      ? { PrimaryIpv6: true, Ipv6AddressCount: 1, Ipv6PrefixCount: spec.ipPrefixCount }
      : { Ipv4PrefixCount: spec.ipPrefixCount }),
    ConnectionTrackingSpecification: tracking && {
      TcpEstablishedTimeout: tracking.tcpEstablishedTimeout,
      UdpStreamTimeout: tracking.udpStreamTimeout,
      UdpTimeout: tracking.udpTimeout,
    },
  };
  const nic = (NetworkCardIndex: number, DeviceIndex: number, InterfaceType: string): NetworkInterface => ({
    NetworkCardIndex,
    DeviceIndex,
    InterfaceType,
    Groups,
    ...(InterfaceType !== "efa-only" && addressed),
  });
  if (spec.networkInterfaces?.length) {
    return spec.networkInterfaces.map((each) => nic(each.networkCardIndex, each.deviceIndex, each.interfaceType));
  }
  if (amountOf(requests, EFA) === 0 || shape.efaInterfaces === 0) return [{ DeviceIndex: 0, Groups, ...addressed }];
  // Device 0 is the primary's on every card.
  return Array.from({ length: shape.efaInterfaces }, (_, card) => nic(card, Math.min(card, 1), "efa"));
}

function reservationOptions(reservation: ResolvedReservation | undefined): RequestLaunchTemplateData {
  if (!reservation) return { CapacityReservationSpecification: { CapacityReservationPreference: "none" } };
  const interruptible = reservation.interruptible ? "interruptible-capacity-reservation" : undefined;
  const MarketType = reservation.reservationType === "capacity-block" ? "capacity-block" : interruptible;
  return {
    CapacityReservationSpecification: {
      CapacityReservationPreference: "capacity-reservations-only",
      CapacityReservationTarget: { CapacityReservationId: reservation.id },
    },
    InstanceMarketOptions: MarketType && { MarketType },
  };
}
