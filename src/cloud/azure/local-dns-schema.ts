import * as z from "zod";
import { duration, int32, text, unique } from "../../api/schema/fields.js";
import { allOf, anyOf, at, every, implies, is, matches, not, some } from "../../api/schema/predicate.js";
import { rule } from "../../api/schema/rule.js";

const ZONE_LABEL = "[A-Za-z0-9]([A-Za-z0-9_-]{0,61}[A-Za-z0-9])?";

const inCluster = at("zone", matches(/cluster[.]local$/));
const toCoreDns = at("forwardDestination", is("ClusterCoreDNS"));

const zoneOverride = z
  .object({
    zone: text
      .max(254)
      .regex(new RegExp(`^(\\.|${ZONE_LABEL}(\\.${ZONE_LABEL})*\\.?)$`), "must be a DNS name, or . for all"),
    queryLogging: z.enum(["Error", "Log"]),
    protocol: z.enum(["PreferUDP", "ForceTCP"]),
    forwardDestination: z.enum(["ClusterCoreDNS", "VnetDNS"]),
    forwardPolicy: z.enum(["Sequential", "RoundRobin", "Random"]),
    maxConcurrent: int32(0),
    cacheDuration: duration,
    serveStaleDuration: duration,
    serveStale: z.enum(["Verify", "Immediate", "Disable"]),
  })
  .check(
    rule("a zone under cluster.local must be forwarded to ClusterCoreDNS", implies(inCluster, toCoreDns)),
    rule(
      "serveStale Verify doesn't work with ForceTCP",
      not(allOf(at("serveStale", is("Verify")), at("protocol", is("ForceTCP")))),
    ),
  );

const overrides = unique(z.array(zoneOverride).max(100), "zone").check(
  rule("needs the zones . and cluster.local", allOf(some(at("zone", is("."))), some(at("zone", is("cluster.local"))))),
);

export const localDns = z.object({
  mode: z.enum(["Preferred", "Required", "Disabled"]),
  vnetDNSOverrides: overrides
    .check(
      rule(
        "only zones under cluster.local can be forwarded to ClusterCoreDNS",
        every(anyOf(inCluster, not(toCoreDns))),
      ),
    )
    .describe("For the node, and for pods whose dnsPolicy is Default."),
  kubeDNSOverrides: overrides.describe("For pods whose dnsPolicy is ClusterFirst."),
});
