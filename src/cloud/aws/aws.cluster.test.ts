import { expect, test } from "vitest";
import { describeCluster, eventually } from "../../../test/cluster.js";
import { CLUSTER, ec2NodeClass, QUEUE } from "../../../test/fakes/aws/account.js";
import { liveAws } from "../../../test/fakes/aws/live.js";
import { awsPool } from "../../../test/fakes/aws/world.js";
import { installCrds, startController, untilPodsRun } from "../../../test/live.js";
import { deployment } from "../../../test/objects.js";
import { ARCH, CAPACITY_TYPE, INSTANCE_TYPE, OS } from "../../model/labels.js";

describeCluster("dovetail run --cloud aws", {}, (plane) => {
  test("Linux, Arm, GPU and Windows pods get their own images and user data, and leave a spot node that is interrupted", async () => {
    const { aws, env } = await liveAws(plane());
    aws.instances.hiddenMs = 2000;
    aws.pageSize = 7;
    await installCrds(plane(), "aws");
    const on = (nodeSelector) => ({ nodeSelector: { [OS]: "linux", [ARCH]: "amd64", ...nodeSelector } });
    await plane().apply([
      ec2NodeClass(),
      ec2NodeClass("windows", { amiSelectorTerms: [{ alias: "windows2022@latest" }] }),
      awsPool("linux", { [CAPACITY_TYPE]: ["spot", "on-demand"] }),
      awsPool("windows", { [CAPACITY_TYPE]: ["on-demand"] }, "windows"),
      deployment("linux", 1, { cpu: "1" }, on({ [INSTANCE_TYPE]: "m5.large", [CAPACITY_TYPE]: "spot" })),
      deployment("arm", 1, { cpu: "1" }, on({ [ARCH]: "arm64" })),
      deployment("gpu", 1, { "nvidia.com/gpu": 1 }, on({})),
      deployment("windows", 1, { "vpc.amazonaws.com/PrivateIPv4Address": 1 }, on({ [OS]: "windows" })),
    ]);
    await startController(plane(), ["--cloud", "aws", "--cluster-name", CLUSTER, "--interruption-queue", QUEUE], env);
    async function hosts() {
      const pods = await untilPodsRun(plane(), 4, 120_000);
      const hostOf = ({ spec }) => aws.instances.all.find(({ PrivateDnsName }) => PrivateDnsName === spec.nodeName);
      return Object.fromEntries(pods.map((pod) => [pod.metadata.labels.app, hostOf(pod)]));
    }

    const before = await hosts();
    const boots = Object.entries(before).map(([app, { ImageId, userData }]) => [
      app,
      aws.images.get(ImageId).Name,
      /application\/node\.eks\.aws|Start-EKSBootstrap/.exec(userData)?.[0],
    ]);
    expect(boots.sort()).toEqual([
      ["arm", "al2023-arm64-standard", "application/node.eks.aws"],
      ["gpu", "al2023-x86_64-nvidia", "application/node.eks.aws"],
      ["linux", "al2023-x86_64-standard", "application/node.eks.aws"],
      ["windows", "windows2022", "Start-EKSBootstrap"],
    ]);
    expect(before.windows.data.BlockDeviceMappings).toMatchObject([
      { DeviceName: "/dev/sda1", Ebs: { VolumeSize: 50 } },
    ]);

    aws.queue.warnOfSpotInterruption(before.linux.InstanceId);
    await eventually(async () => before.linux.endedAt !== undefined, { timeoutMs: 120_000 });
    const after = await hosts();
    expect(after).toEqual({ ...before, linux: aws.instances.all[4] });
    expect(after.linux.SubnetId).not.toBe(before.linux.SubnetId);
    expect([aws.instances.all.length, aws.queue.messages]).toEqual([5, []]);
  });
});
