import { ARCH, INSTANCE_TYPE, type Labels, OS, REGION, WINDOWS_BUILD } from "../../../model/labels.js";
import { instanceLabel, NITRO_SANDBOX } from "../names.js";
import type { Accelerator, Shape } from "./shape.js";

type Facts = Readonly<Record<string, string | number | boolean | null | undefined>>;

const SCHEME = /^([a-z]+)(?:-\d+tb)?(\d+)/;

/** Every type has much the same keys, so each is built once. */
const keys: Record<string, string> = {};

export function typeLabels(shape: Shape, region: string, windowsBuild?: string): Labels {
  const [family = "", size] = shape.name.split(".");
  const [, category, generation] = SCHEME.exec(family) ?? [];
  const facts: Facts = {
    category,
    generation,
    family,
    size,
    cpu: shape.cpus,
    memory: shape.memoryMib,
    "cpu-manufacturer": slug(shape.cpuMaker),
    "cpu-sustained-clock-speed-mhz": shape.clockMhz,
    hypervisor: shape.hypervisor,
    "encryption-in-transit-supported": shape.traits.includes("encryption"),
    "capability-flex": family.includes("-flex"),
    "local-nvme": shape.traits.includes("nvme") ? shape.instanceStoreGb : null,
    "network-bandwidth": shape.networkMbps,
    "ebs-bandwidth": shape.ebsMbps,
    ...deviceFacts(
      "gpu",
      shape.devices.filter(({ kind }) => kind === "gpu"),
    ),
    ...deviceFacts(
      "accelerator",
      shape.devices.filter(({ kind }) => kind !== "gpu"),
    ),
  };
  const labels: Record<string, string> = {
    [INSTANCE_TYPE]: shape.name,
    [ARCH]: shape.arch,
    [OS]: windowsBuild ? "windows" : "linux",
    [REGION]: region,
    [NITRO_SANDBOX]: String(shape.traits.includes("enclaves")),
  };
  if (windowsBuild) labels[WINDOWS_BUILD] = windowsBuild;
  for (const name in facts) {
    keys[name] ??= instanceLabel(name);
    if (facts[name] !== undefined && facts[name] !== null) labels[keys[name]] = String(facts[name]);
  }
  return labels;
}

/** A label has one value, so a type with several kinds of device gets none. */
function deviceFacts(prefix: string, [device, ...others]: readonly Accelerator[]): Facts {
  if (!device || others.length > 0) return {};
  return {
    [`${prefix}-name`]: slug(device.name),
    [`${prefix}-manufacturer`]: slug(device.maker),
    [`${prefix}-count`]: device.count,
    [`${prefix}-memory`]: device.memoryMib,
  };
}

function slug(name: string): string {
  return name.toLowerCase().replaceAll(" ", "-");
}
