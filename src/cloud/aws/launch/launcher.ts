import { SECOND } from "../../../model/duration.js";
import { type Labels, NODE_POOL } from "../../../model/labels.js";
import type { Purchase } from "../../../model/plan.js";
import { amountOf } from "../../../model/resources.js";
import type { LaunchRequest } from "../../cloud.js";
import { CLUSTER_UID_TAG } from "../../foreign-instance.js";
import type { CloudLauncher, LaunchErrorTable, LaunchReply } from "../../launch.js";
import { AwsError } from "../errors.js";
import { imageFor } from "../images/alias.js";
import { PROFILE_ANNOTATION } from "../names.js";
import type { ResolvedNodeClass } from "../node-class.js";
import type { AwsServices } from "../services.js";
import { typeLabels } from "../types/labels.js";
import type { Ec2Market } from "../types/market.js";
import { errorTableOf, isTransient, SUBNET_FULL } from "./error-table.js";
import type { FleetRequest, FleetShare } from "./fleets.js";
import { ticketOf } from "./fleets.js";
import { type FleetError, type FleetOverride, targetsMeant } from "./order.js";
import { type LaunchVariant, type NodeSpec, templateData } from "./template-data.js";
import { TEMPLATE_MISSING } from "./templates.js";

/** For a launch template that was deleted, or is too new for `CreateFleet` to see. */
const TEMPLATE_WAITS_MS = [0, 2 * SECOND, 5 * SECOND];
const ADDRESSES_PER_PREFIX = 16;
/** A fleet takes 300 overrides, but each new pod count needs a launch template. */
const MAX_OVERRIDES = 60;

/** A choice with its image and subnet. */
type ResolvedChoice = Omit<FleetOverride, "template"> & { readonly choice: Purchase };

type NodeRequest = Pick<LaunchRequest, "pool" | "labels" | "taints" | "requests"> & { readonly clusterUid?: string };

/** What a claim of the pool asks of a launch template. */
export async function nodeSpecOf(
  { account, placementGroups }: AwsServices,
  nodeClass: ResolvedNodeClass,
  { pool, clusterUid, labels, taints, requests }: NodeRequest,
): Promise<NodeSpec> {
  return {
    nodeClass,
    cluster: await account.joinFacts(nodeClass),
    placementGroup: await placementGroups.get(nodeClass),
    tags: { ...account.tags(nodeClass), [NODE_POOL]: pool, ...(clusterUid && { [CLUSTER_UID_TAG]: clusterUid }) },
    labels,
    taints,
    requests,
    targetsReservations: account.settings.reservedCapacity,
  };
}

export async function fleetLauncher(
  services: AwsServices,
  nodeClass: ResolvedNodeClass,
  request: LaunchRequest,
  hash: Labels,
): Promise<CloudLauncher> {
  const { status, metadata } = nodeClass;
  if (!status?.instanceProfile || !status.securityGroups?.length || !status.subnets?.length || !status.amis?.length) {
    throw new Error(`EC2NodeClass ${metadata.name} is not ready`);
  }
  const [market, node] = await Promise.all([
    services.market.getWithoutWaiting(),
    nodeSpecOf(services, nodeClass, request),
  ]);
  return new FleetLauncher(services, request, market, node, { ...hash, [PROFILE_ANNOTATION]: status.instanceProfile });
}

class FleetLauncher implements CloudLauncher {
  readonly errorTable: LaunchErrorTable;
  private readonly addresses: number;

  constructor(
    private readonly services: AwsServices,
    private readonly request: LaunchRequest,
    private readonly market: Ec2Market,
    private readonly node: NodeSpec,
    private readonly annotations: Labels,
  ) {
    this.errorTable = errorTableOf(market.shapes, node.placementGroup !== undefined);
    this.addresses = addressesNeeded(node, services.account.settings.reservedInterfaces);
  }

  async recover(): Promise<LaunchReply> {
    const { attempt, choices, claim } = this.request;
    if (!attempt) return { errors: [] };
    const ticket = ticketOf(attempt);
    const found = await this.services.fleets.settle(ticket, async () => {
      const placed = this.place(this.launchable(choices).slice(0, 1));
      if (placed.length === 0) throw new Error("the planned offering can't be asked for");
      return this.entryOf(await this.withTemplates(placed));
    });
    // Slots shift once EC2 has forgotten a terminated instance of the call. A registered one says whose it is.
    const isOurs = found && (found.view.claim ?? claim.name) === claim.name;
    return { instance: isOurs ? { ...found.view, annotations: ticket.annotations } : undefined, errors: [] };
  }

  /** Zones that seem to have addresses for the node's pods come first. */
  launchable(choices: readonly Purchase[]): Purchase[] {
    const placed = this.place(choices);
    const isTight = ({ subnet }: ResolvedChoice): number =>
      Number(this.services.subnets.room(subnet.id) < this.addresses);
    return placed.sort((a, b) => isTight(a) - isTight(b)).map(({ choice }) => choice);
  }

  isSpecial(instanceType: string): boolean {
    const shape = this.market.shapes.find(({ name }) => name === instanceType);
    return instanceType.includes("metal") || Boolean(shape?.devices.length);
  }

  /** A fleet buys in one way, and from one reservation. */
  batch(choices: readonly Purchase[]): Purchase[] {
    const [first] = choices;
    return choices
      .filter(({ capacityType, stockId }) => capacityType === first?.capacityType && stockId === first.stockId)
      .slice(0, MAX_OVERRIDES);
  }

