/** The ConfigMap of the priority expander. */
import { load } from "js-yaml";
import * as z from "zod";
import type { KubeObject } from "../../kube/api.js";
import { CONFIG_MAP } from "../../kube/kinds.js";
import { messageOf } from "../../model/errors.js";
import type { Uses } from "../uses.js";
import type { Groups } from "./groups.js";

interface GroupPrioritiesDeps extends Uses<"kube" | "log" | "events"> {
  readonly groups: Groups;
}

const NAME = "cluster-autoscaler-priority-expander";
const schema = z.record(z.string().regex(/^-?\d+$/), z.array(z.coerce.string()));

export class Priorities {
  private text?: string | null = null;

  constructor(private readonly deps: GroupPrioritiesDeps) {}

  /** With no ConfigMap, or a bad one, the expander prefers no group. A failed read keeps the last. */
  async refresh(): Promise<void> {
    const { groups, kube, events, log } = this.deps;
    const { expanders, namespace } = groups.settings;
    if (!expanders.includes("priority")) return;
    const map = await kube.get<KubeObject & { data?: { priorities?: string } }>(CONFIG_MAP, { namespace, name: NAME });
    if (map?.data?.priorities === this.text) return;
    this.text = map?.data?.priorities;
    groups.touch();
    try {
      groups.priorityOf = prioritiesIn(this.text);
    } catch (error) {
      groups.priorityOf = () => undefined;
      const message = `ConfigMap ${namespace}/${NAME}: ${messageOf(error)}, so no group has priority`;
      log.warn({}, message);
      if (map)
        events.record({
          kind: CONFIG_MAP,
          object: map.metadata,
          type: "Warning",
          reason: "PriorityConfigMapInvalid",
          message,
        });
    }
  }
}

function prioritiesIn(text: string | undefined): (group: string) => number | undefined {
  if (text === undefined) throw new Error("it is missing, or has no key priorities");
  const { data } = schema.safeParse(load(text));
  if (!data) throw new Error("priorities must map whole numbers to lists of patterns");
  const levels = Object.entries(data).map(([priority, patterns]) => ({
    priority: Number(priority),
    patterns: patterns.map(goPattern),
  }));
  levels.sort((a, b) => b.priority - a.priority);
  return (group) => levels.find(({ patterns }) => patterns.some((pattern) => pattern.test(group)))?.priority;
}

/** Go gives a pattern's flags at its start. */
function goPattern(source: string): RegExp {
  const [prefix = "", flags] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  return new RegExp(source.slice(prefix.length), flags);
}
