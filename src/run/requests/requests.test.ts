import { describe, expect, test } from "vitest";
import { groupWorld } from "../../../test/fakes/aws/group-world.js";
import { awsPool } from "../../../test/fakes/aws/world.js";
import { deployment, pod } from "../../../test/objects.js";
import { provisioningRequestCrd } from "../../api/schema/core-crds.js";
import { CONSUME_PROVISIONING_REQUEST } from "../../api/schema/names.js";
import { MINUTE } from "../../model/duration.js";
import { CAPACITY_TYPE, INSTANCE_TYPE } from "../../model/labels.js";

const ATOMIC = "best-effort-atomic-scale-up.autoscaling.x-k8s.io";
const CHECK = "check-capacity.autoscaling.x-k8s.io";
/** An m5.large holds one. */
const REQUESTS = { cpu: "1500m" };

function request(name, provisioningClassName, count, parameters = undefined, template = "worker") {
  const spec = { provisioningClassName, parameters, podSets: [{ podTemplateRef: { name: template }, count }] };
  return {
    apiVersion: "autoscaling.x-k8s.io/v1",
    kind: "ProvisioningRequest",
    metadata: { name, namespace: "default" },
    spec,
  };
}

/** The cluster may have 4 nodes, and gives up an empty one after a minute. */
async function open(kind, desired = 0) {
  const flags = ["--enable-provisioning-requests", "--scale-down-unneeded-time=1m", "--scale-down-delay-after-add=0s"];
  const made = await groupWorld(flags, { nodePools: kind === "a NodePool" });
  const { aws, cluster } = made;
  const pool = awsPool("default", { [INSTANCE_TYPE]: ["m5.large"], [CAPACITY_TYPE]: ["on-demand"] });
  if (kind === "a group") aws.groups.add("web", { max: 4, desired });
  else
    cluster.apply({
      ...pool,
      spec: {
        ...pool.spec,
        limits: { nodes: 4 },
        disruption: { consolidateAfter: "1m", budgets: [{ nodes: "100%" }] },
      },
    });
  const { template } = deployment("worker", 1, REQUESTS).spec;
  cluster.apply(provisioningRequestCrd(), {
    apiVersion: "v1",
    kind: "PodTemplate",
    metadata: { name: "worker", namespace: "default" },
    template,
  });
  const stateOf = (name) =>
    (cluster.find("ProvisioningRequest", name).status?.conditions ?? [])
      .slice(1)
      .map(({ type, status, reason }) => `${type}=${status} ${reason}`);
  await made.clock.advance(MINUTE);
  return { ...made, stateOf };
}

describe.each(["a group", "a NodePool"])("on %s", (kind) => {
  test("an atomic request gets all its nodes, keeps them for ten minutes through a restart, and then lets them go", async () => {
    const { aws, cluster, clock, start, stateOf } = await open(kind);
    cluster.apply(request("job", ATOMIC, 3));
    await start();
    await clock.advance(MINUTE / 4);
    expect(stateOf("job")).toEqual(["Provisioned=False CapacityIsBeingProvisioned"]);
    await clock.advance(4 * MINUTE);
    await start();
    await clock.advance(5 * MINUTE);
    expect([stateOf("job"), aws.instances.running().length]).toEqual([["Provisioned=True CapacityIsProvisioned"], 3]);
    await clock.advance(5 * MINUTE);
    expect(stateOf("job")).toContain("BookingExpired=True CapacityReservationTimeExpired");
    expect([aws.instances.all.length, aws.instances.running().length]).toEqual([3, 0]);
  });

  test("one that can't have all its nodes gets none, and its pods get none either", async () => {
    const { aws, cluster, clock, start, stateOf } = await open(kind);
    const consumer = { annotations: { [CONSUME_PROVISIONING_REQUEST]: "job" } };
    cluster.apply(request("job", ATOMIC, 5), pod("early", REQUESTS, {}, consumer));
    await start();
    await clock.advance(3 * MINUTE);
    expect([stateOf("job"), aws.instances.all]).toEqual([["Provisioned=False CapacityIsNotFound"], []]);
  });

  test("its pods take the booked room, and nothing more is bought", async () => {
    const { aws, cluster, clock, start, stateOf, untilPodsRun } = await open(kind);
    cluster.apply(request("job", ATOMIC, 2));
    await start();
    await clock.advance(2 * MINUTE);
    cluster.apply(deployment("worker", 2, REQUESTS, {}, { annotations: { [CONSUME_PROVISIONING_REQUEST]: "job" } }));
    await untilPodsRun(MINUTE);
    await clock.advance(MINUTE);
    expect([stateOf("job").at(-1), aws.instances.all.length]).toEqual([
      "BookingExpired=True CapacityBookingConsumed",
      2,
    ]);
  });
});

test("a check buys nothing, promises no room twice, and fails for good only with noRetry", async () => {
  const { aws, cluster, clock, start, stateOf } = await open("a group", 3);
  cluster.apply(
    request("first", CHECK, 2),
    request("second", CHECK, 2),
    request("third", CHECK, 2, { noRetry: "true" }),
  );
  cluster.apply(
    request("lost", CHECK, 1, undefined, "nothing"),
    request("theirs", "queued-provisioning.gke.io", 1),
    request("huge", ATOMIC, 1e6),
  );
  await start();
  await clock.advance(MINUTE / 2);
  expect(["first", "second", "third", "lost", "theirs", "huge"].map(stateOf)).toEqual([
    ["Provisioned=True CapacityIsFound"],
    ["Provisioned=False CapacityIsNotFound"],
    ["Failed=True CapacityIsNotFound"],
    ["Provisioned=False FailedToCreatePods"],
    [],
    ["Failed=True FailedToCreatePods"],
  ]);
  await clock.advance(4 * MINUTE);
  expect([aws.instances.all.length, aws.instances.running().length]).toEqual([3, 2]);
});

test("a pod under the priority cutoff keeps no node of a NodePool", async () => {
  const { aws, cluster, clock, start, untilPodsRun } = await open("a NodePool");
  cluster.apply(deployment("web", 1, REQUESTS), deployment("filler", 1, { cpu: "100m" }, { priority: -11 }));
  await start();
  await untilPodsRun();
  cluster.scale("web", 0);
  await clock.advance(3 * MINUTE);
  expect([aws.instances.all.length, aws.instances.running().length]).toEqual([1, 0]);
});
