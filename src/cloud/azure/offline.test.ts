import fc from "fast-check";
import { expect, test } from "vitest";
import { aksNodeClass, closedIn, REGION, sku } from "../../../test/fakes/azure/market.js";
import { provider } from "./index.js";
import { parseSizeName } from "./types/size-name.js";

const D2 = sku("D2s_v3", 2, 8);

function offline(
  value: unknown[] | undefined,
  { spec = {}, settings = {}, reply = { value } as unknown, region = REGION } = {},
) {
  const shapes = value && { file: "skus.json", reply };
  return provider.offline({ region, nodeClass: aksNodeClass(spec), shapes, settings });
}

const sizesOf = ({ types }) => types.map(({ name }) => name.replace("Standard_", ""));

test.each([
  ["D4pls_v6", { family: "D", series: "Dpls_v6", version: 6, features: "pls" }],
  ["L8aos_v4", { series: "Laos_v4" }],
  ["M416s_8_v2", { series: "Ms_v2", accelerator: undefined }],
  ["NC24ads_A100_v4", { family: "N", series: "NCads_v4", accelerator: "A100" }],
  ["NV4ads_V710_v5", { accelerator: "V710", version: 5 }],
  ["E8-4ds_v5", { isConstrained: true }],
  ["DS2_v2_Promo", { series: "DS_v2" }],
  ["F2", { series: "F", version: 1 }],
])("the size %s is read", (name, parts) => {
  expect(parseSizeName(name)).toMatchObject(parts);
});

test("what AKS can't run is dropped without a word, and what can't be read with its reason", async () => {
  const restrictions = [{ type: "Location", values: ["EastUS"] }];
  const catalog = await offline([
    D2,
    sku("DS2_v2", 2, 3.5, { CpuArchitectureType: undefined }),
    ...[sku("D1s", 1, 8), sku("B2ts_v2", 2, 1), sku("E8-4s_v5", 8, 64), sku("DC2s_v3", 2, 16), sku("E64i_v3", 64, 432)],
    ...[sku("NP10s", 10, 168, { GPUs: 1 }), sku("D4s_v3", 4, 16, {}, { restrictions }), { resourceType: "disks" }],
    sku("D8s_v3", undefined, 32),
    sku("D16s_v3", 16, "lots"),
    sku("D32s_v3", 32, 128, {}, { size: undefined }),
    sku("D48s_v3", 48, 192, {}, { size: "what" }),
    sku("D64s_v3", 64, 256, { CpuArchitectureType: "RISC-V" }),
  ]);
  expect(sizesOf(catalog)).toEqual(["D2s_v3", "DS2_v2"]);
  expect(catalog.notes.filter((note) => note.startsWith("skus.json"))).toEqual([
    'skus.json: The size "Standard_D8s_v3" is skipped: its vCPUs is missing or not a number.',
    'skus.json: The size "Standard_D16s_v3" is skipped: its MemoryGB is missing or not a number.',
    'skus.json: The size "Standard_D32s_v3" is skipped: its size is missing or unreadable.',
    'skus.json: The size "Standard_D48s_v3" is skipped: its size "what" is unreadable.',
    'skus.json: The size "Standard_D64s_v3" is skipped: its CpuArchitectureType is neither x64 nor Arm64.',
  ]);
  expect(catalog.types[1].labels["karpenter.azure.com/sku-memory"]).toBe("3584");
});

test("whatever a field or capability holds, the other sizes are served with lawful amounts", async () => {
  const field = fc.constantFrom(...Object.keys(D2), "vCPUs", "MemoryGB", "GPUs", "HyperVGenerations");
  await fc.assert(
    fc.asyncProperty(field, fc.oneof(fc.jsonValue(), fc.double(), fc.nat()), async (name, value) => {
      const odd = sku("NC4as_T4_v3", 4, 28, { [name]: JSON.stringify(value) }, { [name]: value });
      const { types } = await offline([D2, odd]);
      expect(types.map((type) => type.name)).toContain(D2.name);
      for (const amount of types.flatMap(({ allocatable }) => Object.values(allocatable)))
        expect(Number.isFinite(amount) && amount >= 0).toBe(true);
    }),
    { seed: 7, numRuns: 200 },
  );
});

const VARIED = [
  sku("D2_v2", 2, 7, { HyperVGenerations: "V1", EncryptionAtHostSupported: "false" }),
  sku("D4ps_v5", 4, 16, { CpuArchitectureType: "ARM64", HyperVGenerations: "V2", TrustedLaunchDisabled: "true" }),
  sku("D4s_v6", 4, 16, { DiskControllerTypes: "NVMe" }),
  sku("NC6s_v2", 6, 112, { GPUs: 1 }),
  sku("NC4as_T4_v3", 4, 28, { GPUs: 1 }),
  sku("NV4ads_V710_v5", 4, 16, { GPUs: 1 }),
];

test.each([
  [{}, {}, ["NV4ads_V710_v5"]],
  [{ gpu: { mode: "None" } }, {}, []],
  [{ gpu: { mode: "None" }, imageFamily: "AzureLinux" }, {}, ["NC6s_v2", "NV4ads_V710_v5"]],
  [{ security: { encryptionAtHost: true } }, {}, ["D2_v2", "NV4ads_V710_v5"]],
  [{ security: { trustedLaunch: { vtpm: true } } }, {}, ["D2_v2", "D4ps_v5", "NV4ads_V710_v5"]],
  [{ artifactStreaming: { enabled: true } }, {}, ["D4ps_v5", "NV4ads_V710_v5"]],
  [{}, { COMMUNITY_IMAGES: "true" }, ["D4s_v6", "NV4ads_V710_v5"]],
  [{}, { PROVISION_MODE: "aksscriptless" }, ["D4s_v6", "NV4ads_V710_v5"]],
  [{}, { KUBELET_BOOTSTRAP_TOKEN: "abcdef.0123456789abcdef" }, ["D4s_v6", "NV4ads_V710_v5"]],
])("the spec %j with the settings %j leaves out %j", async (spec, settings, dropped) => {
  const kept = sizesOf(await offline(VARIED, { spec, settings }));
  expect(VARIED.map(({ size }) => size).filter((size) => !kept.includes(size))).toEqual(dropped);
});

