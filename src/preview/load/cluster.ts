import type { Inventory } from "../../api/inventory.js";
import { toPool } from "../../api/pool/pool.js";
import { assemble } from "../../api/snapshot.js";
import { InputError } from "../../model/errors.js";
import type { Catalog } from "../../model/instance-type.js";
import { memo } from "../../model/memo.js";
import type { PodShape } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Pricing } from "../../report/plan-report.js";
import { borrowLabels, lackingLabels } from "./borrowed-labels.js";
import { withGroups } from "./groups.js";
import { orphansOf, withInferredPools } from "./inferred-pools.js";
import { BuiltInCatalogs, type MarketOptions } from "./market.js";
import { cloudOfNodes, type Launcher, readNodePools } from "./node-pools.js";
import { withObservations } from "./observed.js";
import { withOverlays } from "./overlays.js";

export interface LoadedCluster {
  readonly snapshot: Snapshot;
  readonly pricing: Pricing;
  /** A sentence for each thing that was assumed or left out. */
  readonly notes: readonly string[];
  /** The older spellings of node labels that some selector uses. */
  readonly aliases: readonly string[];
}

interface ClusterOptions extends MarketOptions {
  /** Where NodePools are missing, makes pools from the nodes rather than assume one that allows any type. */
  readonly infersPools?: boolean;
}

/** The cluster that an inventory describes, with the instance types and prices of its pools. */
export async function loadCluster(inventory: Inventory, options: ClusterOptions): Promise<LoadedCluster> {
  const infers = options.infersPools && inventory.all("Node").length > 0;
  const builtIn = new BuiltInCatalogs(options, inventory);
  const launchers =
    (infers || options.groups !== undefined) && inventory.all("NodePool").length === 0
      ? []
      : await readNodePools(inventory, options);
  const catalogs = new Set<Catalog>();
  // A catalog's types lack the resources that a cloud's webhooks would ask for.
  const nodeClassGroups = options.catalog
    ? []
    : launchers.map(({ nodePool }) => nodePool.spec.template.spec.nodeClassRef.group);
  let snapshot = await assemble(
    inventory,
    async (shapes) => {
      const pools: Pool[] = [];
      const borrowed = new Map<string, Pool["instanceTypes"]>();
      for (const launcher of launchers) {
        const catalog = options.catalog ?? (await builtIn.of(launcher.cloud ?? "", launcher.nodeClass));
        catalogs.add(catalog);
        const pool = toPool(launcher.nodePool, catalog.types);
        pools.push(
          options.catalog
            ? await withCloudLabels(pool, launcher, { shapes, builtIn, borrowed, notes: inventory.notes })
            : pool,
        );
      }
      return withOverlays(pools, inventory);
    },
    nodeClassGroups,
  );
  if (options.groups !== undefined) {
    const added = await withGroups(snapshot, options.groups, options);
    catalogs.add(added.catalog);
    snapshot = added.snapshot;
  }
  if (infers && orphansOf(snapshot).length > 0) {
    const catalog =
      options.catalog ?? (await builtIn.of(options.cloud ?? cloudOfNodes(inventory, options) ?? "", undefined));
    catalogs.add(catalog);
    snapshot = withInferredPools(snapshot, catalog, inventory);
  }
  snapshot = withObservations(snapshot, inventory, launchers);
  if (inventory.all("DeviceClass").length > 0 || snapshot.pods.some(({ shape }) => shape.resourceClaims))
    snapshot = (await import("../../api/devices/input.js")).withDevices(snapshot, inventory);
  const notes = new Set([...inventory.notes, ...[...catalogs].flatMap((catalog) => catalog.notes)]);
  return { snapshot, pricing: pricingOf([...catalogs]), notes: [...notes], aliases: [...inventory.aliasesInUse] };
}

interface Borrowing {
  readonly shapes: ReadonlySet<PodShape>;
  readonly builtIn: BuiltInCatalogs;
  /** So that pools which borrow alike still share one list of types. */
  readonly borrowed: Map<string, Pool["instanceTypes"]>;
  readonly notes: Set<string>;
}

/** A plain catalog has no `instance-family` and the like, though most real NodePools select by them. */
async function withCloudLabels(
  pool: Pool,
  { cloud }: Launcher,
  { shapes, builtIn, borrowed, notes }: Borrowing,
): Promise<Pool> {
  const keys = lackingLabels(pool, shapes);
  if (keys.length === 0) return pool;
  // A cloud with no catalog of its own refuses, and has nothing to lend.
  const lenders = cloud
    ? await builtIn.of(cloud, undefined).then(
        ({ types }) => types,
        () => [],
      )
    : [];
  const instanceTypes = memo(borrowed, `${cloud} ${keys}`, () => borrowLabels(pool.instanceTypes, lenders, keys));
  const absent = lackingLabels({ ...pool, instanceTypes }, shapes);
  const found = keys.filter((key) => !absent.includes(key));
  if (found.length > 0)
    notes.add(`The catalog lacks ${found.join(", ")}; each type has the values of its namesake on ${cloud}.`);
  if (absent.length > 0)
    notes.add(`No type in the catalog has ${absent.join(", ")}, so no node does. A type can have "labels".`);
  return { ...pool, instanceTypes };
}

function pricingOf(catalogs: readonly Catalog[]): Pricing {
  const distinct = (field: keyof Pricing): string[] => [
    ...new Set(catalogs.flatMap((catalog) => catalog[field] ?? [])),
  ];
  const [currency = "USD", other] = distinct("currency");
  if (other)
    throw new InputError(`the NodePools are priced in ${currency} and ${other}; plan each cloud's on their own`);
  return {
    currency,
    region: distinct("region").join(", ") || undefined,
    pricesAsOf: distinct("pricesAsOf").join(", ") || undefined,
  };
}
