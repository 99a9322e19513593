import * as z from "zod";
import { MIB } from "../../../model/quantity.js";
import { type GpuSupport, gpuSupport } from "./gpus.js";
import { parseSizeName, type SizeName } from "./size-name.js";

/** A local disk that can hold an ephemeral OS disk. */
interface LocalDisk {
  readonly placement: "NvmeDisk" | "CacheDisk" | "ResourceDisk";
  readonly bytes: number;
}

/** A VM size that AKS can run. */
export interface Sku {
  readonly name: string;
  readonly size: SizeName;
  /** The quota that it draws on, in lower case. */
  readonly quotaFamily: string;
  readonly cpus: number;
  readonly memoryGib: number;
  readonly arch: "amd64" | "arm64";
  readonly gpu?: GpuSupport & { readonly count: number };
  /** Hyper-V generations: `1`, `2` or both. */
  readonly generations: readonly string[];
  /** Its capabilities that are True, in lower case. */
  readonly traits: ReadonlySet<string>;
  readonly isNvmeOnly: boolean;
  /** In Azure's order of preference. */
  readonly localDisks: readonly LocalDisk[];
  /** Where the subscription may launch it. One with no zone is regional. */
  readonly sites: readonly { readonly zone?: string; readonly ultraSsd: boolean }[];
}

/** `az vm list-skus` writes null where the API leaves a field out. */
const listOf = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const texts = listOf(z.string());
const capabilities = listOf(z.object({ name: z.string(), value: z.coerce.string() })).transform(
  (pairs) => new Map(pairs.map(({ name, value }) => [name.toLowerCase(), value.trim().toLowerCase()])),
);

const resourceSku = z.object({
  name: z.string().regex(/^\w[\w-]{0,62}$/),
  size: z.string(),
  family: z.string().nullish(),
  locations: texts,
  locationInfo: listOf(
    z.object({
      location: z.string(),
      zones: texts,
      // The specification says `name`, and the service has long written `Name`.
      zoneDetails: listOf(z.object({ name: texts, Name: texts, capabilities })),
    }),
  ),
  capabilities,
  restrictions: listOf(
    z.object({
      type: z.string(),
      values: texts,
      restrictionInfo: z.object({ locations: texts, zones: texts }).nullish(),
    }),
  ),
});

type ResourceSku = z.output<typeof resourceSku>;
type Capabilities = ResourceSku["capabilities"];

const ARCHITECTURES: ReadonlyMap<string, Sku["arch"]> = new Map([
  ["x64", "amd64"],
  ["arm64", "arm64"],
]);
const NOT_ON_AKS = /^(Standard_(A0|A1|A1_v2|B1m?s|F1s?|E64is?_v3)|Basic_A[0-4])$/i;
const LEAST_CPUS = 2;
const LEAST_MEMORY_GIB = 3.5;

/** A field is missing or makes no sense, as opposed to a size that is well described and no use to AKS. */
export class UnreadableSku extends Error {}

/** One `virtualMachines` entry of Resource SKUs. Undefined if AKS or the subscription can't use it. */
export function skuOf(entry: unknown, region: string): Sku | undefined {
  const { data: raw, error } = resourceSku.safeParse(entry);
  if (!raw) throw new UnreadableSku(`its ${error.issues[0]?.path.join(".")} is missing or unreadable`);
  const { name, capabilities: has } = raw;
  const size = parseSizeName(raw.size);
  if (!size) throw new UnreadableSku(`its size ${JSON.stringify(raw.size)} is unreadable`);
  const arch = ARCHITECTURES.get(has.get("cpuarchitecturetype") ?? "x64");
  if (!arch) throw new UnreadableSku("its CpuArchitectureType is neither x64 nor Arm64");
  const [cpus, memoryGib, gpus] = [amount(has, "vCPUs"), amount(has, "MemoryGB"), amount(has, "GPUs", 0)];
  const support = gpuSupport(raw.size);

  if (cpus < LEAST_CPUS || memoryGib < LEAST_MEMORY_GIB || NOT_ON_AKS.test(name)) return undefined;
  if (size.isConstrained || /^[DE]C/.test(raw.size) || (gpus > 0 && !support)) return undefined;
  if (restrictionsOf(raw, "location", region).length > 0) return undefined;
  const controllers = has.get("diskcontrollertypes") ?? "";
  return {
    name,
    size,
    quotaFamily: (raw.family ?? size.series).toLowerCase(),
    cpus,
    memoryGib,
    arch,
    gpu: support && { ...support, count: Math.ceil(gpus) },
    generations: (has.get("hypervgenerations") ?? "v1").match(/\d/g) ?? [],
    traits: new Set([...has].flatMap(([trait, value]) => (value === "true" ? trait : []))),
    isNvmeOnly: controllers.includes("nvme") && !controllers.includes("scsi"),
    localDisks: localDisksOf(has),
    sites: sitesOf(raw, region),
  };
}

function amount(has: Capabilities, name: string, whenAbsent?: number): number {
  const text = has.get(name.toLowerCase());
  if (text === undefined && whenAbsent !== undefined) return whenAbsent;
  if (!/^\d{1,15}(\.\d+)?$/.test(text ?? "")) throw new UnreadableSku(`its ${name} is missing or not a number`);
  return Number(text);
}

function localDisksOf(has: Capabilities): LocalDisk[] {
  if (has.get("ephemeralosdisksupported") !== "true") return [];
  // Replies from before NVMe placement list no placements.
  const allowed = has.get("supportedephemeralosdiskplacements") ?? "cachedisk,resourcedisk";
  const disks: LocalDisk[] = [
    { placement: "NvmeDisk", bytes: amount(has, "NvmeDiskSizeInMiB", 0) * MIB },
    { placement: "CacheDisk", bytes: amount(has, "CachedDiskBytes", 0) },
    { placement: "ResourceDisk", bytes: amount(has, "MaxResourceVolumeMB", 0) * MIB },
  ];
  return disks.filter(({ placement, bytes }) => bytes > 0 && allowed.includes(placement.toLowerCase()));
}

function restrictionsOf(raw: ResourceSku, kind: string, region: string): ResourceSku["restrictions"] {
  return raw.restrictions.filter(
    ({ type, values, restrictionInfo }) =>
      type.toLowerCase() === kind && isAmong([...values, ...(restrictionInfo?.locations ?? [])], region),
  );
}

function sitesOf(raw: ResourceSku, region: string): Sku["sites"] {
  const infos = raw.locationInfo.filter(({ location }) => isAmong([location], region));
  if (infos.length === 0 && !isAmong(raw.locations, region)) return [];
  const closed = restrictionsOf(raw, "zone", region).flatMap(({ restrictionInfo }) => restrictionInfo?.zones ?? []);
  const open = [...new Set(infos.flatMap(({ zones }) => zones))].filter((zone) => !closed.includes(zone)).sort();
  // A size that is closed in every zone must not come back as a regional one, which would be a domain of its own.
  if (open.length === 0 && closed.length > 0) return [];
  const hasUltra = (has: Capabilities): boolean => has.get("ultrassdavailable") === "true";
  const ultraZones = infos
    .flatMap(({ zoneDetails }) => zoneDetails)
    .flatMap((detail) => (hasUltra(detail.capabilities) ? [...detail.name, ...detail.Name] : []));
  return [
    ...open.map((zone) => ({ zone, ultraSsd: ultraZones.includes(zone) })),
    { ultraSsd: hasUltra(raw.capabilities) },
  ];
}

function isAmong(locations: readonly string[], region: string): boolean {
  return locations.some((location) => location.toLowerCase() === region);
}
