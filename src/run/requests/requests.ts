/** Answers Cluster Autoscaler's ProvisioningRequests, from NodePools and groups alike. */
import { isDeepStrictEqual } from "node:util";
import { requestGroup, requestOf } from "../../api/gang.js";
import { PROVISIONING_REQUEST_KIND } from "../../api/schema/kinds.js";
import type { ProvisioningRequest } from "../../api/schema/provisioning-request.js";
import { WatchCache } from "../../kube/cache.js";
import { findCondition, isTrue } from "../../kube/conditions.js";
import { HOUR, MINUTE, SECOND } from "../../model/duration.js";
import { InputError } from "../../model/errors.js";
import type { Pod } from "../../model/pod.js";
import type { Decider } from "../decider/decider.js";
import { isKnown } from "../disruption/step-check.js";
import { type LoopDeps, workOn } from "../loop.js";
import { podsToPlace } from "../provision/demand.js";
import { type ConditionEdit, setConditions } from "../set-conditions.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { podsOf, unconsumed } from "./pods.js";

interface RequestsDeps extends LoopDeps, Uses<"kube" | "settings"> {
  readonly decider: Decider;
  readonly cluster: Cluster;
}

const CHECK = "check-capacity.autoscaling.x-k8s.io";
const ATOMIC = "best-effort-atomic-scale-up.autoscaling.x-k8s.io";
/** Not yet `Provisioned`, but its nodes are being bought. */
const PROVISIONING = "CapacityIsBeingProvisioned";
const BOOKING_MS = 10 * MINUTE;
const EXPIRY_MS = 7 * 24 * HOUR;
const POLL_MS = 5 * SECOND;
const RETRY_MS = MINUTE;

interface Booking {
  readonly pods: readonly Pod[];
  /** Provisioning buys room for them. Otherwise only what is there is kept. */
  readonly buys: boolean;
}

interface RequestOutcome {
  readonly condition?: ConditionEdit;
  readonly booking?: Booking;
  readonly againMs?: number;
}

export async function provisioningRequests(deps: RequestsDeps): Promise<unknown> {
  return deps.settings.provisioningRequests ? new Requests(deps).run() : undefined;
}

class Requests {
  private readonly cache: WatchCache<ProvisioningRequest>;
  private readonly bookings = new Map<string, Booking>();

  constructor(private readonly deps: RequestsDeps) {
    const { kube: api, clock, log } = deps;
    this.cache = new WatchCache({ api, clock, log }, PROVISIONING_REQUEST_KIND, { optional: true });
  }

  /** One at a time, so that two are never promised the same room. */
  run(): Promise<unknown> {
    const { cluster, signal } = this.deps;
    const queue = workOn(this.deps, "provisioningrequest", (key) => this.reconcile(key), { concurrency: 1 });
    cluster.extraPods.add(() => this.booked(({ buys }) => buys));
    cluster.bookedPods.add(() => this.booked(() => true));
    cluster.deferrals.add((pod) => requestOf(pod) !== undefined);
    this.cache.subscribe((key) => queue.add(key));
    return Promise.all([this.cache.run(signal), queue.run(signal)]);
  }

  private booked(counts: (booking: Booking, key: string) => boolean): Pod[] {
    const bookings = [...this.bookings].filter(([key, booking]) => counts(booking, key));
    return bookings.flatMap(([key, { pods }]) => unconsumed(this.deps.cluster, key, pods));
  }

  private async reconcile(key: string): Promise<number | undefined> {
    const request = this.cache.get(key);
    const isOurs = request && isOpen(request);
    if (isOurs && !isKnown(this.deps.cluster)) return POLL_MS;
    const { condition, booking, againMs }: RequestOutcome = isOurs ? await this.answer(key, request) : {};
    if (isOurs && condition) {
      const accepted = { type: "Accepted", status: "True", message: "Dovetail has taken the request" } as const;
      await setConditions(this.deps, PROVISIONING_REQUEST_KIND, request, [accepted, condition]);
    }
    if (!isDeepStrictEqual(booking, this.bookings.get(key))) this.deps.cluster.wantPlan();
    if (booking) this.bookings.set(key, booking);
    else this.bookings.delete(key);
    return againMs;
  }

