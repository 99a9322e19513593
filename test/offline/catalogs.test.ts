import { describe, expect, test } from "vitest";
import { formatCatalog, parseCatalog } from "../../src/api/catalog/kwok.js";
import { plan } from "../../src/index.js";
import { dovetail, scratch } from "../command.js";
import { pod } from "../objects.js";
import { CAPACITY_TYPE, catalog, oneOf, plainPool } from "./input.js";

const write = scratch();
const ZONE = "topology.kubernetes.io/zone";
const offering = (Price: unknown, more = {}) => ({ Price, Available: true, Requirements: [oneOf(ZONE, "a")], ...more });
const type = (name: string, offerings: object[], more = {}) => ({
  name,
  resources: { cpu: "2", memory: "8Gi" },
  offerings,
  ...more,
});
const tiny = pod("tiny", { cpu: 1 });

describe("a catalog file", () => {
  test("gives a node its resources less the overhead, and 110 pods", async () => {
    const { nodes } = await plan({ objects: [tiny], catalog: [type("plain", [offering(1)])] });
    expect(nodes).toMatchObject([
      { zone: "a", capacityType: "on-demand", allocatable: { cpu: "1900m", memory: "8182Mi", pods: "110" } },
    ]);
  });

  test("never sells an offering that is unavailable or has no price, and says which had none", async () => {
    const types = [
      type("gone", [offering(1, { Available: false })]),
      type("free", [offering("n/a"), offering(-1)]),
      type("dear", [offering(9)]),
    ];
    const { nodes, notes } = await plan({ objects: [plainPool(), tiny], catalog: types });
    expect(nodes).toMatchObject([{ instanceType: "dear", alternatives: [] }]);
    expect(notes).toEqual([expect.stringMatching(/Price is missing, negative or not a number, of free\.$/)]);
  });

  test("may list several zones and capacity types in one offering, in either case", () => {
    const requirements = [oneOf(ZONE, "a", "b"), oneOf(CAPACITY_TYPE, "spot", "on-demand")];
    const [{ offerings }] = parseCatalog([type("plain", [{ price: 1, available: true, requirements }])], "file").types;
    expect(offerings.map(({ zone, capacityType }) => `${zone} ${capacityType}`)).toEqual([
      "a spot",
      "a on-demand",
      "b spot",
      "b on-demand",
    ]);
  });

  test("is read back as it was saved", () => {
    const read = parseCatalog(catalog, "file");
    expect(parseCatalog(JSON.parse(JSON.stringify(formatCatalog(read))), "file")).toEqual(read);
  });

  test("borrows the cloud's labels that a NodePool selects by", async () => {
    const nodeClassRef = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };
    const pool = plainPool(
      "default",
      {},
      { nodeClassRef, requirements: [oneOf("karpenter.k8s.aws/instance-category", "r")] },
    );
    const { nodes, notes } = await plan({
      objects: [pool, tiny],
      catalog: [type("m5.large", [offering(1)]), type("r5.large", [offering(2)])],
    });
    expect(nodes).toMatchObject([{ instanceType: "r5.large" }]);
    expect(notes.join()).toContain("its namesake on aws");
  });

  test.each([
    [{}, "a catalog must be a list of instance types"],
    [[type("a", []), type("a", [])], "instance type a: is listed twice"],
    [[type("a", [offering(1, { Requirements: [] })])], `instance type a: offerings[0]: needs a requirement on ${ZONE}`],
    [[type("a", []), type("b", [], { currency: "CNY" })], "has prices in USD and CNY"],
  ])("is refused with the cause: %#", (json, message) => {
    expect(() => parseCatalog(json, "types.json")).toThrow(`types.json: ${message}`);
  });
});

describe.concurrent("dovetail instance-types", () => {
  test("prints the types that a NodeClass can use, as it sizes them", async () => {
    const terms = [{ tags: { cluster: "shop" } }];
    const selectors = { subnetSelectorTerms: terms, securityGroupSelectorTerms: terms };
    const spec = {
      ...selectors,
      role: "node",
      amiSelectorTerms: [{ alias: "al2023@latest" }],
      kubelet: { maxPods: 17 },
    };
    const file = write("class.json", {
      apiVersion: "karpenter.k8s.aws/v1",
      kind: "EC2NodeClass",
      metadata: { name: "few" },
      spec,
    });
    const { status, stdout, stderr } = await dovetail([
      "instance-types",
      "-f",
      file,
      "--region",
      "eu-west-1",
      "-o",
      "json",
    ]);
    expect(status, stderr).toBe(0);
    expect(JSON.parse(stdout).find(({ name }) => name === "m5.large")).toMatchObject({
      labels: { "kubernetes.io/arch": "amd64" },
      capacity: { cpu: "2", pods: "17" },
      allocatable: { cpu: "1930m" },
      offerings: expect.arrayContaining([{ zone: "eu-west-1a", capacityType: "on-demand", pricePerHour: 0.107 }]),
    });
  });

  test("prints a table for people, and takes the cloud's settings", async () => {
    const { stdout } = await dovetail(["instance-types", "--cloud", "aws", "--reserved-enis", "1"]);
    expect(stdout).toMatch(/^NAME +ARCH +CPU +MEMORY +PODS +ZONES +ON-DEMAND +SPOT\n/);
    expect(stdout).toMatch(/^m5\.large +amd64 +1\.93 +\S+ +20 +\d +\$0\.0960 /m);
  });

  test.each(["instance-types", "save-catalog"])("%s needs a cloud or a NodeClass", async (command) => {
    const stderr = "error: name a cloud with --cloud, or a NodeClass with -f\n";
    expect(await dovetail([command])).toEqual({ status: 2, stdout: "", stderr });
  });
});
