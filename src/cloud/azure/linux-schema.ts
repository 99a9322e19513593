import * as z from "zod";
import { flag, int32, text } from "../../api/schema/fields.js";
import { ordered, type Predicate } from "../../api/schema/predicate.js";
import { rule } from "../../api/schema/rule.js";

export const byteSize = text.regex(/^\d+[KMGTPE]i?$/, "must be a whole number with a unit, such as 50Mi");

const usablePorts: Predicate = {
  cel: (range) =>
    `[${range}.split(" ")].all(p, 1024 <= int(p[0]) && int(p[0]) <= 60999 && int(p[0]) <= int(p[1]) && 32768 <= int(p[1]) && int(p[1]) <= 65535)`,
  holds: (range) => {
    const [first = 0, last = 0] = String(range).split(" ").map(Number);
    return 1024 <= first && first <= 60999 && first <= last && 32768 <= last && last <= 65535;
  },
};

const ASCENDING = [
  ["netCoreRmemDefault", "netCoreRmemMax"],
  ["netCoreWmemDefault", "netCoreWmemMax"],
  ["netIPv4NeighDefaultGcThresh1", "netIPv4NeighDefaultGcThresh2"],
  ["netIPv4NeighDefaultGcThresh2", "netIPv4NeighDefaultGcThresh3"],
] as const;

const socketBuffer = int32(212992, 134217728);

/** The drift hash depends on the order of these fields. */
export const sysctls = z
  .object({
    fsAioMaxNr: int32(65536, 6553500),
    fsFileMax: int32(8192, 12000500),
    fsInotifyMaxUserWatches: int32(781250, 2097152),
    fsNrOpen: int32(8192, 20000500),
    kernelThreadsMax: int32(20, 513785),
    netCoreNetdevMaxBacklog: int32(1000, 3240000),
    netCoreOptmemMax: int32(20480, 4194304),
    netCoreRmemDefault: socketBuffer,
    netCoreRmemMax: socketBuffer,
    netCoreSomaxconn: int32(4096, 3240000),
    netCoreWmemDefault: socketBuffer,
    netCoreWmemMax: socketBuffer,
    netIPv4IPLocalPortRange: text
      .regex(/^\d+ \d+$/, "must be two ports with a space between")
      .check(rule("must run up from a port in 1024-60999 to one in 32768-65535", usablePorts)),
    netIPv4NeighDefaultGcThresh1: int32(128, 80000),
    netIPv4NeighDefaultGcThresh2: int32(512, 90000),
    netIPv4NeighDefaultGcThresh3: int32(1024, 100000),
    netIPv4TCPFinTimeout: int32(5, 120),
    netIPv4TCPKeepaliveProbes: int32(1, 15),
    netIPv4TCPKeepaliveTime: int32(30, 432000),
    netIPv4TCPMaxSynBacklog: int32(128, 3240000),
    netIPv4TCPMaxTwBuckets: int32(8000, 1440000),
    netIPv4TCPTwReuse: flag,
    netIPv4TCPKeepaliveIntvl: int32(10, 90),
    netNetfilterNfConntrackBuckets: int32(65536, 524288),
    netNetfilterNfConntrackMax: int32(131072, 2097152),
    vmMaxMapCount: int32(65530, 262144),
    vmSwappiness: int32(0, 100),
    vmVfsCachePressure: int32(0, 100),
  })
  .partial()
  .check(...ASCENDING.map(([low, high]) => rule(`${low} can't be above ${high}`, ordered(low, "<=", high))));

export const linuxOsConfig = z
  .object({
    swapFileSize: byteSize,
    sysctls,
    transparentHugePageDefrag: z.enum(["always", "defer", "defer+madvise", "madvise", "never"]),
    transparentHugePageEnabled: z.enum(["always", "madvise", "never"]),
  })
  .partial();
