import { Refusal } from "./wire.js";

export interface Tag {
  Key?: string;
  Value?: string;
}

export function tags(map: Record<string, string> = {}): Tag[] {
  return Object.entries(map).map(([Key, Value]) => ({ Key, Value }));
}

/** Those of a request's `TagSpecifications` that are for one type of resource. */
export function tagsFor(type: string, specifications = []): Tag[] {
  return specifications.find(({ ResourceType }) => ResourceType === type)?.Tags ?? [];
}

/** EC2's filters: all must match, each by any of its values, which may have wildcards. */
export function filtered<T extends { Tags?: Tag[] }>(
  items: readonly T[],
  filters: readonly { Name: string; Values: string[] }[] = [],
  fields: Record<string, (item: T) => unknown> = {},
): T[] {
  const tests = filters.map(({ Name, Values = [] }) => {
    if (Values.length > 200) throw new Refusal("FilterLimitExceeded");
    const field = fields[Name] ?? tagField(Name);
    const patterns = Values.map((value) =>
      value
        .replace(/[^\w*?]/g, "\\$&")
        .replaceAll("*", ".*")
        .replaceAll("?", "."),
    );
    const pattern = new RegExp(`^(${patterns.join("|")})$`, "s");
    return (item: T) => [field(item) ?? []].flat().some((value) => pattern.test(String(value)));
  });
  return items.filter((item) => tests.every((test) => test(item)));
}

function tagField(name: string): (item: { Tags?: Tag[] }) => unknown {
  if (name === "tag-key") return ({ Tags }) => Tags?.map(({ Key }) => Key);
  if (name.startsWith("tag:")) return ({ Tags }) => Tags?.find(({ Key }) => `tag:${Key}` === name)?.Value;
  throw new Refusal("InvalidParameterValue", `The filter '${name}' is invalid`);
}
