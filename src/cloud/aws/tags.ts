import type { Filter } from "@aws-sdk/client-ec2";
import type { Labels } from "../../model/labels.js";

export function tagList(tags: Labels): { Key: string; Value: string }[] {
  return Object.keys(tags)
    .sort()
    .map((Key) => ({ Key, Value: tags[Key] ?? "" }));
}

export function tagMap(tags: readonly { Key?: string; Value?: string }[] = []): Labels {
  return Object.fromEntries(tags.map(({ Key = "", Value = "" }) => [Key, Value]));
}

/** The value `*` asks only that the tag is there. */
export function tagFilters(tags: Labels = {}): Filter[] {
  return tagList(tags).map(({ Key, Value }) => (Value === "*" ? filter("tag-key", Key) : filter(`tag:${Key}`, Value)));
}

export function filter(Name: string, ...Values: string[]): Filter {
  return { Name, Values };
}
