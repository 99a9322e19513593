import { describe, expect, test } from "vitest";
import { CLUSTER, ec2NodeClass, NODE_ROLE, ZONE_IDS, ZONES } from "../../../test/fakes/aws/account.js";
import { tags } from "../../../test/fakes/aws/filters.js";
import { complaintsOf, openAccount } from "../../../test/fakes/aws/fixture.js";
import { Refusal } from "../../../test/fakes/aws/wire.js";
import { HOUR, MINUTE } from "../../model/duration.js";

const withSpec = (spec) => ec2NodeClass("default", spec);
const alias = (name) => ({ amiSelectorTerms: [{ alias: name }] });
const names = ({ status }) => status.amis.map(({ name }) => name);

describe("selectors", () => {
  test("terms are ORed, over every page", async () => {
    const { aws, driver } = await openAccount();
    aws.pageSize = 2;
    const untagged = Object.assign(aws.network.addSubnet(ZONES[1]), { Tags: [] });
    Object.assign(aws.network.addSubnet(ZONES[2]), { Tags: tags({ other: "x" }) });
    const named = Object.assign(aws.network.addSecurityGroup("cluster-shared"), { Tags: [] });
    const { status } = await driver.resolve(
      withSpec({
        subnetSelectorTerms: [{ tags: { "karpenter.sh/discovery": "*" } }, { id: untagged.SubnetId }],
        securityGroupSelectorTerms: [{ name: "cluster-*" }, { id: named.GroupId }],
      }),
    );
    expect(status.subnets).toHaveLength(4);
    expect(status.subnets).toContainEqual({ id: untagged.SubnetId, zone: ZONES[1], zoneID: ZONE_IDS[ZONES[1]] });
    expect(status.securityGroups).toEqual([{ id: named.GroupId, name: "cluster-shared" }]);
  });

  test("a role gets one profile, under Karpenter's path, and another role gets another", async () => {
    const { aws, driver } = await openAccount();
    const first = await driver.resolve();
    expect(aws.iam.profiles.get(first.status.instanceProfile)).toMatchObject({
      Path: `/karpenter/us-east-1/${CLUSTER}/uid-default/`,
      Roles: [{ RoleName: NODE_ROLE }],
    });
    aws.iam.roles.add("other");
    const second = await driver.resolve({ ...first, spec: { ...first.spec, role: "team/other" } });
    expect([...aws.iam.profiles.values()].map(({ Roles }) => Roles[0].RoleName)).toEqual([NODE_ROLE, "other"]);
    await driver.cloud.release(second);
    expect([aws.iam.profiles.size, aws.templates.all.size]).toEqual([0, 0]);
  });

  test("a profile of the user's is used as it is, and never deleted", async () => {
    const { aws, driver } = await openAccount();
    aws.iam.profiles.set("theirs", { InstanceProfileName: "theirs", Path: "/", Roles: [] });
    const nodeClass = await driver.resolve(withSpec({ role: undefined, instanceProfile: "theirs" }));
    await driver.cloud.release(nodeClass);
    expect([nodeClass.status.instanceProfile, ...aws.iam.profiles.keys()]).toEqual(["theirs", "theirs"]);
  });
});

