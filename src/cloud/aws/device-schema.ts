import * as z from "zod";
import { flag, int32, int64, text, volumeSize } from "../../api/schema/fields.js";
import {
  allOf,
  anyOf,
  at,
  atMostOne,
  has,
  implies,
  is,
  not,
  type Predicate,
  size,
  some,
  valueAt,
} from "../../api/schema/predicate.js";
import { rule } from "../../api/schema/rule.js";

const ebs = z
  .object({
    deleteOnTermination: flag,
    encrypted: flag,
    iops: int64,
    kmsKeyID: text,
    snapshotID: text,
    throughput: int64.describe("In MiB/s."),
    volumeInitializationRate: int32(100, 300).describe("How fast the snapshot is copied in, in MiB/s."),
    volumeSize,
    volumeType: z.enum(["standard", "io1", "io2", "gp2", "sc1", "st1", "gp3"]),
  })
  .partial()
  .check(
    rule("needs volumeSize or snapshotID", has("volumeSize", "snapshotID")),
    rule(
      "volumeInitializationRate needs a snapshotID",
      implies(has("volumeInitializationRate"), at("snapshotID", not(is("")))),
    ),
  );

export const blockDeviceMappings = z
  .array(
    z
      .object({ deviceName: text, ebs, rootVolume: flag.describe("Whether the kubelet keeps its data here.") })
      .partial(),
  )
  .max(50)
  .check(rule("only one device can be the rootVolume", atMostOne(at("rootVolume", is(true)))));

/** No two items of a list agree in all of `fields`, among those that pass `counted`. */
function distinct(fields: readonly string[], counted: Predicate): Predicate {
  const same = fields.map((field) => `a.${field} == b.${field}`).join(" && ");
  return {
    cel: (list) => `${list}.all(a, !(${counted.cel("a")}) || ${list}.exists_one(b, ${counted.cel("b")} && ${same}))`,
    holds: (list) => {
      const items = Object.values(list ?? []).filter(counted.holds);
      return new Set(items.map((item) => fields.map((field) => valueAt(item, [field])).join())).size === items.length;
    },
  };
}

const isPrimary = allOf(at("networkCardIndex", is(0)), at("deviceIndex", is(0)), at("interfaceType", is("interface")));

export const networkInterfaces = z
  .array(
    z.object({ networkCardIndex: int32(0), deviceIndex: int32(0), interfaceType: z.enum(["interface", "efa-only"]) }),
  )
  .max(150)
  .check(
    rule("needs a primary: card 0, device 0, of type interface", anyOf(size("==", 0), some(isPrimary))),
    rule(
      "two interfaces can't have the same card and device",
      distinct(["networkCardIndex", "deviceIndex"], has("deviceIndex")),
    ),
    rule(
      "a card can have only one efa-only interface",
      distinct(["networkCardIndex"], at("interfaceType", is("efa-only"))),
    ),
  );
