import { DefaultAzureCredential, type TokenCredential } from "@azure/identity";
import type { ClientOptions } from "@azure-rest/core-client";
import type { Clock } from "../../host/clock.js";
import type { Log } from "../../host/log.js";
import { nodeAgent } from "../../host/network.js";
import type { CloudConnection } from "../provider.js";
import { AzureApi } from "./api.js";
import type { AzureSettings } from "./settings.js";

/** For tests: a static token, and a transport of their own. */
export interface AzureClientOverrides extends Pick<ClientOptions, "httpClient"> {
  readonly credential?: TokenCredential;
}

/** The subscription, and the paths of what the cluster has in it. */
export interface AzureAccount {
  readonly settings: AzureSettings;
  readonly clock: Clock;
  readonly log: Log;
  readonly arm: AzureApi;
  readonly kubernetes: CloudConnection["cluster"];
  /** It is sent no token. */
  readonly retail?: AzureApi;
  readonly subscription: string;
  readonly cluster: string;
  readonly machinesPool: string;
  readonly nodeGroup: string;
}

export function accountOf(
  connection: CloudConnection,
  settings: AzureSettings,
  overrides: AzureClientOverrides = {},
): AzureAccount {
  const agent = nodeAgent();
  // Discovery would ask the public cloud's login host about the one that is configured.
  const credential = overrides.credential ?? new DefaultAzureCredential({ agent, disableInstanceDiscovery: true });
  const options = { agent, httpClient: overrides.httpClient, userAgentOptions: { userAgentPrefix: "dovetail" } };
  // Azure takes any case, but provider ids are built from this path and must be those of the Nodes.
  const subscription = `/subscriptions/${settings.subscription.toLowerCase()}`;
  const cluster = `${subscription}/resourceGroups/${settings.resourceGroup}/providers/Microsoft.ContainerService/managedClusters/${settings.clusterName}`;
  return {
    settings,
    clock: connection.clock,
    log: connection.log,
    kubernetes: () => connection.cluster(),
    arm: new AzureApi(connection, settings.armEndpoint, options, credential),
    retail: settings.pricesEndpoint ? new AzureApi(connection, settings.pricesEndpoint, options) : undefined,
    subscription,
    cluster,
    machinesPool: `${cluster}/agentPools/${settings.machinesPool}`,
    nodeGroup: `${subscription}/resourceGroups/${settings.nodeResourceGroup?.toLowerCase()}`,
  };
}
