import * as ec2 from "@aws-sdk/client-ec2";
import { CreateClusterCommand, EKSClient } from "@aws-sdk/client-eks";
import { CreateRoleCommand, IAMClient } from "@aws-sdk/client-iam";
import { CreateQueueCommand, SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { expect, test } from "vitest";
import { ACCOUNT, CLUSTER, ec2NodeClass, NODE_ROLE, QUEUE, REGION } from "../../../test/fakes/aws/account.js";
import { claimOf, complaintsOf, connectionOf, Driver } from "../../../test/fakes/aws/fixture.js";
import { describeMoto } from "../../../test/fakes/aws/moto.js";
import { overridesFor } from "../../../test/fakes/aws/transport.js";
import { systemClock } from "../../host/clock.js";
import { connectAws } from "./connect.js";

describeMoto("AWS on moto", (endpoint) => {
  test("a NodeClass resolves, and an instance is launched, found, tagged, interrupted and ended", async () => {
    const config = { region: REGION, ...overridesFor(endpoint()) };
    const [compute, sqs] = [new ec2.EC2Client(config), new SQSClient(config)];
    const { Subnets } = await compute.send(new ec2.DescribeSubnetsCommand());
    const { Images } = await compute.send(new ec2.DescribeImagesCommand({ Owners: ["amazon"] }));
    const image = Images.find(({ Architecture, Platform }) => Architecture === "x86_64" && !Platform);
    await compute.send(new ec2.CreateSecurityGroupCommand({ GroupName: "nodes", Description: "nodes" }));
    await new IAMClient(config).send(new CreateRoleCommand({ RoleName: NODE_ROLE, AssumeRolePolicyDocument: "{}" }));
    const cluster = { name: CLUSTER, roleArn: `arn:aws:iam::${ACCOUNT}:role/eks`, resourcesVpcConfig: {} };
    await new EKSClient(config).send(new CreateClusterCommand(cluster));
    const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: QUEUE }));

    const cloud = await connectAws(connectionOf(systemClock, { ISOLATED_VPC: "true" }), overridesFor(endpoint()));
    const driver = new Driver(cloud);
    const nodeClass = await driver.resolve(
      ec2NodeClass("default", {
        amiFamily: "AL2023",
        amiSelectorTerms: [{ id: image.ImageId }],
        subnetSelectorTerms: Subnets.map(({ SubnetId: id }) => ({ id })),
        securityGroupSelectorTerms: [{ name: "nodes" }],
      }),
    );
    expect(complaintsOf(nodeClass)).toEqual([]);
    const { types } = await cloud.catalog(nodeClass);
    expect(types.find(({ name }) => name === "m5.large").allocatable).toMatchObject({ cpu: 1930, pods: 29 });

    const { instance } = await driver.launch(nodeClass);
    await cloud.registered(claimOf(instance));
    const { providerId } = instance;
    expect(await cloud.list()).toMatchObject([{ providerId, claim: "general-1", instanceType: "m5.large" }]);

    const instanceId = providerId.split("/").at(-1);
    const event = { source: "aws.ec2", "detail-type": "EC2 Spot Instance Interruption Warning" };
    const MessageBody = JSON.stringify({ ...event, detail: { "instance-id": instanceId } });
    await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody }));
    const notices = [];
    await cloud.poll(async (notice) => void notices.push(notice), new AbortController().signal);
    expect(notices).toMatchObject([{ instanceId, reason: "SpotInterrupted" }]);

    expect([await cloud.terminate(providerId), await cloud.terminate(providerId)]).toEqual(["terminating", "gone"]);
    await cloud.release(nodeClass);
  });
});
