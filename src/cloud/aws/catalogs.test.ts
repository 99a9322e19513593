import { expect, onTestFinished, test } from "vitest";
import { dovetail, scratch } from "../../../test/command.js";
import { DISCOVERY, ec2NodeClass, NODE_CLASS_REF, ZONE_IDS, ZONES } from "../../../test/fakes/aws/account.js";
import { FakeAws } from "../../../test/fakes/aws/aws.js";
import { openAccount } from "../../../test/fakes/aws/fixture.js";
import { environmentFor, listen } from "../../../test/fakes/aws/transport.js";
import { nodePool, pod } from "../../../test/objects.js";
import { systemClock } from "../../host/clock.js";
import { HOUR, MINUTE } from "../../model/duration.js";
import { GIB } from "../../model/quantity.js";

const WINDOWS = { amiSelectorTerms: [{ alias: "windows2022@latest" }], instanceStorePolicy: "RAID0" };
const file = scratch();

async function catalogOf(driver, spec = {}) {
  const catalog = await driver.cloud.catalog(await driver.resolve(ec2NodeClass("default", spec)));
  const type = (name = "m5.large") => catalog.types.find((each) => each.name === name);
  const offering = (capacityType, zone = ZONES[0]) =>
    type().offerings.find((each) => each.capacityType === capacityType && each.zone === zone);
  return { ...catalog, type, offering };
}

test("prices are the account's, and are refreshed", async () => {
  const { aws, clock, driver } = await openAccount();
  aws.pageSize = 7;
  aws.market.prices.set("m5.large", 0.2);
  const first = await catalogOf(driver);
  expect([first.offering("on-demand").pricePerHour, first.offering("spot").pricePerHour, first.notes]).toEqual([
    0.2,
    0.08,
    [],
  ]);
  aws.market.prices.set("m5.large", 0.3);
  await clock.advance(12 * HOUR);
  // The old prices serve while the new ones load.
  await catalogOf(driver);
  await clock.advance(MINUTE);
  const later = await catalogOf(driver);
  expect([later.offering("on-demand").pricePerHour, later.offering("spot").pricePerHour]).toEqual([0.3, 0.12]);
});

test("Windows has its own prices, build label, disk, pod count and addresses", async () => {
  const { driver } = await openAccount();
  const { type, offering } = await catalogOf(driver, WINDOWS);
  expect(offering("on-demand").pricePerHour).toBe(0.188);
  expect(type("m5d.large")).toMatchObject({
    labels: { "kubernetes.io/os": "windows", "node.kubernetes.io/windows-build": "10.0.20348" },
    capacity: { pods: 110, "ephemeral-storage": 50 * GIB, "vpc.amazonaws.com/PrivateIPv4Address": 9 },
  });
});

test("a type that the kubelet's reservations would fill is not for sale", async () => {
  const { driver } = await openAccount();
  const { type } = await catalogOf(driver, { kubelet: { systemReserved: { memory: "4Gi" } } });
  expect(["c5.large", "m5.large"].map((name) => type(name).offerings[0].available)).toEqual([false, true]);
});

test.each([
  ["a denied Pricing API", {}],
  ["an isolated VPC", { ISOLATED_VPC: "true" }],
])("with %s the built-in prices stand in, and the catalog says so", async (_case, settings) => {
  const { aws, driver } = await openAccount(settings);
  aws.market.prices.set("m5.large", 0.2);
  aws.refuse("GetProducts", "AccessDeniedException");
  const { offering, notes } = await catalogOf(driver, WINDOWS);
  expect([offering("on-demand").pricePerHour, notes.join(" ")]).toEqual([
    0.096,
    expect.stringMatching(/built-in.*No Windows prices/),
  ]);
  expect(aws.callsOf("GetProducts").length === 0).toBe("ISOLATED_VPC" in settings);
});

test("a zone is closed while the cluster is shifted away from it", async () => {
  const { aws, driver } = await openAccount({ ENABLE_ZONAL_SHIFT: "true" });
  aws.eks.shiftedZoneIds = [ZONE_IDS[ZONES[1]]];
  const { offering, shiftedZones } = await catalogOf(driver);
  expect(ZONES.map((zone) => offering("spot", zone).available)).toEqual([true, false, true]);
  expect(shiftedZones).toEqual([ZONES[1]]);
});

test("a reservation is nearly free and has a stock, until its block is about to end or the gate is off", async () => {
  const spec = { capacityReservationSelectorTerms: [{ tags: DISCOVERY }] };
  const { aws, clock, driver } = await openAccount();
  const block = { ReservationType: "capacity-block", EndDate: new Date(clock.now() + HOUR) } as const;
  const { CapacityReservationId: id } = aws.network.addReservation("m5.large", 2, block);
  const reserved = (await catalogOf(driver, spec)).offering("reserved");
  expect([reserved, reserved.pricePerHour < 1e-7]).toMatchObject([
    { available: true, stock: { id, remaining: 2 } },
    true,
  ]);
  await clock.advance(21 * MINUTE);
  expect((await catalogOf(driver, spec)).offering("reserved").available).toBe(false);

  const gated = await openAccount({ FEATURE_GATES: "SpotToSpotConsolidation=true,ReservedCapacity=false" });
  gated.aws.network.addReservation("m5.large", 2);
  expect((await catalogOf(gated.driver, spec)).offering("reserved")).toBeUndefined();
});

test("CEL sizes each type", async () => {
  const { driver } = await openAccount({ AWS_FEATURE_GATES: "NodeClassCEL=true" });
  const { type } = await catalogOf(driver, {
    kubelet: { maxPods: "vcpus * 10", kubeReserved: { cpu: "max_pods * 5" } },
  });
  expect([type().allocatable, type("m5.xlarge").allocatable]).toMatchObject([
    { pods: 20, cpu: 1900 },
    { pods: 40, cpu: 3800 },
  ]);
});

test("dovetail save-catalog reads the account's prices and the NodeClass's zones, and plan takes its file", async () => {
  const aws = new FakeAws(systemClock);
  const { url, close } = await listen(aws);
  onTestFinished(close);
  aws.market.prices.set("r5.large", 0.001);
  const nodeClass = ec2NodeClass("default", { subnetSelectorTerms: [{ id: aws.network.subnets[2].SubnetId }] });
  const saved = await dovetail(["save-catalog", "-f", file("class.json", nodeClass)], { env: environmentFor(url) });
  expect([saved.status, saved.stderr, aws.calls.filter(({ action }) => !/^(Describe|Get)/.test(action))]).toEqual([
    0,
    "",
    [],
  ]);

  const items = [nodePool("default", {}, { nodeClassRef: NODE_CLASS_REF }), pod("web", { cpu: "1" })];
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  const plan = await dovetail(["plan", "-f", "-", "--catalog", file("catalog.json", saved.stdout), "-o", "json"], {
    input,
  });
  expect(JSON.parse(plan.stdout).nodes).toMatchObject([
    { instanceType: "r5.large", zone: ZONES[2], pricePerHour: 0.0004, allocatable: { cpu: "1930m", pods: "29" } },
  ]);
});
