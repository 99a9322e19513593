/** The annotations that bear on disruption. */

/** On a node, `true`. On a pod, `true` or a duration from its start. */
export const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
export const DELETION_COST = "controller.kubernetes.io/pod-deletion-cost";
/** On a pool: the IANA time zone of its budgets' schedules. */
export const TIME_ZONE = "dovetail.sh/time-zone";
/** On a pool: `graceful` makes expiry keep to budgets and launch first. */
export const EXPIRY = "dovetail.sh/expiry";
/** On a pod, or on a pool for all its pods: `true` has a lone replica's successor Ready before it is evicted. */
export const SURGE = "dovetail.sh/surge";
