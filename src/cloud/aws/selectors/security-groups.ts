import { DescribeSecurityGroupsCommand } from "@aws-sdk/client-ec2";
import { Unresolved } from "../../findings.js";
import { allPages } from "../../pages.js";
import { matchesNothing, union } from "../../selectors.js";
import type { Account } from "../account.js";
import type { Blueprint } from "../blueprint.js";
import type { Ec2NodeClassStatus } from "../schema.js";
import { termFilters } from "./terms.js";

export async function resolveSecurityGroups(
  { api }: Account,
  { spec }: Blueprint,
): Promise<Pick<Ec2NodeClassStatus, "securityGroups">> {
  const terms = spec.securityGroupSelectorTerms;
  const securityGroups = await union(
    termFilters(terms, "group-id", "group-name").map((Filters) =>
      allPages(async (NextToken) => {
        const page = await api.ec2.send(new DescribeSecurityGroupsCommand({ Filters, MaxResults: 500, NextToken }));
        return [
          page.SecurityGroups?.map(({ GroupId = "", GroupName }) => ({ id: GroupId, name: GroupName })),
          page.NextToken,
        ];
      }),
    ),
  );
  if (securityGroups.length > 0) return { securityGroups };
  const message = matchesNothing("securityGroupSelectorTerms", terms, "security group");
  throw new Unresolved("SecurityGroupsNotFound", message, { securityGroups });
}
