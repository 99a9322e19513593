/** Launches a claim's instance with an auto provisioning group of the type `instant`. */

import * as z from "zod";
import { SECOND } from "../../../model/duration.js";
import { CAPACITY_TYPE, type Labels } from "../../../model/labels.js";
import type { Purchase } from "../../../model/plan.js";
import type { Instance, LaunchAttempt, LaunchRequest } from "../../cloud.js";
import {
  type CloudLauncher,
  detailOf,
  type LaunchErrorTable,
  type LaunchReply,
  thatOffering,
  zoneOfPool,
} from "../../launch.js";
import { AlibabaError, withoutSecrets } from "../errors.js";
import { VISIBLE_WITHIN_MS } from "../instances.js";
import { ZONE_ID } from "../names.js";
import { imageFor, type ResolvedNodeClass } from "../node-class.js";
import type { AlibabaServices } from "../services.js";
import type { AlibabaSizing } from "../settings.js";
import { boots, type EcsMarket } from "../types/catalog.js";
import type { EcsInstanceType } from "../types/shape.js";
import { podsOf } from "../types/size.js";
import { alike, type GroupResult, type GroupTarget, type GroupTargets, groupOf, instanceTags } from "./group.js";
import { ackUserData } from "./user-data.js";

const VSWITCH_FULL = ["InvalidVSwitchId.IpNotEnough", "QuotaExceeded.PrivateIpAddress"];
/** The client token has been used with other parameters. */
const TOKEN_TAKEN = /^Idempoten\w*Mismatch$/;
/** These say nothing about the offering. */
const BAD_CREDENTIALS = /^(InvalidAccessKey|InvalidSecurityToken|SignatureDoesNotMatch|InvalidTimeStamp)/;
const LOOK_AGAIN_MS = 5 * SECOND;

/** The errors of `CreateAutoProvisioningGroup` that mean a lack of stock or quota. */
const ERROR_TABLE: LaunchErrorTable = {
  NoInstanceStock: thatOffering,
  "OperationDenied.NoStock": thatOffering,
  "OperationDenied.ZoneNotAllowed": thatOffering,
  "InvalidResourceType.NotSupported": thatOffering,
  "InvalidInstanceType.ZoneNotSupported": thatOffering,
  ResourceNotAvailable: thatOffering,
  "Zone.NotOnSale": thatOffering,
  "Zone.NotOpen": thatOffering,
  "QuotaExceed.*": thatOffering,
  // These follow from the NodeClass's disks, image or network.
  "OperationDenied.CloudSSDNotSupported": zoneOfPool,
  "OperationDenied.ZoneSystemCategoryNotMatch": zoneOfPool,
  "InvalidVpcZone.NotSupported": zoneOfPool,
  "InvalidZoneId.NotSupportShareEncryptedImage": zoneOfPool,
  ...Object.fromEntries(VSWITCH_FULL.map((code) => [code, zoneOfPool])),
};

export async function groupLauncher(
  services: AlibabaServices,
  nodeClass: ResolvedNodeClass,
  request: LaunchRequest,
  annotations: Labels,
): Promise<CloudLauncher> {
  const { status, metadata } = nodeClass;
  if (!status?.vSwitches?.length || !status.securityGroups?.length || !status.images?.length)
    throw new Error(`ECSNodeClass ${metadata.name} is not ready`);
  const [market, sizing] = await Promise.all([services.market.getWithoutWaiting(), services.account.sizing()]);
  return new GroupLauncher(services, nodeClass, request, market, sizing, annotations);
}

class GroupLauncher implements CloudLauncher {
  readonly errorTable = ERROR_TABLE;
  /** With the claim's uid it makes the client token. It rises only once ECS has said that the token made nothing. */
  private round: number;

  constructor(
    private readonly services: AlibabaServices,
    private readonly nodeClass: ResolvedNodeClass,
    private readonly request: LaunchRequest,
    private readonly market: EcsMarket,
    private readonly sizing: AlibabaSizing,
    private readonly annotations: Labels,
  ) {
    this.round = request.attempt ? progressOf(request.attempt).round : 0;
  }

  async recover(): Promise<LaunchReply> {
    const { attempt, choices } = this.request;
    // With nothing to ask for, ECS can't be asked whether the last token was used.
    const waitMs = this.launchable(choices).length > 0 ? 0 : VISIBLE_WITHIN_MS;
    return { instance: attempt && (await this.adopt(waitMs)), errors: [] };
  }

