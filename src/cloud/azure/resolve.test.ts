import { expect, test } from "vitest";
import { openSubscription } from "../../../test/fakes/azure/fixture.js";
import { aksNodeClass, IMAGE_VERSION, SUBNET, usualImages } from "../../../test/fakes/azure/market.js";
import { claimOf, complaintsOf } from "../../../test/fakes/driver.js";
import { HOUR, MINUTE } from "../../model/duration.js";
import { operatingSystemOf } from "./images/definitions.js";
import { isOpen } from "./images/window.js";

const NEWER = "202610.01.0";
const versionOf = ({ status }) => status.images[0].id.split("/").at(-1);

test.each([
  [{ kubernetesVersion: "1.34.0" }, ["2404gen2containerd", "2404containerd", "2404gen2arm64containerd"]],
  [{ kubernetesVersion: "1.33.9" }, ["2204gen2containerd", "2204containerd", "2204gen2arm64containerd"]],
  [{ trustedLaunch: true }, ["2204gen2TLcontainerd"]],
  [{ fipsMode: "FIPS" }, ["2004gen2fipscontainerd", "2004fipscontainerd"]],
  [{ imageFamily: "AzureLinux", kubernetesVersion: "1.32.0" }, ["V3gen2", "V3", "V3gen2arm64"]],
  [{ imageFamily: "AzureLinux", kubernetesVersion: "1.9.0" }, ["V2gen2", "V2", "V2gen2arm64"]],
] as const)("%j boots %j", (wish, names) => {
  const { images } = operatingSystemOf({ imageFamily: "Ubuntu", trustedLaunch: false, ...wish });
  expect(images.map(({ name }) => name)).toEqual(names);
});

test("the status has the highest version of each image, and a new one waits for the maintenance window", async () => {
  const { driver, azure, clock } = await openSubscription();
  azure.images.push(...usualImages("202608.5.0"));
  const startTime = new Date(clock.now() + 2 * HOUR).toISOString().slice(11, 16);
  azure.maintenanceWindow = { schedule: { daily: { intervalDays: 1 } }, startTime, durationHours: 4 };
  const first = await driver.resolve();
  azure.images.push(...usualImages(NEWER));
  await clock.advance(HOUR);
  const waiting = await driver.resolve(first);
  await clock.advance(2 * HOUR);
  expect([first, waiting, await driver.resolve(waiting)].map(versionOf)).toEqual([IMAGE_VERSION, IMAGE_VERSION, NEWER]);
});

test.each([
  [{ weekly: { intervalWeeks: 2, dayOfWeek: "Friday" } }, ["01-02", "01-16", "01-30", "02-13", "02-27"]],
  [{ absoluteMonthly: { intervalMonths: 1, dayOfMonth: 9 } }, ["01-09"]],
  [{ relativeMonthly: { intervalMonths: 1, weekIndex: "Last", dayOfWeek: "Monday" } }, ["01-26", "02-23"]],
  [{ relativeMonthly: { intervalMonths: 2, weekIndex: "Second", dayOfWeek: "Monday" } }, ["01-12"]],
])("the schedule %j opens on %j", (schedule, days) => {
  const notAllowedDates = [{ start: "2026-02-08", end: "2026-02-10" }];
  const window = {
    schedule,
    startDate: "2026-01-01",
    startTime: "22:00",
    utcOffset: "-07:00",
    durationHours: 4,
    notAllowedDates,
  };
  const all = Array.from({ length: 59 }, (_, day) => new Date(Date.UTC(2026, 0, 1 + day)));
  // 01:00 on the next day, in the window's own zone.
  const open = all.filter((day) => isOpen(window, day.getTime() + 32 * HOUR));
  expect(open.map((day) => day.toISOString().slice(5, 10))).toEqual(days);
});

test.each([
  [{ osDiskSizeGB: 10 }, {}, "ValidationSucceeded: InvalidSpec: AKSNodeClass default: spec.osDiskSizeGB"],
  [{ vnetSubnetID: `${SUBNET}-2` }, {}, "SubnetsReady: SubnetNotFound"],
  [{ vnetSubnetID: SUBNET.replace("/main/", "/other/") }, {}, "SubnetsReady: SubnetIDInvalid"],
  [{ fipsMode: "FIPS" }, {}, "ImagesReady: ImagesNotFound"],
  [{}, { poolMode: "User" }, "does not have the mode Machines"],
  [{}, { poolMode: undefined }, "(AKS_MACHINES_POOL_NAME) does not exist"],
  [{}, { role: [] }, "ImagesReady: AccessDenied: AuthorizationFailed"],
])("the spec %j in the subscription %j says why it can't be used", async (spec, state, complaint) => {
  const { driver, azure } = await openSubscription({ VNET_SUBNET_ID: SUBNET });
  Object.assign(azure, state);
  expect(complaintsOf(await driver.resolve(aksNodeClass(spec)))[0]).toContain(complaint);
});

test.each([
  ["NodeClassDrift", ({ spec }) => Object.assign(spec, { maxPods: 20 })],
  ["K8sVersionDrift", ({ cluster }) => Object.assign(cluster, { version: "1.34.10" })],
  ["ImageDrift", ({ azure }) => azure.images.push(...usualImages(NEWER))],
  ["ClusterConfigDrift", ({ machine }) => Object.assign(machine.properties.status, { driftAction: "Recreate" })],
  [undefined, ({ spec }) => Object.assign(spec, { tags: { team: "a" } })],
  [undefined, ({ cluster }) => Object.assign(cluster, { version: "1.34.1" })],
  [undefined, ({ azure }) => Object.assign(azure, { images: [] })],
])("the drift is %s after change %#", async (reason, change) => {
  const [cluster, spec] = [{ version: "1.34.2" }, {}];
  const { driver, cloud, azure, fleet, clock } = await openSubscription({}, undefined, {
    cluster: async () => cluster,
  });
  const { instance } = await driver.launch(await driver.resolve());
  change({ spec, cluster, azure, machine: fleet.machines.get("general-1") });
  await clock.advance(6 * MINUTE);
  expect(await cloud.drift(claimOf(instance), await driver.resolve(aksNodeClass(spec)))).toBe(reason);
});
