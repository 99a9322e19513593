import { type Reconciler, withCloud } from "./context.js";
import { runDisruption } from "./disruption/disruption.js";
import { readCatalogs } from "./dry-run/catalogs.js";
import { reportLaunches, reportMoves } from "./dry-run/report.js";
import { drift } from "./lifecycle/drift.js";
import { lifecycle } from "./lifecycle/lifecycle.js";
import { podEvents } from "./lifecycle/pod-events.js";
import { tagging } from "./lifecycle/tagging.js";
import { bound } from "./metrics/bound.js";
import { gauges } from "./metrics/gauges.js";
import { nodeClasses } from "./pools/node-classes.js";
import { overlayStatus } from "./pools/overlay-status.js";
import { poolStatus } from "./pools/pool-status.js";
import { provisioning } from "./provision/provisioner.js";
import { provisioningRequests } from "./requests/requests.js";
import { collection } from "./termination/collection.js";
import { notices } from "./termination/notices.js";
import { protectionEvents } from "./termination/protection-events.js";

/** All that the leader does. Steering is first, since it recovers the places that the others count on. */
export const RECONCILERS: readonly Reconciler[] = [
  ({ steering }) => steering.run(),
  provisioning,
  provisioningRequests,
  runDisruption,
  gauges,
  bound,
  protectionEvents,
  withCloud(nodeClasses),
  withCloud(poolStatus),
  withCloud(overlayStatus),
  withCloud(lifecycle),
  withCloud(tagging),
  withCloud(podEvents),
  withCloud(drift),
  withCloud(notices),
  withCloud(collection),
];

/** In place of those, beside another autoscaler. */
export const DRY_RUN: readonly Reconciler[] = [withCloud(readCatalogs), reportLaunches, reportMoves, gauges, bound];