  launchable(choices: readonly Purchase[]): Purchase[] {
    return choices.filter((choice) => this.targetOf(choice));
  }

  isSpecial(instanceType: string): boolean {
    return instanceType.startsWith("ecs.ebm") || this.shapeOf(instanceType)?.gpu !== undefined;
  }

  batch(choices: readonly Purchase[]): Purchase[] {
    return this.targetsOf(choices)?.map(({ choice }) => choice) ?? [];
  }

  /** It asks again while the trouble is a used token, or one vSwitch of several. */
  async create(choices: readonly Purchase[]): Promise<LaunchReply> {
    const { vSwitches } = this.services;
    const targets = this.targetsOf(choices);
    if (!targets) return { errors: [] };
    const cancel = vSwitches.book(targets[0].vSwitchId, 1);
    const { results, isInDoubt } = await this.createGroup(targets).finally(cancel);
    const adopted = isInDoubt && (await this.adopt(VISIBLE_WITHIN_MS));
    if (adopted) return { instance: adopted, errors: [] };

    const meant = (result: GroupResult): GroupTarget[] => targets.filter((each) => isAbout(result, each));
    const made = results.find(({ InstanceIds }) => InstanceIds?.InstanceId?.length);
    const refused = results.filter((result) => result !== made);
    const full = refused.filter(({ ErrorCode = "" }) => VSWITCH_FULL.includes(ErrorCode)).flatMap(meant);
    for (const { vSwitchId } of full) vSwitches.setAside(vSwitchId);
    const errors = refused.map((result) => {
      const { ErrorCode: code = "Unknown", ErrorMsg } = result;
      const offerings = meant(result).filter(({ choice }) => !VSWITCH_FULL.includes(code) || !this.targetOf(choice));
      return { code, message: `${code}: ${ErrorMsg || "ECS gave no reason"}`, offerings };
    });
    if (made) return { instance: this.instanceOf(made, targets), errors };
    this.round++;
    if (errors.some(({ code }) => TOKEN_TAKEN.test(code))) return this.create(choices);
    const again = await this.create(full.map(({ choice }) => choice));
    return { ...again, errors: [...errors, ...again.errors] };
  }

  /** Looks for the instance of an earlier call, for up to `waitMs`. */
  private async adopt(waitMs: number): Promise<Instance | undefined> {
    const { account, instances } = this.services;
    const { attempt, claim } = this.request;
    const annotations = attempt ? progressOf(attempt).annotations : this.annotations;
    for (const until = account.clock.now() + waitMs; ; await account.clock.sleep(LOOK_AGAIN_MS)) {
      const found = await instances.launchedBy(claim.uid);
      if (found || account.clock.now() >= until) return found && { ...found, annotations };
    }
  }

  /**
   * A refusal of the whole call is given as a result, and any other failure rejects. The refusal `isInDoubt` if an
   * earlier call with the same token may have made an instance.
   */
  private async createGroup(targets: GroupTargets): Promise<{ results: readonly GroupResult[]; isInDoubt: boolean }> {
    const { nodeClass, request } = this;
    const { api, settings } = this.services.account;
    const { text, token } = await this.userData(targets[0]);
    const userData = Buffer.from(text).toString("base64");
    const secrets = [userData, token, nodeClass.spec.password ?? ""];
    const group = groupOf(nodeClass, targets, instanceTags(nodeClass, request, settings.clusterId), userData);
    const query = { ...group, ClientToken: `${request.claim.uid}-${this.round}` };
    await this.record();
    try {
      type Reply = { LaunchResults?: { LaunchResult?: GroupResult[] } };
      const results = (await api.ecs<Reply>("CreateAutoProvisioningGroup", query, secrets)).LaunchResults?.LaunchResult;
      if (!results?.length) throw new Error("CreateAutoProvisioningGroup: the reply has no launch result");
      return {
        results: results.map((result) => ({ ...result, ErrorMsg: withoutSecrets(result.ErrorMsg ?? "", secrets) })),
        isInDoubt: results.some(({ ErrorCode = "" }) => TOKEN_TAKEN.test(ErrorCode)),
      };
    } catch (error) {
      if (!(error instanceof AlibabaError) || error.isPassing || BAD_CREDENTIALS.test(error.code)) throw error;
      const isRepeat = error.followsLostReply || (request.attempt && progressOf(request.attempt).round) === this.round;
      return {
        results: [{ ErrorCode: error.code, ErrorMsg: error.message.split(`${error.code}: `)[1] }],
        isInDoubt: TOKEN_TAKEN.test(error.code) || (isRepeat && !error.code.endsWith("NoStock")),
      };
    }
  }