  private async answer(key: string, request: ProvisioningRequest): Promise<RequestOutcome> {
    const { cluster, clock } = this.deps;
    const provisioned = findCondition(request.status?.conditions, "Provisioned");
    const isBooked = provisioned?.status === "True";
    if (isBooked && clock.now() >= Date.parse(provisioned.lastTransitionTime ?? "") + BOOKING_MS) {
      return over("BookingExpired", "CapacityReservationTimeExpired", "The room is no longer kept");
    }
    if (!isBooked && clock.now() >= Date.parse(request.metadata.creationTimestamp ?? "") + EXPIRY_MS) {
      return over("Failed", "Expired", "No room was found in 7 days");
    }
    const pods = this.bookings.get(key)?.pods ?? (await podsOf(this.deps, request).catch(asInputError));
    if (pods instanceof InputError)
      return over(isBooked ? "BookingExpired" : "Failed", "FailedToCreatePods", pods.message);
    if (typeof pods === "string")
      return { condition: isBooked ? undefined : unmet("FailedToCreatePods", pods), againMs: RETRY_MS };
    const booking = { pods, buys: request.spec.provisioningClassName === ATOMIC };
    if (!isBooked) return this.lookForRoom(key, request, booking);
    if (unconsumed(cluster, key, pods).length > 0) return { booking, againMs: POLL_MS };
    return over("BookingExpired", "CapacityBookingConsumed", "All its pods have nodes");
  }

  /** Looks for room for a request's pods, after the pods that are pending already and those of other bookings. */
  private async lookForRoom(key: string, { spec }: ProvisioningRequest, booking: Booking): Promise<RequestOutcome> {
    const { cluster, decider, settings } = this.deps;
    const waiting = cluster.waitingGangs.get(requestGroup(key));
    if (waiting) return { condition: unmet("CapacityIsNotFound", waiting), againMs: POLL_MS };
    const last = unconsumed(cluster, key, booking.pods);
    const own = new Set(last.map(({ id }) => id));
    const others = [...podsToPlace(this.deps), ...this.booked(({ buys }) => !buys)].filter(({ id }) => !own.has(id));

    const snapshot = cluster.snapshot();
    const pools = booking.buys ? snapshot.pools : [];
    const demand = { snapshot: { ...snapshot, pools }, pods: [...others, ...last], settings: settings.plan };
    const plan = await decider.decide("provision", demand, settings.solveDeadlineMs);
    const refused = plan.unschedulable.find(({ pod }) => own.has(pod));
    if (refused) {
      if (booking.buys) for (const provider of cluster.providers) provider.endProbes?.();
      const message = booking.buys
        ? `There is no room for all its pods: ${refused.reason}`
        : "The nodes have no room for all its pods";
      if (!booking.buys && spec.parameters?.noRetry === "true") return over("Failed", "CapacityIsNotFound", message);
      return { condition: unmet("CapacityIsNotFound", message), againMs: RETRY_MS };
    }
    const starting = new Set(snapshot.nodes.filter(({ phase }) => phase === "starting").map(({ name }) => name));
    const awaited = [...plan.nodes, ...plan.existingNodes.filter(({ name }) => starting.has(name))];
    if (booking.buys && awaited.some(({ pods }) => pods.some((id) => own.has(id)))) {
      return { condition: unmet(PROVISIONING, "Its nodes are on their way"), booking, againMs: POLL_MS };
    }
    const reason = booking.buys ? "CapacityIsProvisioned" : "CapacityIsFound";
    return {
      condition: { type: "Provisioned", status: "True", reason, message: "There is room for all its pods" },
      booking,
      againMs: POLL_MS,
    };
  }
}

/** A request that names a processor instance is another autoscaler's. */
function isOpen({ metadata, spec, status }: ProvisioningRequest): boolean {
  const isOver = ["Failed", "BookingExpired", "CapacityRevoked"].some((type) => isTrue(status?.conditions, type));
  return (
    [CHECK, ATOMIC].includes(spec.provisioningClassName) &&
    !spec.parameters?.processorInstance &&
    !isOver &&
    !metadata.deletionTimestamp
  );
}

function over(type: string, reason: string, message: string): RequestOutcome {
  return { condition: { type, status: "True", reason, message } };
}

function unmet(reason: string, message: string): ConditionEdit {
  return { type: "Provisioned", status: "False", reason, message };
}

function asInputError(error: unknown): InputError {
  if (error instanceof InputError) return error;
  throw error;
}
