/** The fake's vSwitches and instances, and the groups that make them. */
import type { Clock } from "../../../src/host/clock.js";
import { DISCOVERY, usualImages, ZONES } from "./account.js";
import { type FakeOffering, isAmong, type Market } from "./market.js";
import { hasTags, Refusal } from "./wire.js";

export class Fleet {
  readonly instances = new Map();
  vSwitches = ZONES.map((ZoneId) => ({
    VSwitchId: `vsw-${ZoneId.at(-1)}`,
    ZoneId,
    AvailableIpAddressCount: 4000,
    tags: DISCOVERY,
  }));
  /** Listed as in stock, but a launch gets `code`, or else `NoInstanceStock`. */
  readonly soldOut: (FakeOffering & { code?: string; message?: string })[] = [];
  images = usualImages();
  /** How long a new instance is missing from listings. */
  hiddenMs = 0;
  startMs = 10_000;
  deleteMs = 5000;
  onBoot = (_instance) => {};
  onEnd = (_instance) => {};
  private readonly answers = new Map<string, { asked: string; reply: object }>();
  private made = 0;

  constructor(
    private readonly clock: Clock,
    private readonly market: Market,
  ) {}

  visible(filters = []) {
    const all = [...this.instances.values()];
    return all.filter(({ visibleAt, tags }) => visibleAt <= this.clock.now() && hasTags(tags, filters));
  }

  add(tags: Record<string, string>, more = {}) {
    const instance = {
      InstanceId: `i-bp${String(++this.made).padStart(18, "0")}`,
      InstanceType: "ecs.g7.large",
      ZoneId: ZONES[0],
      Status: "Running",
      SpotStrategy: "NoSpot",
      CreationTime: `${new Date(this.clock.now()).toISOString().slice(0, 16)}Z`,
      visibleAt: 0,
      tags: { ...tags },
      ...more,
    };
    this.instances.set(instance.InstanceId, instance);
    return instance;
  }

  /** A client token gives its first answer again, and is refused with other parameters. */
  createGroup(input): object {
    const { ClientToken, LaunchTemplateConfig: configs, LaunchConfiguration: launch } = input;
    const isValid =
      input.AutoProvisioningGroupType === "instant" &&
      /^[ -~]{1,64}$/.test(ClientToken ?? "") &&
      configs.length <= 20 &&
      launch.Tag.length <= 20 &&
      Number(launch.SystemDiskSize) >= 20 &&
      atob(launch.UserData ?? "").length <= 32 * 1024 &&
      Number(input.SpotTargetCapacity) + Number(input.PayAsYouGoTargetCapacity) === Number(input.TotalTargetCapacity);
    if (!isValid) throw new Refusal(400, "InvalidParameter");
    const asked = JSON.stringify(input);
    const answer = this.answers.get(ClientToken) ?? {
      asked,
      reply: { LaunchResults: { LaunchResult: this.fill(input) } },
    };
    if (answer.asked !== asked) throw new Refusal(400, "IdempotentParameterMismatch");
    this.answers.set(ClientToken, answer);
    return answer.reply;
  }

  delete(instance, { Force }): void {
    if (instance.Status !== "Running" || Force !== "true") throw new Refusal(403, "IncorrectInstanceStatus");
    instance.Status = "Stopping";
    void this.clock.sleep(this.deleteMs).then(() => this.end(instance));
  }

  /** ECS forgets an instance at once. */
  end(instance): void {
    this.instances.delete(instance.InstanceId);
    this.onEnd(instance);
  }

  /** Tries the configurations from the cheapest, and reports each failure before the instance. */
  private fill(input): object[] {
    const spot = input.SpotTargetCapacity === "1";
    const offerings = input.LaunchTemplateConfig.map(({ InstanceType: type, VSwitchId }) => {
      const vSwitch = this.vSwitches.find((each) => each.VSwitchId === VSwitchId);
      if (!vSwitch) throw new Refusal(404, "InvalidVSwitchId.NotFound");
      const offering = { type, zone: vSwitch.ZoneId, spot, vSwitch };
      if (isAmong(this.market.unsold, offering)) throw new Refusal(400, "InvalidResourceType.NotSupported");
      return offering;
    });
    const results = [];
    for (const offering of offerings.sort((a, b) => this.market.priceOf(a) - this.market.priceOf(b))) {
      const about = {
        InstanceType: offering.type,
        ZoneId: offering.zone,
        SpotStrategy: spot ? "SpotAsPriceGo" : "NoSpot",
      };
      const { code, message = "It can't be launched." } = this.faultOf(offering, input);
      if (!code)
        return [...results, { ...about, InstanceIds: { InstanceId: [this.boot(about, offering.vSwitch, input)] } }];
      results.push({ ...about, ErrorCode: code, ErrorMsg: message });
    }
    return results;
  }

  private faultOf(
    offering,
    { LaunchConfiguration, SystemDiskConfig, DataDiskConfig },
  ): { code?: string; message?: string } {
    const image = this.images.find(({ image_id }) => image_id === LaunchConfiguration.ImageId);
    if ((image.architecture === "arm64") !== (this.market.typeOf(offering.type).CpuArchitecture === "ARM"))
      return { code: "InvalidImageId.NotSupported" };
    if (!SystemDiskConfig.some(({ DiskCategory }) => this.market.disksOf(offering.type).includes(DiskCategory)))
      return { code: "InvalidDiskCategory.NotSupported" };
    if (LaunchConfiguration.DataDisk && !DataDiskConfig) return { code: "InvalidDataDiskCategory.NotSupported" };
    if (offering.vSwitch.AvailableIpAddressCount < 1) return { code: "InvalidVSwitchId.IpNotEnough" };
    const lack = [...this.soldOut, ...this.market.withoutStock].find((each) => isAmong([each], offering));
    return lack ? { code: "NoInstanceStock", ...lack } : {};
  }

  private boot(about: object, vSwitch, { LaunchConfiguration: launch }): string {
    vSwitch.AvailableIpAddressCount--;
    const instance = this.add(Object.fromEntries(launch.Tag.map(({ Key, Value }) => [Key, Value])), {
      ...about,
      Status: "Pending",
      ImageId: launch.ImageId,
      SecurityGroupIds: { SecurityGroupId: launch.SecurityGroupIds },
      VpcAttributes: { VSwitchId: vSwitch.VSwitchId },
      visibleAt: this.clock.now() + this.hiddenMs,
      userData: Buffer.from(launch.UserData ?? "", "base64").toString(),
      diskGib: Number(launch.SystemDiskSize),
    });
    void this.clock.sleep(this.startMs).then(() => Object.assign(instance, { Status: "Running" }));
    this.onBoot(instance);
    return instance.InstanceId;
  }
}
