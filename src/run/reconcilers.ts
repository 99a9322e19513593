import { type Reconciler, withCloud } from "./context.js";
import { runDisruption } from "./disruption/disruption.js";
import { drift } from "./lifecycle/drift.js";
import { lifecycle } from "./lifecycle/lifecycle.js";
import { podEvents } from "./lifecycle/pod-events.js";
import { tagging } from "./lifecycle/tagging.js";
import { gauges } from "./metrics/gauges.js";
import { nodeClasses } from "./pools/node-classes.js";
import { overlayStatus, poolStatus } from "./pools/pool-status.js";
import { provisioning } from "./provision/provisioner.js";
import { collection } from "./termination/collection.js";
import { notices } from "./termination/notices.js";

/** All that the leader does. Steering is first, since it recovers the places that the others count on. */
export const RECONCILERS: readonly Reconciler[] = [
  ({ steering }) => steering.run(),
  provisioning,
  runDisruption,
  gauges,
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