describe("images", () => {
  test.each([
    ["al2023@latest", "1.34", "al2023-x86_64-standard al2023-arm64-standard al2023-x86_64-nvidia al2023-x86_64-neuron"],
    ["al2@latest", "1.32", "al2-x86_64 al2-arm64 al2-x86_64-gpu al2-x86_64-gpu"],
    [
      "bottlerocket@latest",
      "1.34",
      "bottlerocket-x86_64 bottlerocket-arm64 bottlerocket-x86_64-nvidia bottlerocket-x86_64",
    ],
    ["al2023@v20250920", "1.34", "al2023-x86_64-v20250920 - - -"],
    ["bottlerocket@v1.47.0", "1.34", "bottlerocket-x86_64-v1.47.0 - - bottlerocket-x86_64-v1.47.0"],
    ["windows2019@latest", "1.34", "windows2019 - windows2019 windows2019"],
    ["windows2025@latest", "1.35", "windows2025 - windows2025 windows2025"],
  ])("%s gives plain, Arm, GPU and Neuron types their images", async (name, version, expected) => {
    const { aws, driver } = await openAccount({ EKS_CONTROL_PLANE: "true" });
    aws.eks.cluster.version = version;
    const nodeClass = await driver.resolve(withSpec(alias(name)));
    const { types } = await driver.cloud.catalog(nodeClass);
    const booted = ["m5.large", "m6g.large", "g4dn.xlarge", "inf2.xlarge"].map(async (instanceType) => {
      const offering = types.find((type) => type.name === instanceType)?.offerings[0];
      const result = offering && (await driver.launch(nodeClass, [{ ...offering, instanceType }]));
      return result ? aws.images.get(result.instance.imageId).Name : "-";
    });
    expect((await Promise.all(booted)).join(" ")).toBe(expected);
  });

  test("the newest that isn't deprecated wins for each architecture, over every page", async () => {
    const { aws, driver } = await openAccount();
    aws.pageSize = 2;
    const made = (day) => ({ CreationDate: `2025-06-${day}T00:00:00.000Z` });
    const gone = { DeprecationTime: "2025-12-01T00:00:00.000Z" };
    aws.images.add("own-old", made(10));
    aws.images.add("own-deprecated", { ...made(20), ...gone });
    aws.images.add("own-undated", { CreationDate: "soon" });
    aws.images.add("own-b", made(11));
    aws.images.add("own-a", made(11));
    aws.images.add("own-arm64", { ...made(12), ...gone });
    aws.images.add("own-mac", { Architecture: "x86_64_mac" });
    aws.images.add("own-pending", { State: "pending" });
    aws.images.add("own-of-a-stranger", { OwnerId: "999999999999" });
    const { status } = await driver.resolve(withSpec({ amiFamily: "AL2023", amiSelectorTerms: [{ name: "own-*" }] }));
    expect(status.amis).toMatchObject([{ name: "own-arm64", deprecated: true }, { name: "own-b" }]);
  });

  test("a parameter that is missing or names no image is passed over", async () => {
    const { aws, driver } = await openAccount();
    aws.images.parameters.set("/ours", aws.images.add("ours").ImageId).set("/words", "hello");
    const amiSelectorTerms = ["/ours", "/words", "/missing"].map((ssmParameter) => ({ ssmParameter }));
    expect(names(await driver.resolve(withSpec({ amiFamily: "Custom", amiSelectorTerms })))).toEqual(["ours"]);
  });

  test("an alias moves on after a day, or as soon as its image is deprecated", async () => {
    const { aws, clock, driver } = await openAccount();
    const imageAfter = async (ms) => {
      await clock.advance(ms);
      return (await driver.resolve(withSpec(alias("windows2022@latest")))).status.amis[0].id;
    };
    const first = await imageAfter(0);
    const second = aws.images.publish("windows2022");
    expect([await imageAfter(HOUR), await imageAfter(24 * HOUR)]).toEqual([first, second.ImageId]);
    second.DeprecationTime = new Date(clock.now()).toISOString();
    const third = aws.images.publish("windows2022");
    await imageAfter(2 * MINUTE);
    expect(await imageAfter(2 * MINUTE)).toBe(third.ImageId);
  });

  test("a throttled variant fails the lookup, and is not left out", async () => {
    const { aws, driver, connect } = await openAccount();
    const before = await driver.resolve();
    aws.intercept = ({ input }, proceed) =>
      input.Name?.includes("nvidia") ? Promise.reject(new Refusal("ThrottlingException")) : proceed();
    driver.cloud = await connect();
    const after = await driver.resolve(before);
    expect([after.status.amis, complaintsOf(after)]).toEqual([before.status.amis, []]);
  });
});

