import {
  AutoScalingClient,
  DescribeAutoScalingGroupsCommand,
  DescribeScalingActivitiesCommand,
  SetDesiredCapacityCommand,
  SetInstanceProtectionCommand,
  TerminateInstanceInAutoScalingGroupCommand,
} from "@aws-sdk/client-auto-scaling";
import { warningOnce } from "../../host/log.js";
import { HOUR, MINUTE } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { AwsApi, type AwsClientOverrides } from "../aws/api.js";
import { codeOf, isDenied } from "../aws/errors.js";
import { instanceIdOf } from "../aws/instance.js";
import { readSizing } from "../aws/settings.js";
import { builtInShapes } from "../aws/types/built-in.js";
import { describeShapes } from "../aws/types/live-market.js";
import { LivePrices } from "../aws/types/live-prices.js";
import { Cached } from "../cached.js";
import { allPages, chunks } from "../calls.js";
import type { Discovery, Group, GroupCloud, LaunchFailure } from "../groups.js";
import type { CloudConnection } from "../provider.js";
import { AccountReferences } from "./account-references.js";
import { discover } from "./discover.js";
import { toGroup } from "./group.js";
import { autoScalingGroup, readReply } from "./replies.js";
import { shapesByName, type TypeSource, typesIn } from "./types.js";

const PROTECTED_PER_CALL = 50;

interface GroupOptions {
  readonly discovery: Discovery;
  /** Use the built-in instance types, and never ask EC2 for its own. */
  readonly staticTypes?: boolean;
}

export async function connectGroups(
  connection: CloudConnection,
  options: GroupOptions,
  overrides?: AwsClientOverrides,
): Promise<GroupCloud> {
  // Cluster Autoscaler's policy allows no call for prices, and each of those is tried again every few minutes.
  return new AutoScalingGroups(
    await AwsApi.connect({ ...connection, log: warningOnce(connection.log) }, overrides),
    options,
  );
}

/** Lifts the scale-in protection of instances, in whichever groups they are. It rejects if that is denied. */
export async function unprotect(
  connection: CloudConnection,
  providerIds: readonly string[],
  overrides?: AwsClientOverrides,
): Promise<void> {
  const AWS_REGION = /[a-z]+(-[a-z]+)+-\d+/.exec(providerIds[0] ?? "")?.[0];
  const api = await AwsApi.connect({ ...connection, settings: { AWS_REGION } }, overrides);
  const cloud = new AutoScalingGroups(api, { discovery: { named: [], tagged: [] } });
  const client = api.client(AutoScalingClient);
  const groups = await allPages(async (NextToken) => {
    const page = await client.send(new DescribeAutoScalingGroupsCommand({ MaxRecords: 100, NextToken }));
    return [page.AutoScalingGroups, page.NextToken];
  });
  for (const { AutoScalingGroupName = "", Instances = [] } of groups) {
    const ids = providerIds.filter((id) => Instances.some(({ InstanceId }) => InstanceId === instanceIdOf(id)));
    if (!(await cloud.protect(AutoScalingGroupName, ids, false)))
      throw new Error("autoscaling:SetInstanceProtection is denied");
  }
}

class AutoScalingGroups implements GroupCloud {
  private readonly client: AutoScalingClient;
  private readonly references: AccountReferences;
  private readonly types: TypeSource;

  constructor(
    api: AwsApi,
    private readonly options: GroupOptions,
  ) {
    const { clock, log, settings } = api.connection;
    this.client = api.client(AutoScalingClient);
    this.references = new AccountReferences(api, this.client);
    const builtIn = shapesByName(builtInShapes());
    const shapes = new Cached(
      { clock, log, name: "instance types", maxAgeMs: 12 * HOUR, retryMs: 10 * MINUTE },
      async () => (options.staticTypes ? builtIn : shapesByName([...builtIn.values(), ...(await describeShapes(api))])),
      builtIn,
    );
    const prices = new LivePrices(api);
    const region = { name: api.region, sizing: readSizing(settings), prices: prices.get.bind(prices) };
    this.types = async (wanted) => typesIn({ ...region, shapes: await shapes.getWithoutWaiting() })(wanted);
  }

