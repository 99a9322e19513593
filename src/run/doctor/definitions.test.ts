import { expect, test } from "vitest";
import { stage } from "../../../test/run/stage.js";
import { provisioningRequestCrd } from "../../api/schema/core-crds.js";
import { provider } from "../../cloud/sim/index.js";
import { parseSettings } from "../settings.js";
import { checkDefinitions } from "./definitions.js";

test("the CRD of ProvisioningRequests is needed only where they are answered", async () => {
  const { cluster } = await stage([]);
  const check = (answers: string) =>
    checkDefinitions({
      kube: cluster.api,
      provider,
      settings: parseSettings({ ENABLE_PROVISIONING_REQUESTS: answers }),
    });
  expect(await check("false")).toEqual([]);
  expect(await check("true")).toEqual([
    {
      level: "error",
      object: "CRD provisioningrequests.autoscaling.x-k8s.io",
      message: expect.stringContaining("dovetail crds --provisioning-requests"),
    },
  ]);
  cluster.apply(provisioningRequestCrd());
  expect(await check("true")).toEqual([]);
});