test("a size has AKS's reservations and its labels", async () => {
  const ephemeral = { EphemeralOSDiskSupported: "True", CachedDiskBytes: 50 * 2 ** 30 };
  const [{ capacity, allocatable, labels }] = (await offline([sku("D2s_v3", 2, 8, ephemeral)])).types;
  const memory = 8 * 2 ** 30 - Math.ceil(0.075 * 8 * 2 ** 30);
  expect(capacity).toEqual({ cpu: 2000, memory, pods: 250, "ephemeral-storage": 128e9 });
  expect(allocatable).toEqual({ ...capacity, cpu: 1900, memory: memory - (2048 + 100) * 2 ** 20 });
  expect(labels).toMatchObject({
    "karpenter.azure.com/sku-family": "D",
    "karpenter.azure.com/sku-series": "Ds_v3",
    "karpenter.azure.com/sku-version": "3",
    "karpenter.azure.com/sku-gpu-count": "0",
    "karpenter.azure.com/sku-storage-premium-capable": "true",
    "karpenter.azure.com/sku-storage-ephemeralos-maxsize": "53",
    "kubernetes.azure.com/sku-cpu": "2",
  });
});

test.each([
  [{}, { NETWORK_PLUGIN_MODE: "none" }, { pods: 30 }],
  [{}, { NETWORK_PLUGIN: "kubenet" }, { pods: 110 }],
  [{}, { NETWORK_PLUGIN: "none", NETWORK_PLUGIN_MODE: "none" }, { pods: 250 }],
  [{ maxPods: 40, osDiskSizeGB: 30 }, {}, { pods: 40, "ephemeral-storage": 30e9, "nvidia.com/gpu": 1 }],
])("the spec %j with the settings %j gives %j", async (spec, settings, capacity) => {
  const { types } = await offline([VARIED[4]], { spec, settings });
  expect(types[0].capacity).toMatchObject(capacity);
});

test.each([
  ["every zone", {}, ["eastus-1", "eastus-2", "eastus-3", "0"]],
  ["a restricted zone", closedIn("2"), ["eastus-1", "eastus-3", "0"]],
  ["only restricted zones", closedIn("1", "2", "3"), []],
  ["no zones", { locationInfo: [{ location: REGION, zones: null }] }, ["0"]],
])("a size with %s is offered in %j, spot first", async (_, more, zones) => {
  const { types } = await offline([
    sku("D2s_v3", 2, 8, {}, more),
    sku("D4s_v3", 4, 16, { LowPriorityCapable: "False" }, more),
  ]);
  const [both, regular] = types.map(({ offerings }) =>
    offerings.map(({ zone, capacityType }) => `${capacityType} ${zone}`),
  );
  expect(regular).toEqual(zones.map((zone) => `on-demand ${zone}`));
  expect(both).toEqual([...zones.map((zone) => `spot ${zone}`), ...regular]);
});

test("saved SKUs may be a reply, its pages or az's list, and anything else is refused", async () => {
  const elsewhere = sku("D2s_v3", 2, 8, {}, { locations: ["westus"], locationInfo: [{ location: "westus" }] });
  for (const reply of [{ value: [D2] }, [{ value: [elsewhere] }, { value: [D2] }], [{ ...D2, restrictions: null }]])
    expect((await offline([], { reply })).types.map(({ offerings }) => offerings.length)).toEqual([8]);
  expect((await offline([], { reply: { value: [elsewhere], nextLink: "more" } })).notes.slice(-2)).toEqual([
    "skus.json has a nextLink, so it holds only some of the sizes.",
    "skus.json offers no size in eastus. If it is of another region, name that with --region.",
  ]);
  for (const reply of [null, "text", {}, [1]])
    await expect(offline([], { reply })).rejects.toThrow("skus.json: has no SKUs");
});

test("the built-in catalog has priced x86, Arm and GPU sizes, says what it assumes, and can't be changed", async () => {
  const catalog = await offline(undefined, { region: "Mexico Central" });
  const priced = catalog.types.filter(({ offerings }) => offerings.some(({ pricePerHour }) => pricePerHour));
  expect(sizesOf({ types: priced })).toEqual(expect.arrayContaining(["D2s_v3", "D2ps_v5", "NC6s_v2"]));
  expect(priced.flatMap(({ offerings }) => offerings).filter(({ pricePerHour }) => !(pricePerHour > 0))).toEqual([]);
  expect([catalog.region, catalog.notes[0]]).toEqual([
    "eastus",
    expect.stringContaining("No prices for mexicocentral"),
  ]);
  expect(() => Object.assign(catalog.types[0].allocatable, { cpu: 1 })).toThrow(TypeError);
});

test("with 30 pods, AKS reserves 650 MiB and evicts at 100", async () => {
  const nodeClass = { metadata: { name: "default" }, spec: { maxPods: 30 } };
  const { types } = await provider.offline({ region: "eastus", nodeClass, settings: {} });
  const { capacity, allocatable } = types.find(({ name }) => name === "Standard_D2s_v3");
  expect((capacity.memory - allocatable.memory) / 2 ** 20).toBe(750);
});