  async list(): Promise<Group[]> {
    const { discovery } = this.options;
    const found = await discover(this.client, discovery);
    const missing = discovery.named.filter(({ name }) => !found.has(name));
    const groups = await Promise.all([...found].map(([name, reply]) => this.describe(name, reply)));
    return [...groups, ...missing.map(({ name }) => broken(name, "AWS has no such Auto Scaling group"))];
  }

  async get(name: string): Promise<Group | undefined> {
    const reply = (await discover(this.client, { named: [{ name, minSize: 0, maxSize: 0 }], tagged: [] })).get(name);
    return reply === undefined ? undefined : this.describe(name, reply);
  }

  async resize(AutoScalingGroupName: string, DesiredCapacity: number): Promise<void> {
    await this.client.send(
      new SetDesiredCapacityCommand({ AutoScalingGroupName, DesiredCapacity, HonorCooldown: false }),
    );
  }

  async terminate(providerId: string): Promise<void> {
    const input = { InstanceId: instanceIdOf(providerId), ShouldDecrementDesiredCapacity: true };
    await this.client.send(new TerminateInstanceInAutoScalingGroupCommand(input));
  }

  async protect(
    AutoScalingGroupName: string,
    providerIds: readonly string[],
    ProtectedFromScaleIn: boolean,
  ): Promise<boolean> {
    const send = (InstanceIds: string[]): Promise<unknown> =>
      this.client
        .send(new SetInstanceProtectionCommand({ AutoScalingGroupName, InstanceIds, ProtectedFromScaleIn }))
        .catch((error) => {
          if (codeOf(error) !== "ValidationError" || !messageOf(error).includes("is not in InService")) throw error;
        });
    try {
      for (const ids of chunks(providerIds.map(instanceIdOf), PROTECTED_PER_CALL)) {
        // One instance that is in a lifecycle hook, or is ending, gets the whole call refused.
        if (!(await send(ids))) for (const id of ids) await send([id]);
      }
      return true;
    } catch (error) {
      if (isDenied(error)) return false;
      throw error;
    }
  }

  /** Activities in progress come first, whatever their age, and then the rest, newest first. */
  async failureSince(AutoScalingGroupName: string, since: number): Promise<LaunchFailure | undefined> {
    let NextToken: string | undefined;
    do {
      const page = await this.client.send(
        new DescribeScalingActivitiesCommand({ AutoScalingGroupName, MaxRecords: 100, NextToken }),
      );
      for (const { StatusCode = "", StartTime, StatusMessage, Description = "" } of page.Activities ?? []) {
        const isOld = Number(StartTime ?? 0) < since;
        if (isOld && ["Successful", "Failed", "Cancelled"].includes(StatusCode)) return undefined;
        if (isOld || StatusCode !== "Failed" || Description.startsWith("Terminating")) continue;
        return { code: "placeholder-cannot-be-fulfilled", message: StatusMessage ?? Description };
      }
      NextToken = page.NextToken;
    } while (NextToken);
    return undefined;
  }

  private async describe(name: string, raw: unknown): Promise<Group> {
    try {
      const group = await toGroup(readReply(autoScalingGroup, raw), this.references, this.types);
      return { ...group, ...this.options.discovery.named.findLast((named) => named.name === name) };
    } catch (error) {
      return broken(name, `AWS's reply can't be read: ${messageOf(error)}`);
    }
  }
}

function broken(name: string, problem: string): Group {
  return {
    name,
    minSize: 0,
    maxSize: 0,
    desired: 0,
    instances: [],
    problem,
    scaleDown: {},
    evensZones: false,
    notes: [],
  };
}