describe("a condition names the cause", () => {
  test.each([
    [
      { subnetSelectorTerms: [{ id: "subnet-0a" }] },
      /^SubnetsReady: SubnetsNotFound: spec.subnetSelectorTerms .*subnet-0a/,
    ],
    [{ securityGroupSelectorTerms: [{ name: "none" }] }, /^SecurityGroupsReady: SecurityGroupsNotFound: .*none/],
    [alias("al2023@v1"), /^AMIsReady: AMINotFound: .*amazon-eks-node-al2023-x86_64-standard-1.34-v1/],
    [alias("al2@latest"), /^AMIsReady: AMINotFound: .*Kubernetes 1.34/],
    [alias("ubuntu@latest"), /^ValidationSucceeded: InvalidSpec: .*amiSelectorTerms.*alias/],
    [{ role: "nobody" }, /^InstanceProfileReady: RoleNotFound: .*nobody/],
    [{ placementGroupSelector: { name: "none" } }, /^PlacementGroupReady: PlacementGroupNotFound/],
    [
      { userData: `#!/bin/sh\n#${"é".repeat(8100)}` },
      /^ValidationSucceeded: InvalidSpec: spec.userData comes to \d+ bytes/,
    ],
    [
      { ...alias("bottlerocket@latest"), userData: "#!/bin/sh\necho" },
      /spec.userData: Bottlerocket takes TOML; line 2/,
    ],
    [{ kubelet: { evictionHard: { "memory.available": "150%" } } }, /InvalidSpec: .*evictionHard.*150%/],
    [{ kubelet: { maxPods: "vcpus * 10" } }, /InvalidSpec: .*NodeClassCEL/],
    [{ blockDeviceMappings: [{ deviceName: "/dev/xvda" }] }, /InvalidSpec: spec.blockDeviceMappings\[0\]/],
  ])("bad spec %#", async (spec, cause) => {
    const { driver } = await openAccount();
    expect(complaintsOf(await driver.resolve(withSpec(spec)))[0]).toMatch(cause);
  });

  test.each([
    ["DescribeSubnets", "UnauthorizedOperation", "SubnetsReady"],
    ["GetParameter", "AccessDeniedException", "AMIsReady"],
    ["CreateInstanceProfile", "AccessDenied", "InstanceProfileReady"],
    ["DescribeCluster", "AccessDeniedException", "ValidationSucceeded"],
    ["DescribeInstanceTypes", "UnauthorizedOperation", "ValidationSucceeded"],
    ["CreateLaunchTemplate", "UnauthorizedOperation", "ValidationSucceeded"],
    ["CreateFleet", "UnauthorizedOperation", "ValidationSucceeded"],
    ["RunInstances", "UnauthorizedOperation", "ValidationSucceeded"],
  ])("a denied %s, until it is allowed", async (action, code, type) => {
    const { aws, driver } = await openAccount();
    aws.refuse(action, code, 403);
    const denied = await driver.resolve();
    expect(complaintsOf(denied)[0]).toContain(`${type}: AccessDenied: ${action}`);
    aws.intercept = (_call, proceed) => proceed();
    expect(complaintsOf(await driver.resolve(denied))).toEqual([]);
  });
});

test.each(["", "<html>Sign in to the proxy</html>", "{}", "<a><b"])(
  "the reply %j changes nothing that was known",
  async (body) => {
    const { aws, driver, connect } = await openAccount();
    const before = await driver.resolve();
    aws.intercept = () => body;
    driver.cloud = await connect();
    const after = await driver.resolve(before);
    const facts = ({ status: { conditions, ...rest } }) => rest;
    expect([facts(after), complaintsOf(after)]).toEqual([facts(before), []]);
    await expect(driver.cloud.list()).rejects.toThrow();
  },
);

test("a connection for reading resolves and lists, and sends no other call", async () => {
  const { aws, clock, driver } = await openAccount({}, { readOnly: true });
  aws.templates.add(
    "karpenter.k8s.aws/1",
    {},
    tags({ "eks:eks-cluster-name": CLUSTER, "karpenter.k8s.aws/ec2nodeclass": "default" }),
  );
  await driver.resolve();
  await clock.advance(5 * MINUTE);
  const nodeClass = await driver.resolve();
  expect([complaintsOf(nodeClass), await driver.cloud.list()]).toEqual([[], []]);
  await expect(driver.launch(nodeClass)).rejects.toThrow(/only being read/);
  await expect(driver.cloud.poll(async () => {}, new AbortController().signal)).rejects.toThrow(/only being read/);
  expect(aws.calls.filter(({ action }) => !/^(Describe|Get)/.test(action))).toEqual([]);
});

test.each([
  [{ CLUSTER_NAME: "" }, "CLUSTER_NAME (--cluster-name) must be set"],
  [{ CLUSTER_ENDPOINT: "example" }, "CLUSTER_ENDPOINT"],
  [{ AWS_REGION: "Ohio" }, '"Ohio" is not the name of an AWS region'],
  [{ VM_MEMORY_OVERHEAD_PERCENT: "7.5" }, "such as 0.075"],
])("the setting %j is refused", async (settings, message) => {
  await expect(openAccount(settings)).rejects.toThrow(message);
});
