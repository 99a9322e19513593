/** From Cluster Autoscaler's command line to a controller. */

import { ACCOUNT_SETTINGS, SETTINGS as AWS_SETTINGS, SIZING_SETTINGS } from "../../cloud/aws/settings.js";
import type { CloudConnection, Setting, SettingValues } from "../../cloud/provider.js";
import { flagOf, isSwitch } from "../../cloud/provider.js";
import { loadProvider } from "../../cloud/registry.js";
import { CONFIG_MAP, NODE } from "../../kube/kinds.js";
import { InputError } from "../../model/errors.js";
import { boolean, type Flag, type FlagValues, readFlags, repeated, text } from "../../run/flags.js";
import { discoveryOf } from "../../run/groups/discovery.js";
import { groupSettings, withGroupSettings } from "../../run/groups/settings.js";
import type { Metrics } from "../../run/metrics/metrics.js";
import { parseSettings, type RunSettings, SETTINGS } from "../../run/settings.js";
import type { ControllerCall } from "../controller-process.js";
import { readArguments } from "./arguments.js";
import { PROCESS_FLAGS } from "./flags.js";

/** `--address` has the only port. A Service named `metrics` would set METRICS_PORT to a URL. */
const WITHOUT_NODE_POOLS = [...SETTINGS, ...ACCOUNT_SETTINGS, ...SIZING_SETTINGS].filter(
  ({ variable }) => !variable.endsWith("_PORT"),
);

/** With `servesNodePools` it is a call of `dovetail run` that names groups too. */
export function callOf(args: readonly string[], env: NodeJS.ProcessEnv, servesNodePools: boolean): ControllerCall {
  const table = servesNodePools ? [...SETTINGS, ...AWS_SETTINGS] : WITHOUT_NODE_POOLS;
  // On Cluster Autoscaler's own command line, the gates are those of Kubernetes.
  const flagged = table.filter(({ variable }) => servesNodePools || variable !== "FEATURE_GATES");
  const more = ["context", ...(servesNodePools ? ["cloud"] : [])].map((name) => repeated(name, text, ""));
  const { values, warnings } = readArguments(args, [...flagged.map(toFlag), ...more]);
  const given: SettingValues = Object.fromEntries(
    table.map((each) => [
      each.variable,
      (flagged.includes(each) ? values.get(flagOf(each))?.at(-1) : undefined) ?? env[each.variable],
    ]),
  );
  if (servesNodePools && (values.get("cloud")?.at(-1) ?? env.CLOUD) !== "aws") {
    throw new InputError("--nodes and --node-group-auto-discovery need --cloud aws");
  }
  const flags = readFlags(PROCESS_FLAGS, values);
  const groups = groupSettings(values);
  const discovery = discoveryOf(flags.nodes, flags.discovery);
  return {
    cluster: {
      kubeconfig: flags.kubeconfig || undefined,
      context: values.get("context")?.at(-1),
      updated: servesNodePools ? [] : [NODE, CONFIG_MAP],
    },
    settings: withGroupSettings(runSettings(values, given, servesNodePools), groups),
    cloudName: "aws",
    cloudSettings: given,
    address: flags.address,
    warnings,
    async connect(connection, metrics) {
      const { connectGroups } = await import("../../cloud/aws-groups/connect.js");
      const cloud = await connectGroups(timed(connection, metrics), { discovery, staticTypes: flags.staticTypes });
      return {
        groups: { cloud, settings: groups },
        leases: [{ name: flags.lease, namespace: groups.namespace }],
        ...(servesNodePools
          ? { cloud: await (await loadProvider("aws")).connect(connection) }
          : { component: "cluster-autoscaler" }),
      };
    },
  };
}

/** A flag of Cluster Autoscaler wins over Dovetail's variable for the same thing, and that over the flag's default. */
function runSettings(values: FlagValues, given: SettingValues, servesNodePools: boolean): RunSettings {
  const { qps, verbosity, elects, cutoff, buffers } = readFlags(PROCESS_FLAGS, values);
  const defaults = {
    EXPENDABLE_PODS_PRIORITY_CUTOFF: String(cutoff),
    // Cluster Autoscaler buys no node for a preference.
    ...(!servesNodePools && { METRICS_PORT: "0", HEALTH_PROBE_PORT: "0", PREFERENCE_POLICY: "Ignore" }),
  };
  const settings = parseSettings({
    ...defaults,
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value)),
    ...(values.has("kube-client-qps") && { KUBE_CLIENT_QPS: String(Math.max(Math.ceil(qps), 1)) }),
    ...(verbosity >= 5 && { LOG_LEVEL: "debug" }),
    ...(!elects && { DISABLE_LEADER_ELECTION: "true" }),
  });
  return { ...settings, featureGates: { ...settings.featureGates, ...(buffers && { CapacityBuffer: true }) } };
}

function toFlag(setting: Setting): Flag {
  return repeated<unknown>(flagOf(setting), isSwitch(setting) ? boolean : text, setting.description);
}

function timed(connection: CloudConnection, metrics: Metrics): CloudConnection {
  return {
    ...connection,
    observe(call) {
      connection.observe(call);
      const labels = { endpoint: call.name, status: call.error ?? "success" };
      metrics.observe("cluster_autoscaler_aws_request_duration_seconds", labels, call.seconds);
    },
  };
}
