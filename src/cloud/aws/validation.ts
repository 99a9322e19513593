import { CreateFleetCommand, RunInstancesCommand } from "@aws-sdk/client-ec2";
import { MINUTE } from "../../model/duration.js";
import { InputError, messageOf } from "../../model/errors.js";
import { NODE_POOL } from "../../model/labels.js";
import { UNREGISTERED_TAINT } from "../../model/taint.js";
import { CachedByKey } from "../cached.js";
import { digest } from "../digest.js";
import { Unresolved } from "../findings.js";
import { type Blueprint, launchProblem } from "./blueprint.js";
import type { Catalogs } from "./catalogs.js";
import { AwsError, codeOf, isDenied } from "./errors.js";
import { nodeSpecOf, variantOf } from "./launch/launcher.js";
import { fleetInput, type Target } from "./launch/order.js";
import { type NodeSpec, templateData, typeName } from "./launch/template-data.js";
import { instanceLabel } from "./names.js";
import type { Parts } from "./parts.js";

/** Policies demand a pool's tag on every launch, and no pool is at hand. */
const POOL = "dry-run";

/** Finds what would fail every launch of a NodeClass, before any pod waits for one. */
export class Validation {
  /** Only a pass is kept, so that a mended policy is noticed at the next try. */
  private readonly passes: CachedByKey<void>;

  constructor(
    private readonly parts: Parts,
    private readonly catalogs: Catalogs,
  ) {
    this.passes = new CachedByKey(parts.account.cache("a dry run", 30 * MINUTE));
  }

  /** The blueprint has the status that was just resolved. */
  async check(blueprint: Blueprint): Promise<void> {
    const { account } = this.parts;
    const problem = launchProblem(blueprint, account.settings.cel);
    if (problem) throw new InputError(problem);
    const { amis, subnets, securityGroups, instanceProfile } = blueprint.status ?? {};
    if (!amis?.length || !subnets?.length || !securityGroups?.length || !instanceProfile) {
      throw new Unresolved(
        "DependenciesNotReady",
        "waiting for images, subnets, security groups and an instance profile",
      );
    }
    const { types } = await this.catalogs.get(blueprint);
    const type = types.find(({ labels }) => labels[instanceLabel("hypervisor")] === "nitro") ?? types[0];
    const variant =
      type &&
      variantOf(blueprint, await this.parts.market.getWithoutWaiting(), {
        instanceType: type.name,
        capacityType: "on-demand",
      });
    const subnet = subnets.find(({ zone }) => zone === type?.offerings[0]?.zone);
    if (!variant || !subnet)
      throw new Unresolved("NoInstanceTypes", "no instance type suits its images, subnets and network settings");
    const request = { pool: POOL, labels: { [NODE_POOL]: POOL }, taints: [UNREGISTERED_TAINT], requests: {} };
    const node = await nodeSpecOf(this.parts, blueprint, request);
    const data = templateData(node, variant);
    if (!account.settings.dryRun) return;
    await this.passes.get(digest(data, subnet.id), async () => {
      const template = await this.parts.templates.ensure(data, node.tags).catch((error) => {
        const isInvalid = error instanceof AwsError && error.refused && !error.throttled && !isDenied(error);
        throw isInvalid ? new Unresolved("InvalidLaunchTemplate", error.message) : error;
      });
      await this.dryRun(node, { ...variant, subnet, template });
    });
  }

  /** A fleet's dry run doesn't test the right to run its instances, so that has one of its own. */
  private async dryRun(node: NodeSpec, target: Target): Promise<void> {
    const { api, log } = this.parts.account;
    const fleet = fleetInput({ node, targets: [target], ranked: false }, 1);
    const run = new RunInstancesCommand({
      DryRun: true,
      MinCount: 1,
      MaxCount: 1,
      InstanceType: typeName(target.shape),
      LaunchTemplate: { LaunchTemplateName: target.template },
      NetworkInterfaces: [
        {
          DeviceIndex: 0,
          SubnetId: target.subnet.id,
          Groups: node.blueprint.status?.securityGroups?.map(({ id }) => id),
        },
      ],
      TagSpecifications: fleet.TagSpecifications?.filter(({ ResourceType }) => ResourceType !== "fleet"),
    });
    // Any other failure, such as a profile that is too new to be seen, says nothing about permissions.
    const denials = (error: unknown): void => {
      if (isDenied(error)) throw error;
      if (codeOf(error) !== "DryRunOperation") log.debug({ error: messageOf(error) }, "a dry run gave no verdict");
    };
    await api.ec2.send(new CreateFleetCommand({ ...fleet, DryRun: true })).catch(denials);
    await api.ec2.send(run).catch(denials);
  }
}
