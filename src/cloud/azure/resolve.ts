import type { NodeClass, Resolution } from "../cloud.js";
import { invalidSpec, type Lookup, resolveAll, Unresolved } from "../findings.js";
import type { Connection } from "../provider.js";
import type { Account } from "./account.js";
import { type Blueprint, readBlueprint } from "./blueprint.js";
import { absent, isDenied } from "./errors.js";
import { stampAksNodeClass } from "./hash.js";
import type { Parts } from "./parts.js";
import { FIRST_MACHINE_API, hasLaterMachineApi } from "./settings.js";

export async function resolve(
  { account, images }: Parts,
  connection: Connection,
  nodeClass: NodeClass,
): Promise<Resolution> {
  let blueprint: Blueprint;
  try {
    blueprint = readBlueprint(nodeClass, account.settings);
  } catch (error) {
    return invalidSpec(nodeClass, error);
  }
  // A managed control plane's version may have a suffix, which AKS doesn't take for a node.
  const version = connection.cluster().then(({ version }) => /\d+\.\d+(\.\d+)?/.exec(version)?.[0] ?? version);
  const lookups: Record<string, Lookup> = {
    KubernetesVersionReady: async () => ({ kubernetesVersion: await version }),
    ImagesReady: async () => images.resolve(readBlueprint(nodeClass, account.settings, await version)),
    SubnetsReady: () => checkSubnet(account, blueprint),
    LocalDNSReady: async () => localDnsState(account, blueprint),
    ValidationSucceeded: () => checkMachinesPool(account),
  };
  const { annotations, warning } = stampAksNodeClass(nodeClass);
  if (warning) account.log.warn({ nodeClass: nodeClass.metadata.name }, warning);
  return { ...(await resolveAll(nodeClass, lookups, isDenied)), annotations };
}

async function checkSubnet({ arm, settings }: Account, { spec: { vnetSubnetID: id } }: Blueprint): ReturnType<Lookup> {
  if (!id) return {};
  const networkOf = (subnet: string): string => subnet.toLowerCase().replace(/\/subnets\/[^/]+$/, "");
  if (settings.subnetId && networkOf(id) !== networkOf(settings.subnetId)) {
    throw new Unresolved(
      "SubnetIDInvalid",
      `spec.vnetSubnetID is not in the network of the cluster's ${settings.subnetId}`,
    );
  }
  const parts = id.split("/");
  if (parts.some((part) => /^\.+$/.test(part)))
    throw new Unresolved("SubnetIDInvalid", "spec.vnetSubnetID has a name of only dots");
  const url = `${parts.map(encodeURIComponent).join("/")}?api-version=2024-05-01`;
  if (await arm.get("Subnets_Get", url).catch(absent)) return {};
  throw new Unresolved("SubnetNotFound", `there is no subnet ${id}`);
}

function localDnsState({ settings }: Account, { localDns }: Blueprint): { localDNSState: string } {
  if (!localDns || hasLaterMachineApi(settings)) return { localDNSState: localDns ? "Enabled" : "Disabled" };
  const message = `spec.localDNS needs an AKS_MACHINE_API_VERSION later than ${FIRST_MACHINE_API}`;
  throw new Unresolved("MachineAPITooOld", message);
}

async function checkMachinesPool({ arm, machinesPool, settings }: Account): ReturnType<Lookup> {
  const url = `${machinesPool}?api-version=${settings.machineApiVersion}`;
  const pool = await arm.get<{ properties?: { mode?: string } }>("AgentPools_Get", url).catch(absent);
  if (pool?.properties?.mode === "Machines") return {};
  const fault = pool ? "does not have the mode Machines" : "does not exist";
  throw new Unresolved("MachinesPoolNotFound", `the node pool ${machinesPool} (AKS_MACHINES_POOL_NAME) ${fault}`);
}