  /** It asks again while the trouble is a template, or one subnet of several. */
  async create(choices: readonly Purchase[], waitsMs = TEMPLATE_WAITS_MS): Promise<LaunchReply> {
    const { account, subnets, templates } = this.services;
    const placed = this.place(choices);
    if (placed.length === 0) return { errors: [] };
    const { instance, errors: all, targets } = await this.send(placed);
    const meant = ({ instanceType, subnetId }: FleetError): ResolvedChoice[] =>
      targetsMeant(placed, instanceType, subnetId);
    const full = all.filter(({ code }) => code === SUBNET_FULL).flatMap(meant);
    for (const { subnet } of full) subnets.setAside(subnet.id);
    const errors = all.map((error) => {
      const refused = meant(error).map(({ choice }) => choice);
      const offerings = error.code === SUBNET_FULL ? refused.filter((each) => !this.place([each]).length) : refused;
      return { code: error.code, message: error.message, offerings };
    });
    if (instance) return { instance: { ...instance.view, annotations: this.annotations }, errors };
    if (full.length > 0) {
      const again = await this.create(
        full.map(({ choice }) => choice),
        waitsMs,
      );
      return { ...again, errors: [...errors, ...again.errors] };
    }
    const [waitMs, ...laterWaitsMs] = waitsMs;
    if (waitMs === undefined || !all.some(({ code }) => code === TEMPLATE_MISSING)) return { errors };
    for (const { template } of targets) templates.forget(template);
    await account.clock.sleep(waitMs);
    return this.create(choices, laterWaitsMs);
  }

  /** Makes the templates and the fleet. The node's addresses stay booked in the subnet that it lands in. */
  private async send(placed: readonly ResolvedChoice[]): Promise<FleetShare & { targets: readonly FleetOverride[] }> {
    const { fleets, subnets, reservations } = this.services;
    const ids = new Set(placed.map(({ subnet }) => subnet.id));
    const bookings = new Map([...ids].map((id) => [id, subnets.book(id, this.addresses)]));
    try {
      const targets = await this.withTemplates(placed).catch((error) => {
        if (error instanceof AwsError && error.refused && !isTransient(error)) return error;
        throw error;
      });
      if (targets instanceof AwsError) return { errors: [targets], targets: [] };
      const share = await fleets.launch(
        this.entryOf(targets, await this.isRepriced(placed.map(({ choice }) => choice))),
      );
      const transient = share.errors.find(isTransient);
      if (transient && !share.instance) throw new Error(transient.message);
      bookings.delete(share.instance?.subnetId ?? "");
      const reservation = targets[0]?.reservation?.id;
      if (reservation && share.instance) reservations.take(reservation);
      if (reservation && share.errors.some(({ code }) => code === "ReservationCapacityExceeded"))
        reservations.take(reservation, Number.POSITIVE_INFINITY);
      return { ...share, targets };
    } finally {
      for (const cancel of bookings.values()) cancel();
    }
  }

  /** Each choice that can be launched, in its zone's roomiest subnet. */
  private place(choices: readonly Purchase[]): ResolvedChoice[] {
    const { nodeClass } = this.node;
    return choices.flatMap((choice) => {
      const variant = variantOf(nodeClass, this.market, choice);
      const subnet = this.services.subnets.roomiest(nodeClass.status?.subnets ?? [], choice.zone);
      return variant && subnet ? { ...variant, subnet, choice } : [];
    });
  }

  private withTemplates(placed: readonly ResolvedChoice[]): Promise<FleetOverride[]> {
    const { node, services } = this;
    return Promise.all(
      placed.map(async (each) => ({
        ...each,
        template: await services.templates.ensure(templateData(node, each), node.tags),
      })),
    );
  }

  /** Whether a NodeOverlay has changed a spot price, which EC2 can't know of. */
  private async isRepriced(choices: readonly Purchase[]): Promise<boolean> {
    if (choices.length === 1 || choices[0]?.capacityType !== "spot") return false;
    const prices = await this.services.prices.get(this.node.nodeClass.family);
    return choices.some(({ instanceType, zone, pricePerHour }) => prices.spot(instanceType, zone) !== pricePerHour);
  }

  private entryOf(targets: readonly FleetOverride[], ranked = false): FleetRequest {
    return { order: { node: this.node, targets, ranked }, request: this.request, annotations: this.annotations };
  }
}

/** Undefined if the NodeClass can no longer launch it. */
export function variantOf(
  { status, family }: ResolvedNodeClass,
  market: Ec2Market,
  { instanceType, capacityType, stockId }: Pick<Purchase, "instanceType" | "capacityType" | "stockId">,
): LaunchVariant | undefined {
  const shape = market.shapes.find(({ name }) => name === instanceType);
  const image = shape && imageFor(status?.amis ?? [], typeLabels(shape, market.region, family.windowsBuild));
  const reservation = status?.capacityReservations?.find(({ id }) => id === stockId);
  return shape && image && (capacityType !== "reserved" || reservation)
    ? { shape, image, capacityType, reservation }
    : undefined;
}

/** Under IPv6 or custom networking, pods take no IPv4 address from the node's subnet. */
function addressesNeeded({ cluster, requests, nodeClass }: NodeSpec, reservedInterfaces: number): number {
  if (cluster.ipv6 || reservedInterfaces > 0) return 1;
  return 1 + Math.max(amountOf(requests, "pods"), (nodeClass.spec.ipPrefixCount ?? 0) * ADDRESSES_PER_PREFIX);
}
