/** One suite that every `Cloud` must pass, against a fake of its own API. */

import { describe, expect, test } from "vitest";
import type { Cloud, LaunchAttempt, LaunchRequest, NodeClass } from "../src/cloud/cloud.js";
import { ForeignInstanceError } from "../src/cloud/foreign-instance.js";
import { NODE_POOL } from "../src/model/labels.js";
import type { Purchase } from "../src/model/plan.js";
import { UNREGISTERED_TAINT } from "../src/model/taint.js";
import { CLUSTER_UID } from "./fakes/driver.js";

/** A fresh account whose listings have at most 5 instances to a page. Clean up with vitest's `onTestFinished`. */
export interface CloudFixture {
  /** A valid one, not yet resolved. */
  readonly nodeClass: NodeClass;
  /** A client with no memory, as after a restart. */
  connect(): Promise<Cloud>;
  /** By the fake's own books, how many instances have not ended, whoever owns them. */
  running(): number;
  /** Adds instances that look as much like ours as they can without being ours, and gives their provider ids. */
  addForeign(): readonly string[];
  /** Launches of the choice fail with this error code, or by default for want of capacity. */
  sellOut(choice: Purchase, code?: string): void;
  /** While on, every call that makes an instance takes effect and then fails. */
  loseLaunchReplies(on: boolean): void;
  /** From now on, a listing's first page works and its later pages fail. */
  failLaterPages(): void;
  /** Lets the fake finish what is under way, such as shutting instances down. */
  settle?(): Promise<void> | void;
}

const POOL = "general";
const SEVERAL_PAGES = 12;

async function open(setUp: () => Promise<CloudFixture>) {
  const fixture = await setUp();
  const cloud = await fixture.connect();
  const { status, conditions, annotations } = await cloud.resolve(fixture.nodeClass);
  const metadata = { ...fixture.nodeClass.metadata, annotations };
  const nodeClass = { ...fixture.nodeClass, metadata, status: { ...status, conditions } };
  const catalog = await cloud.catalog(nodeClass);
  const [first, second] = catalog.types
    .flatMap(({ name, offerings }) => {
      const offering = offerings.find(
        (each) => each.available && each.pricePerHour && each.capacityType === "on-demand",
      );
      if (!offering) return [];
      const { zone, capacityType, pricePerHour } = offering;
      return [{ instanceType: name, zone, capacityType, pricePerHour }];
    })
    .sort((a, b) => a.pricePerHour - b.pricePerHour);
  const attempts = new Map<number, LaunchAttempt>();

  /** For claim number `index`, with the attempt that it last recorded. */
  function request(index: number, more: Partial<LaunchRequest> = {}): LaunchRequest {
    return {
      claim: { name: `${POOL}-c${index}`, uid: `00000000-0000-4000-8000-${String(index).padStart(12, "0")}` },
      clusterUid: CLUSTER_UID,
      pool: POOL,
      nodeClass,
      choices: [first],
      labels: { [NODE_POOL]: POOL },
      taints: [UNREGISTERED_TAINT],
      requests: { cpu: 100, pods: 1 },
      attempt: attempts.get(index),
      record: async (attempt) => void attempts.set(index, attempt),
      ...more,
    };
  }

  async function launchMany(count: number) {
    const results = await Promise.all(Array.from({ length: count }, (_, index) => cloud.launch(request(index))));
    await fixture.settle?.();
    return results.map(({ instance }) => instance.providerId);
  }

  return { fixture, cloud, nodeClass, conditions, catalog, first, second, attempts, request, launchMany };
}

export function describeCloud(name: string, setUp: () => Promise<CloudFixture>, { hasErrorCodes = true } = {}): void {
  describe(`${name} keeps the contract of a cloud`, () => {
    describeLaunching(setUp);
    if (hasErrorCodes) describeErrors(setUp);
    describeOwnership(setUp);
  });
}

