import { RateLimit } from "../loopback.js";
import type { FakeAws } from "./aws.js";
import { tagsFor } from "./filters.js";
import { architectureOf } from "./market.js";
import { Refusal } from "./wire.js";

interface Offering {
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: string;
}

/** A field that is absent matches all. */
export interface Stock extends Partial<Offering> {
  /** How many more are sold. */
  left: number;
  /** The error after that. */
  readonly code: string;
}

/** `CreateFleet` of type `instant`. */
export class FakeFleets {
  stocks: Stock[] = [];
  private readonly byToken = new Map<string, { request: string; reply: object }>();
  private readonly launches: RateLimit;

  constructor(private readonly aws: FakeAws) {
    this.launches = new RateLimit(aws.clock, 1000, 2);
    aws.addEc2({ CreateFleet: (input) => this.once(input) });
  }

  sellOut(stock: Partial<Stock> = {}): void {
    this.stocks.push({ left: 0, code: "InsufficientInstanceCapacity", ...stock });
  }

  /** Takes one from stock, or gives the code of the error. */
  buy(offering: Offering): string | undefined {
    const stocks = this.stocks.filter((stock) =>
      Object.keys(offering).every((key) => (stock[key] ?? offering[key]) === offering[key]),
    );
    const empty = stocks.find(({ left }) => left <= 0);
    if (!empty) for (const stock of stocks) stock.left--;
    return empty?.code;
  }

  private once(input): object {
    const request = JSON.stringify(input);
    const earlier = this.byToken.get(input.ClientToken);
    if (earlier && earlier.request !== request) throw new Refusal("IdempotentParameterMismatch");
    const reply = earlier?.reply ?? this.create(input);
    this.byToken.set(input.ClientToken, { request, reply });
    return reply;
  }

  private create({
    LaunchTemplateConfigs,
    TargetCapacitySpecification: target,
    TagSpecifications,
    ClientToken,
  }): object {
    const overrides = LaunchTemplateConfigs.flatMap(({ LaunchTemplateSpecification, Overrides }) => {
      const { data } = this.aws.templates.visible(LaunchTemplateSpecification.LaunchTemplateName);
      return Overrides.map((override) => ({ LaunchTemplateSpecification, Overrides: override, data }));
    }).sort((a, b) => a.Overrides.Priority - b.Overrides.Priority);
    const pools = new Set(overrides.map(({ Overrides }) => Overrides.InstanceType + Overrides.AvailabilityZone));
    if (pools.size < overrides.length || overrides.length > 300 || ClientToken.length > 64)
      throw new Refusal("InvalidFleetConfig");
    let wanted = target.TotalTargetCapacity;
    if (!this.launches.allows(wanted)) throw new Refusal("RequestLimitExceeded", "Request limit exceeded.", 503);
    const spot = target.DefaultTargetCapacityType === "spot";
    const reply = { FleetId: this.aws.id("fleet"), Instances: [], Errors: [] };
    for (const used of overrides) {
      const { InstanceType: type, SubnetId, ImageId = used.data.ImageId } = used.Overrides;
      const subnet = this.aws.network.subnets.find((each) => each.SubnetId === SubnetId);
      const launch = {
        type,
        subnet,
        spot,
        data: { ...used.data, ImageId },
        tags: tagsFor("instance", TagSpecifications),
      };
      const InstanceIds = [];
      for (; wanted > 0; wanted--) {
        const ErrorCode = this.admit(launch);
        if (ErrorCode) {
          reply.Errors.push({ ErrorCode, ErrorMessage: `No ${type} was launched.`, LaunchTemplateAndOverrides: used });
          break;
        }
        InstanceIds.push(this.aws.instances.launch(launch).InstanceId);
      }
      if (InstanceIds.length > 0)
        reply.Instances.push({ InstanceIds, InstanceType: type, LaunchTemplateAndOverrides: used });
    }
    return reply;
  }

  /** Gives the code of the error, unless the instance may start. */
  private admit({ type, subnet, data, spot }): string | undefined {
    const { market, images, network, iam } = this.aws;
    if (!subnet) return "InvalidSubnetID.NotFound";
    if (images.get(data.ImageId)?.Architecture !== architectureOf(market.shape(type))) return "InvalidParameterValue";
    if (!iam.profiles.has(data.IamInstanceProfile?.Name)) return "InvalidParameterValue";
    if (subnet.AvailableIpAddressCount < 1) return "InsufficientFreeAddressesInSubnet";
    const id = data.CapacityReservationSpecification?.CapacityReservationTarget?.CapacityReservationId;
    if (!id)
      return this.buy({ instanceType: type, zone: subnet.AvailabilityZone, capacityType: spot ? "spot" : "on-demand" });
    const reservation = network.reservations.find(({ CapacityReservationId }) => CapacityReservationId === id);
    if (!reservation?.AvailableInstanceCount) return "ReservationCapacityExceeded";
    reservation.AvailableInstanceCount--;
    return undefined;
  }
}
