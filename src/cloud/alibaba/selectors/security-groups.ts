import { Unresolved } from "../../findings.js";
import { matchesNothing, union } from "../../selectors.js";
import type { Account } from "../account.js";
import type { Blueprint } from "../blueprint.js";
import { absent } from "../errors.js";
import type { EcsNodeClassStatus } from "../schema.js";
import { termQueries } from "./terms.js";

interface Described {
  readonly SecurityGroupId: string;
  readonly SecurityGroupName?: string;
}

export async function resolveSecurityGroups(
  { api }: Account,
  { spec: { securityGroupSelectorTerms: terms } }: Blueprint,
): Promise<Pick<EcsNodeClassStatus, "securityGroups">> {
  const securityGroups = await union(
    termQueries(terms, "SecurityGroup").map(async (query) => {
      const listing = api.ecsPages<Described>("DescribeSecurityGroups", { ...query, MaxResults: 100 }, "SecurityGroup");
      const found = (await listing.catch(absent)) ?? [];
      return found.map(({ SecurityGroupId: id, SecurityGroupName: name }) => ({ id, name }));
    }),
  );
  if (securityGroups.length > 0) return { securityGroups };
  const message = matchesNothing("securityGroupSelectorTerms", terms, "security group");
  throw new Unresolved("SecurityGroupsNotFound", message, { securityGroups });
}
