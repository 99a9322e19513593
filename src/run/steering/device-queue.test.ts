import { expect, test } from "vitest";
import { instanceType, node, replicas, shape } from "../../../test/build.js";
import { DRIVER, deviceClass, exactly, resourceClaim, wholeGpus } from "../../../test/devices.js";
import { readDeviceClass, readResourceClaim, readSlice } from "../../api/devices/records.js";
import { DeviceView } from "../../api/devices/view.js";
import { DeviceQueue } from "./device-queue.js";

const lister = (...records) => Object.assign(new Map(records.map((it) => [it.metadata.name, it])), { revision: 1 });

test.each([
  ["itself", "job-0", 0],
  ["another pod", "other", 1],
])("a pod fits unless the last GPU is another's, though its status names no claim yet: %s", (_, name, misfits) => {
  const gpus = wholeGpus(1);
  const pool = { name: "a", generation: 1, resourceSliceCount: 1 };
  const slice = { metadata: { name: "a" }, spec: { ...gpus, driver: DRIVER, nodeName: "a", pool } };
  const results = [{ request: "gpu", driver: DRIVER, pool: "a", device: gpus.devices[0].name }];
  const made = resourceClaim("made", [exactly("gpu")]);
  const claim = readResourceClaim({
    ...made,
    metadata: { name: "made", namespace: "default" },
    status: { allocation: { devices: { results } }, reservedFor: [{ resource: "pods", name }] },
  });
  const devices = new DeviceView({
    deviceClasses: lister(readDeviceClass(deviceClass("gpu", undefined, { extendedResourceName: "example.com/gpu" }))),
    resourceSlices: lister(readSlice(slice)),
    resourceClaims: lister(claim),
    draConfigs: lister(),
    claimTemplates: lister(),
    claimsIn: () => [claim],
    usersOf: () => [],
  });
  const [pod] = replicas("job", 1, shape(1, 1, { requests: { "example.com/gpu": 1 } }));
  const cluster = { devices, nomineeOf: () => devices.pod(pod), podsOn: () => [] };
  const queue = new DeviceQueue(cluster, devices.node(node("a", instanceType("one", 8, 32, 1)), false));
  expect(queue.misfits([{ pod }])).toHaveLength(misfits);
});
