import type { Discovery } from "../../cloud/groups.js";
import { InputError } from "../../model/errors.js";
import type { Labels } from "../../model/labels.js";

/** From the values of `--nodes` and of `--node-group-auto-discovery`. */
export function discoveryOf(nodes: readonly string[], specs: readonly string[]): Discovery {
  return { named: nodes.map(namedBy), tagged: specs.map(tagsOf) };
}

function namedBy(text: string): Discovery["named"][number] {
  const [, min, max, name] = /^(\d{1,9}):(\d{1,9}):(.+)$/.exec(text.trim()) ?? [];
  if (name && Number(min) <= Number(max)) return { name, minSize: Number(min), maxSize: Number(max) };
  throw new InputError(`--nodes is ${JSON.stringify(text)}; it must be MIN:MAX:NAME, with MIN no more than MAX`);
}

/** A spec with no tag would match every group of the account. */
function tagsOf(text: string): Labels {
  const tags = (/^asg:tag=(.*)$/.exec(text.trim())?.[1] ?? "").split(",").map((tag) => {
    const [key = "", ...value] = tag.split("=");
    return [key.trim(), value.join("=").trim()] as const;
  });
  if (tags.every(([key]) => key !== "")) return Object.fromEntries(tags);
  throw new InputError(`--node-group-auto-discovery is ${JSON.stringify(text)}; it must be asg:tag=KEY[=VALUE],...`);
}