  private async userData({ capacityType, maxPods }: GroupTarget): Promise<{ text: string; token: string }> {
    const { spec } = this.nodeClass;
    const { isManaged, clusterId } = this.services.account.settings;
    if (!isManaged) return { text: spec.userData ?? "", token: "" };
    const { text: command, token } = await this.services.attachCommands.get(spec.formatDataDisk);
    const labels = { ...this.request.labels, [CAPACITY_TYPE]: capacityType };
    return { text: ackUserData(spec, { command, clusterId, labels, taints: this.request.taints, maxPods }), token };
  }

  private record(): Promise<void> {
    const { request, round, annotations } = this;
    return request.record({ token: request.claim.uid, detail: JSON.stringify({ round, annotations }) });
  }

  private instanceOf(result: GroupResult, targets: GroupTargets): Instance {
    const { account, instances, vSwitches } = this.services;
    const { pool, claim } = this.request;
    const target = targets.find((each) => isAbout(result, each)) ?? targets[0];
    const zone = result.ZoneId || target.zone;
    const instance: Instance = {
      providerId: `${account.settings.region}.${result.InstanceIds?.InstanceId?.[0]}`,
      pool,
      claim: claim.name,
      token: claim.uid,
      clusterUid: this.request.clusterUid,
      instanceType: result.InstanceType || target.instanceType,
      zone,
      capacityType: target.capacityType,
      state: "running",
      launchedAt: account.clock.now(),
      imageId: target.imageId,
      labels: { [ZONE_ID]: zone },
    };
    vSwitches.book(target.vSwitchId, 1);
    instances.expect(instance);
    return instance;
  }

  private targetsOf(choices: readonly Purchase[]): GroupTargets | undefined {
    return alike(choices.flatMap((choice) => this.targetOf(choice) ?? []));
  }

  /** Undefined if the zone doesn't sell it, or the NodeClass has no vSwitch, image or system disk for it. */
  private targetOf(choice: Purchase): GroupTarget | undefined {
    const { nodeClass } = this;
    const { instanceType, zone, capacityType } = choice;
    const shape = this.shapeOf(instanceType);
    const ecsOffering = this.market.ecsOfferings
      .get(instanceType)
      ?.find((each) => each.zone === zone && each.capacityType === capacityType);
    const vSwitchId = this.services.vSwitches.best(nodeClass, zone);
    const imageId = shape && imageFor(nodeClass, shape.arch);
    if (!shape || !ecsOffering?.inStock || !vSwitchId || !imageId || !boots(shape, ecsOffering, nodeClass))
      return undefined;
    const { maxPods, podsPerCore } = nodeClass.spec.kubeletConfiguration ?? {};
    const isLimited = maxPods !== undefined || Boolean(podsPerCore);
    return {
      ...choice,
      choice,
      vSwitchId,
      imageId,
      maxPods: isLimited ? podsOf(shape, nodeClass, this.sizing) : undefined,
    };
  }

  private shapeOf(instanceType: string): EcsInstanceType | undefined {
    return this.market.shapes.find(({ name }) => name === instanceType);
  }
}

/** A result that names no type or zone is about them all. */
function isAbout({ InstanceType, ZoneId }: GroupResult, { instanceType, zone }: GroupTarget): boolean {
  return (InstanceType || instanceType) === instanceType && (ZoneId || zone) === zone;
}

const detailSchema = z.object({
  round: z.int().nonnegative(),
  /** For the claim: those of the NodeClass as it was then. */
  annotations: z.record(z.string(), z.string()),
});

/** What a claim remembers of its last call. The claim's uid and the round make that call's client token. */
type AttemptDetail = z.output<typeof detailSchema>;

function progressOf(attempt: LaunchAttempt): AttemptDetail {
  return detailOf(attempt, detailSchema);
}