function describeLaunching(setUp: () => Promise<CloudFixture>): void {
  test("a valid NodeClass resolves, and its catalog is the same object while nothing changes", async () => {
    const { cloud, nodeClass, conditions, catalog } = await open(setUp);
    expect(conditions.filter(({ status }) => status !== "True")).toEqual([]);
    expect(await cloud.catalog(structuredClone(nodeClass))).toBe(catalog);
  });

  test("a launch gives the first choice, which is listed with its token and has not drifted", async () => {
    const { cloud, nodeClass, first, second, attempts, request } = await open(setUp);
    const { instance, shortages } = await cloud.launch(request(1, { choices: [first, second] }));
    const { instanceType, zone, capacityType } = first;
    const { providerId, imageId, labels, annotations = {} } = instance;
    const expected = { pool: POOL, instanceType, zone, capacityType, state: "running", clusterUid: CLUSTER_UID };
    expect([instance, shortages]).toMatchObject([expected, []]);
    expect(await cloud.list()).toMatchObject([{ ...expected, providerId, token: attempts.get(1).token }]);
    const all = { ...labels, "node.kubernetes.io/instance-type": instanceType, "topology.kubernetes.io/zone": zone };
    const launched = { name: request(1).claim.name, providerId, imageId, labels: all, annotations };
    expect(await cloud.drift(launched, nodeClass)).toBeUndefined();
  });

  test("no instance is made before the attempt is recorded, or if that fails", async () => {
    const { fixture, cloud, request } = await open(setUp);
    await expect(cloud.launch(request(1, { record: () => Promise.reject(new Error("gone")) }))).rejects.toThrow();
    expect(fixture.running()).toBe(0);
    const counts = [];
    await cloud.launch(request(2, { record: async () => void counts.push(fixture.running()) }));
    expect([counts[0], fixture.running()]).toEqual([0, 1]);
  });

  test("a launch that is repeated after a crash gives the same instance, even with other choices", async () => {
    const { fixture, second, request, launchMany } = await open(setUp);
    const launched = await launchMany(3);
    const restarted = await fixture.connect();
    expect((await restarted.launch(request(2))).instance.providerId).toBe(launched[2]);
    expect((await restarted.launch(request(0, { choices: [second] }))).instance.providerId).toBe(launched[0]);
    expect([new Set(launched).size, fixture.running()]).toEqual([3, 3]);
  });

  test.each(["the same process", "the next leader"])("after a lost reply, %s makes no second instance", async (who) => {
    const { fixture, cloud, request } = await open(setUp);
    fixture.loseLaunchReplies(true);
    // A cloud may find its instance by other means, but it must never call the launch sold out.
    const result = await cloud.launch(request(1)).catch(() => undefined);
    expect(result === undefined || result.instance !== undefined).toBe(true);
    fixture.loseLaunchReplies(false);
    await fixture.settle?.();
    const { instance } = await (who === "the same process" ? cloud : await fixture.connect()).launch(request(1));
    expect([instance.state, fixture.running()]).toEqual(["running", 1]);
  });

  test("a sold-out choice is reported, and a claim that got nothing can still get its alternative", async () => {
    const { fixture, cloud, first, second, request } = await open(setUp);
    fixture.sellOut(first);
    const { instance, shortages } = await cloud.launch(request(1));
    await fixture.settle?.();
    expect([instance, fixture.running()]).toEqual([undefined, 0]);
    const covers = ({ instanceTypes, zone = first.zone, capacityType = first.capacityType, forMs }) =>
      (instanceTypes?.includes(first.instanceType) ?? true) &&
      zone === first.zone &&
      capacityType === first.capacityType &&
      forMs > 0;
    expect(shortages.some(covers)).toBe(true);
    const next = await cloud.launch(request(1, { choices: [first, second] }));
    expect([next.instance.instanceType, fixture.running()]).toEqual([second.instanceType, 1]);
  });
}

function describeErrors(setUp: () => Promise<CloudFixture>): void {
  test("an unknown error counts against that offering in that pool, and the launch goes on", async () => {
    const { fixture, cloud, first, second, request } = await open(setUp);
    fixture.sellOut(first, "NeverHeardOf");
    const { instance, shortages } = await cloud.launch(request(1, { choices: [first, second] }));
    expect([instance.instanceType, fixture.running()]).toEqual([second.instanceType, 1]);
    const reason = expect.stringContaining("NeverHeardOf");
    expect(shortages).toMatchObject([
      { instanceTypes: [first.instanceType], zone: first.zone, poolOnly: true, reason },
    ]);
  });

  test("a NodeClass with a field that Dovetail doesn't know is not Ready, and names it", async () => {
    const { cloud, nodeClass } = await open(setUp);
    const { conditions } = await cloud.resolve({
      ...nodeClass,
      spec: { ...(nodeClass.spec as object), novelty: true },
    });
    const unmet = conditions.filter(({ status }) => status !== "True");
    expect(unmet).toMatchObject([{ status: "False", message: expect.stringContaining("spec.novelty") }]);
  });
}

function describeOwnership(setUp: () => Promise<CloudFixture>): void {
  test("a listing has every page, and rejects if one fails", async () => {
    const { fixture, launchMany } = await open(setUp);
    const launched = await launchMany(SEVERAL_PAGES);
    const listed = await (await fixture.connect()).list();
    expect(listed.map(({ providerId }) => providerId).sort()).toEqual(launched.sort());
    const cloud = await fixture.connect();
    fixture.failLaterPages();
    await expect(cloud.list()).rejects.toThrow();
  });

  test("an instance that isn't ours is never listed or terminated", async () => {
    const { fixture, cloud } = await open(setUp);
    const foreign = fixture.addForeign();
    expect(foreign.length).toBeGreaterThan(0);
    expect(await cloud.list()).toEqual([]);
    for (const providerId of [...foreign, "elsewhere://node-1"])
      await expect(cloud.terminate(providerId, CLUSTER_UID)).rejects.toThrow(ForeignInstanceError);
    await fixture.settle?.();
    expect(fixture.running()).toBe(foreign.length);
  });

  test("another cluster of the same name can't terminate an instance", async () => {
    const { fixture, launchMany } = await open(setUp);
    const [providerId] = await launchMany(1);
    await expect((await fixture.connect()).terminate(providerId, "another-uid")).rejects.toThrow(ForeignInstanceError);
    await fixture.settle?.();
    expect(fixture.running()).toBe(1);
  });

  test("terminating ends that instance alone, and may be repeated", async () => {
    const { fixture, cloud, launchMany } = await open(setUp);
    const [ended, kept] = await launchMany(2);
    await expect
      .poll(async () => (await fixture.settle?.()) ?? cloud.terminate(ended, CLUSTER_UID), { timeout: 30_000 })
      .toBe("gone");
    expect(await (await fixture.connect()).terminate(ended, CLUSTER_UID)).toBe("gone");
    expect(await cloud.list()).toMatchObject([{ providerId: kept }]);
    expect(fixture.running()).toBe(1);
  });
}
