import * as z from "zod";
import { groupBy } from "../../../model/group-by.js";
import { MIB } from "../../../model/quantity.js";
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

export type Distro = "Ubuntu" | "AzureLinux2" | "AzureLinux3";

interface GpuSupport {
  readonly maker: "nvidia" | "amd";
  readonly distros: readonly Distro[];
}

const UBUNTU: GpuSupport = { maker: "nvidia", distros: ["Ubuntu"] };
const RECENT: GpuSupport = { maker: "nvidia", distros: ["Ubuntu", "AzureLinux3"] };
const EVERY: GpuSupport = { maker: "nvidia", distros: ["Ubuntu", "AzureLinux2", "AzureLinux3"] };
const AMD: GpuSupport = { maker: "amd", distros: ["Ubuntu"] };

/** The GPU sizes that AKS supports, as of August 2026, by their names in lower case. */
const SUPPORTED: readonly (readonly [RegExp, GpuSupport])[] = [
  [/^nc\d+as_t4_v3$/, EVERY],
  [/^nc\d+r?s_v3$/, EVERY],
  [/^nd40(rs_v2|s_v3)$/, EVERY],
  [/^(nc\d+ads_a10_v4|nv\d+adm?s_a10_v5)$/, RECENT],
  [/^(n[cd]\d+[a-z]+_a100(_flex)?|nd96(asr|ams))_v4$/, RECENT],
  [/^n[cd]\d+[a-z]+(_noib|_flex)?_h[12]00_v5$/, RECENT],
  [/^(n[cv]\d+r?|nc\d+r?s_v2|nd\d+r?s|nv\d+s_v3)$/, UBUNTU],
  [/^nd128isr(_ndr_gb200|_gb300)_v6$/, UBUNTU],
  [/^nc\d+l?ds_xl_rtxpro6000bse_v6$/, UBUNTU],
  [/^(nv\d+adm?s_v710|nd96isr?_mi300x)_v5$/, AMD],
];

function gpuSupport(size: string): GpuSupport | undefined {
  const name = size.toLowerCase().replace(/_promo$/, "");
  return SUPPORTED.find(([pattern]) => pattern.test(name))?.[1];
}

interface SkuList {
  readonly skus: readonly Sku[];
  /** A sentence for each entry that could not be read. */
  readonly skipped: readonly string[];
}

type SkuEntry = { readonly resourceType?: unknown; readonly name?: unknown; readonly locations?: unknown } | null;

/** The usable sizes among the entries of Resource SKUs. One bad entry never costs the others. */
export function readSkus(entries: readonly unknown[], region: string): SkuList {
  const machines = (entries as SkuEntry[]).filter((entry) => /^virtualMachines$/i.test(String(entry?.resourceType)));
  const isLocal = (entry: SkuEntry): boolean => String(entry?.locations).toLowerCase().split(",").includes(region);
  const skus: Sku[] = [];
  const skipped: string[] = [];
  // A list that was not filtered by location has each size once for each region.
  for (const [name, copies] of groupBy(machines, (entry) => String(entry?.name ?? ""))) {
    try {
      const sku = skuOf(copies.find(isLocal) ?? copies[0], region);
      if (sku) skus.push(sku);
    } catch (error) {
      if (!(error instanceof UnreadableSku)) throw error;
      skipped.push(`The size ${JSON.stringify(name)} is skipped: ${error.message}.`);
    }
  }
  return { skus: skus.sort((a, b) => (a.name < b.name ? -1 : 1)), skipped };
}
