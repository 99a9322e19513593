import type { CapacityReservation, PlacementGroup, SecurityGroup, Subnet } from "@aws-sdk/client-ec2";
import { ACCOUNT, DISCOVERY, ZONE_IDS, ZONES } from "./account.js";
import type { FakeAws } from "./aws.js";
import { filtered, tags } from "./filters.js";
import { Refusal } from "./wire.js";

/** Where instances go: subnets, security groups, placement groups and capacity reservations. */
export class FakeNetwork {
  subnets: Subnet[] = [];
  securityGroups: SecurityGroup[] = [];
  placementGroups: PlacementGroup[] = [];
  reservations: CapacityReservation[] = [];

  constructor(private readonly aws: FakeAws) {
    for (const zone of ZONES) this.addSubnet(zone);
    this.addSecurityGroup("nodes");
    aws.addEc2({
      DescribeSubnets: (input) => {
        const asked = this.subnets.filter(({ SubnetId }) => input.SubnetIds?.includes(SubnetId) ?? true);
        return aws.paged("Subnets", filtered(asked, input.Filters, { "subnet-id": (each) => each.SubnetId }), input);
      },
      DescribeSecurityGroups: (input) => {
        const fields = { "group-id": (each) => each.GroupId, "group-name": (each) => each.GroupName };
        return aws.paged("SecurityGroups", filtered(this.securityGroups, input.Filters, fields), input);
      },
      DescribePlacementGroups: ({ GroupIds = [], GroupNames = [] }) => {
        const PlacementGroups = this.placementGroups.filter(
          ({ GroupId, GroupName }) => GroupIds.includes(GroupId) || GroupNames.includes(GroupName),
        );
        if (PlacementGroups.length === 0) throw new Refusal("InvalidPlacementGroup.Unknown");
        return { PlacementGroups };
      },
      DescribeCapacityReservations: (input) => {
        const ids = input.CapacityReservationIds;
        const asked = this.reservations.filter((each) => ids?.includes(each.CapacityReservationId) ?? true);
        if (ids && asked.length === 0) throw new Refusal("InvalidCapacityReservationId.NotFound");
        const found = filtered(asked, input.Filters, {
          state: (each) => each.State,
          "owner-id": (each) => each.OwnerId,
          "instance-match-criteria": (each) => each.InstanceMatchCriteria,
        });
        return aws.paged("CapacityReservations", found, input);
      },
    });
  }

  addSubnet(zone: string, free = 16_000): Subnet {
    const subnet = {
      SubnetId: this.aws.id("subnet"),
      AvailabilityZone: zone,
      AvailabilityZoneId: ZONE_IDS[zone],
      AvailableIpAddressCount: free,
      Tags: tags(DISCOVERY),
    };
    this.subnets.push(subnet);
    return subnet;
  }

  addSecurityGroup(GroupName: string): SecurityGroup {
    const group = { GroupId: this.aws.id("sg"), GroupName, Tags: tags(DISCOVERY) };
    this.securityGroups.push(group);
    return group;
  }

  addPlacementGroup(GroupName: string, Strategy: PlacementGroup["Strategy"]): PlacementGroup {
    const group = { GroupId: this.aws.id("pg"), GroupName, Strategy, State: "available" as const };
    this.placementGroups.push(group);
    return group;
  }

  addReservation(type: string, count: number, more: Partial<CapacityReservation> = {}): CapacityReservation {
    const reservation: CapacityReservation = {
      CapacityReservationId: this.aws.id("cr"),
      OwnerId: ACCOUNT,
      InstanceType: type,
      AvailabilityZone: ZONES[0],
      AvailableInstanceCount: count,
      InstanceMatchCriteria: "targeted",
      State: "active",
      Tags: tags(DISCOVERY),
      ...more,
    };
    this.reservations.push(reservation);
    return reservation;
  }
}
