/** What an EC2 node costs beside its instance. The figures are the list prices of us-east-1, in dollars. */
import type { Burst, CostFacts } from "../../../model/instance-type.js";
import { GIB, parseQuantity } from "../../../model/quantity.js";
import { fromDollars, generationsBehind, HOURS_A_MONTH } from "../../cost-facts.js";
import type { Ec2NodeClassSpec } from "../schema.js";
import type { Prices } from "./market.js";
import type { Shape } from "./shape.js";
import type { NodeSetup } from "./size.js";

type Setup = Pick<NodeSetup, "family" | "blockDeviceMappings"> & Pick<Ec2NodeClassSpec, "associatePublicIPAddress">;
type EbsVolume = NonNullable<NonNullable<Setup["blockDeviceMappings"]>[number]["ebs"]>;

const GIB_A_MONTH = { gp3: 0.08, gp2: 0.1, io1: 0.125, io2: 0.125, st1: 0.045, sc1: 0.015, standard: 0.05 };
const GP3 = { freeIops: 3000, iopsAMonth: 0.005, freeMibps: 125, mibpsAMonth: 0.04 };
const PROVISIONED_IOPS_A_MONTH = 0.065;
/** For a volume whose size only its snapshot or image knows. */
const ASSUMED_GIB = 20;
const ADDRESS_AN_HOUR = 0.005;
const WINDOWS_CPU_AN_HOUR = 0.046;
const CREDITS_CPU_AN_HOUR = { amd64: 0.05, arm64: 0.04, windows: 0.096 };

/** In millicores, for the whole instance. */
const T2_BASELINES = { nano: 50, micro: 100, small: 200, medium: 400, large: 600, xlarge: 900, "2xlarge": 1360 };
const T3_BASELINES = { nano: 100, micro: 200, small: 400, medium: 400, large: 600, xlarge: 1600, "2xlarge": 3200 };

const NEWEST_GENERATION = 8;
/** For the families with numbers of their own: the generation of the C, M and R families that has their processors. */
const GENERATIONS: Readonly<Record<string, number>> = {
  ...{ t1: 1, t2: 4, t3: 5, t4: 6, a1: 4, z1: 5, h1: 4, d2: 4, d3: 5 },
  ...{ x1: 4, x2: 6, i2: 3, i3: 4, i4: 6, im4: 6, is4: 6 },
};

export function costFactsOf(shape: Shape, setup: Setup, { currency, lacksLicence }: Prices): CostFacts {
  const isWindows = setup.family.windowsBuild !== undefined;
  const burst = burstOf(shape, isWindows, currency);
  return {
    extras: {
      disks: fromDollars(disksAMonth(setup) / HOURS_A_MONTH, currency),
      address: setup.associatePublicIPAddress ? fromDollars(ADDRESS_AN_HOUR, currency) : 0,
      licence: isWindows && lacksLicence ? fromDollars(WINDOWS_CPU_AN_HOUR * shape.cpus, currency) : 0,
    },
    ...(burst && { burst }),
    generationsBehind: generationsBehind(NEWEST_GENERATION, generationOf(shape)),
  };
}

function burstOf({ name, arch }: Shape, isWindows: boolean, currency: string): Burst | undefined {
  const [, generation, size = ""] = /^t(\d)[a-z]*\.(.+)$/.exec(name) ?? [];
  if (!generation) return undefined;
  // T2 launches in standard mode, and the later ones in unlimited mode.
  const throttled = Number(generation) <= 2;
  const baselines: Readonly<Record<string, number>> = throttled ? T2_BASELINES : T3_BASELINES;
  const dollars = CREDITS_CPU_AN_HOUR[isWindows ? "windows" : arch === "arm64" ? "arm64" : "amd64"];
  return { baselineCpu: baselines[size] ?? 0, pricePerCpuHour: fromDollars(dollars, currency), throttled };
}

function generationOf({ name }: Shape): number | undefined {
  const [line = "", category = "", number] = /^([a-z]+)(\d+)/.exec(name) ?? [];
  return GENERATIONS[line] ?? (["c", "m", "r", "i", "x"].includes(category) ? Number(number) : undefined);
}

function disksAMonth({ family, blockDeviceMappings = [] }: Setup): number {
  if (blockDeviceMappings.length > 0)
    return blockDeviceMappings.reduce((total, { ebs = {} }) => total + volumeAMonth(ebs), 0);
  return (Object.values(family.disks).reduce((a, b) => a + b, 0) || ASSUMED_GIB) * GIB_A_MONTH.gp3;
}

function volumeAMonth({ volumeSize, volumeType = "gp3", iops = 0, throughput = 0 }: EbsVolume): number {
  const bytes = volumeSize === undefined ? undefined : parseQuantity("ephemeral-storage", volumeSize);
  const storage = (bytes === undefined ? ASSUMED_GIB : Math.ceil(bytes / GIB)) * GIB_A_MONTH[volumeType];
  if (volumeType === "io1" || volumeType === "io2") return storage + iops * PROVISIONED_IOPS_A_MONTH;
  if (volumeType !== "gp3") return storage;
  return (
    storage +
    Math.max(iops - GP3.freeIops, 0) * GP3.iopsAMonth +
    Math.max(throughput - GP3.freeMibps, 0) * GP3.mibpsAMonth
  );
}
