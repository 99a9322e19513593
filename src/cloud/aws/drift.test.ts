import { expect, test } from "vitest";
import { DISCOVERY, ec2NodeClass } from "../../../test/fakes/aws/account.js";
import { choice, claimOf, openAccount } from "../../../test/fakes/aws/fixture.js";
import { HOUR } from "../../model/duration.js";

/** A reserved instance in a placement group. */
async function launched() {
  const { aws, clock, driver, connect } = await openAccount();
  aws.network.addPlacementGroup("first", "spread");
  aws.network.addPlacementGroup("second", "spread");
  const { CapacityReservationId: stockId } = aws.network.addReservation("m5.large", 1);
  const spec = { placementGroupSelector: { name: "first" }, capacityReservationSelectorTerms: [{ tags: DISCOVERY }] };
  const nodeClass = await driver.resolve(ec2NodeClass("default", spec));
  const { instance } = await driver.launch(nodeClass, [choice("m5.large", { capacityType: "reserved", stockId })]);
  async function drift(edit = {}) {
    await clock.advance(25 * HOUR);
    return driver.cloud.drift(
      claimOf(instance),
      await driver.resolve({ ...nodeClass, spec: { ...nodeClass.spec, ...edit } }),
    );
  }
  return { aws, driver, connect, drift };
}

const untag = (resource) => void Object.assign(resource, { Tags: [] });

test.each([
  ["NodeClassDrift", "other user data", () => ({ userData: "echo" })],
  ["AMIDrift", "a new image", (aws) => void aws.images.publish("al2023-x86_64-standard")],
  ["SecurityGroupDrift", "one more group", (aws) => void aws.network.addSecurityGroup("more")],
  ["SubnetDrift", "a subnet that is no longer selected", (aws) => untag(aws.network.subnets[0])],
  ["CapacityReservationDrift", "a reservation that is no longer selected", (aws) => untag(aws.network.reservations[0])],
  [
    "PlacementGroupDrift",
    "another placement group",
    (aws) => void Object.assign(aws.network.placementGroups[0], { GroupId: "pg-0b" }),
  ],
])("%s: %s", async (reason, _change, change) => {
  const { aws, drift } = await launched();
  expect(await drift()).toBeUndefined();
  expect(await drift(change(aws))).toBe(reason);
});

test("no drift: another selector for the same things, another type's image, one more subnet, a reservation that ends", async () => {
  const { aws, drift } = await launched();
  aws.images.publish("al2023-arm64-standard");
  aws.network.addSubnet("us-east-1a");
  aws.network.reservations[0].State = "expired";
  aws.instances.all[0].CapacityReservationId = undefined;
  expect(await drift({ securityGroupSelectorTerms: [{ name: "nodes" }] })).toBeUndefined();
});

test.each([
  ["GetParameter", "InternalServerError", 500],
  ["DescribeImages", "RequestLimitExceeded", 503],
  ["DescribeSubnets", "UnauthorizedOperation", 403],
  ["DescribeSecurityGroups", "Unavailable", 503],
  ["DescribeCapacityReservations", "UnauthorizedOperation", 403],
  ["DescribePlacementGroups", "InternalError", 500],
  ["DescribeInstances", "InternalError", 500],
])("a failed %s, even after a restart, is no drift", async (action, code, status) => {
  const { aws, driver, connect, drift } = await launched();
  driver.cloud = await connect();
  aws.refuse(action, code, status);
  expect([undefined, "unknown"]).toContain(await drift().catch(() => "unknown"));
  expect(aws.callsOf(action).at(-1).error).toBe(code);
});
