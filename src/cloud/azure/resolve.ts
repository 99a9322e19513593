import { messageOf } from "../../model/errors.js";
import { type Lookup, Unresolved } from "../node-class-conditions.js";
import type { CloudConnection } from "../provider.js";
import type { AzureAccount } from "./account.js";
import { absent, codeOf } from "./errors.js";
import { type ResolvedNodeClass, readNodeClass } from "./node-class.js";
import type { AzureServices } from "./services.js";
import { FIRST_MACHINE_API, hasLaterMachineApi } from "./settings.js";

export function lookupsOf(
  { account, images }: AzureServices,
  connection: CloudConnection,
  nodeClass: ResolvedNodeClass,
): Record<string, Lookup> {
  // A managed control plane's version may have a suffix, which AKS doesn't take for a node.
  const version = connection.cluster().then(({ version }) => /\d+\.\d+(\.\d+)?/.exec(version)?.[0] ?? version);
  return {
    KubernetesVersionReady: async () => ({ kubernetesVersion: await version }),
    ImagesReady: async () => images.resolve(readNodeClass(nodeClass, account.settings, await version)),
    SubnetsReady: () => checkSubnet(account, nodeClass),
    LocalDNSReady: async () => localDnsState(account, nodeClass),
  };
}

async function checkSubnet(
  { arm, settings }: AzureAccount,
  { spec: { vnetSubnetID: id } }: ResolvedNodeClass,
): ReturnType<Lookup> {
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

function localDnsState({ settings }: AzureAccount, { localDns }: ResolvedNodeClass): { localDNSState: string } {
  if (localDns && settings.vms)
    throw new Unresolved("UnsupportedField", "spec.localDNS needs machines (PROVISION_MODE)");
  if (!localDns || hasLaterMachineApi(settings)) return { localDNSState: localDns ? "Enabled" : "Disabled" };
  const message = `spec.localDNS needs an AKS_MACHINE_API_VERSION later than ${FIRST_MACHINE_API}`;
  throw new Unresolved("MachineAPITooOld", message);
}

export async function validate({ account, plainVms }: AzureServices, nodeClass: ResolvedNodeClass): Promise<void> {
  const { vms, unsupported } = account.settings;
  if (unsupported.length > 0)
    throw new Unresolved(
      "UnsupportedSetting",
      `${unsupported.join(" and ")} can't be honoured for ${vms ? "plain VMs" : "machines"} (PROVISION_MODE)`,
    );
  await (vms ? plainVms.network.of(vms, nodeClass) : checkMachinesPool(account));
}

async function checkMachinesPool({ arm, machinesPool, settings }: AzureAccount): Promise<void> {
  const url = `${machinesPool}?api-version=${settings.machineApiVersion}`;
  const pool = await arm.get<{ properties?: { mode?: string } }>("AgentPools_Get", url).catch((error) => {
    if (!/ApiVersion|NoRegisteredProviderFound/i.test(codeOf(error))) return absent(error);
    throw new Unresolved(
      "MachineAPIVersionRefused",
      `AKS_MACHINE_API_VERSION is ${settings.machineApiVersion}: ${messageOf(error)}`,
    );
  });
  if (pool?.properties?.mode === "Machines") return;
  const fault = pool ? "does not have the mode Machines" : "does not exist";
  throw new Unresolved("MachinesPoolNotFound", `the node pool ${machinesPool} (AKS_MACHINES_POOL_NAME) ${fault}`);
}
