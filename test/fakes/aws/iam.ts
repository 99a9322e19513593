import * as iam from "@aws-sdk/client-iam";
import { page } from "../loopback.js";
import { NODE_ROLE } from "./account.js";
import type { FakeAws } from "./aws.js";
import { Refusal } from "./wire.js";

/** Roles and instance profiles. */
export class FakeIam {
  readonly roles = new Set([NODE_ROLE]);
  /** By name. */
  readonly profiles = new Map<string, Partial<iam.InstanceProfile>>();

  constructor(aws: FakeAws) {
    const actions = {
      GetInstanceProfile: (input) => ({ InstanceProfile: this.profile(input) }),
      ListInstanceProfiles: ({ PathPrefix, Marker }) => {
        const found = [...this.profiles.values()].filter(({ Path }) => Path.startsWith(PathPrefix));
        const { items, next } = page(found, Marker, aws.pageSize);
        return { InstanceProfiles: items, IsTruncated: next !== undefined, Marker: next };
      },
      CreateInstanceProfile: (input) => {
        if (this.profiles.has(input.InstanceProfileName)) throw new Refusal("EntityAlreadyExists", "It exists.", 409);
        this.profiles.set(input.InstanceProfileName, { Path: "/", Roles: [], ...input });
      },
      AddRoleToInstanceProfile: (input) => {
        const { RoleName } = input;
        if (!this.roles.has(RoleName))
          throw new Refusal("NoSuchEntity", `The role with name ${RoleName} cannot be found.`, 404);
        if (this.profile(input).Roles.length > 0) throw new Refusal("LimitExceeded", "A profile holds one role.", 409);
        this.profile(input).Roles = [{ RoleName } as iam.Role];
      },
      RemoveRoleFromInstanceProfile: (input) => {
        this.profile(input).Roles = [];
      },
      DeleteInstanceProfile: (input) => {
        if (this.profile(input).Roles.length > 0) throw new Refusal("DeleteConflict", "Remove its roles first.", 409);
        this.profiles.delete(input.InstanceProfileName);
      },
    };
    aws.add({ name: "iam", protocol: "query", sdk: iam, actions });
  }

  private profile({ InstanceProfileName: name }) {
    if (!this.profiles.has(name)) throw new Refusal("NoSuchEntity", `Instance Profile ${name} cannot be found.`, 404);
    return this.profiles.get(name);
  }
}
