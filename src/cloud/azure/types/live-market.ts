import { CANCELLED } from "../../../host/abort.js";
import { HOUR, MINUTE, SECOND } from "../../../model/duration.js";
import type { CatalogRecipe } from "../../adapter.js";
import { Cached } from "../../cached.js";
import type { AzureAccount } from "../account.js";
import type { ResolvedNodeClass } from "../node-class.js";
import { hasLaterMachineApi } from "../settings.js";
import { builtInPrices } from "./built-in.js";
import { catalogOf } from "./catalog.js";
import type { AzurePrices } from "./offerings.js";
import { retailPrices } from "./retail-prices.js";
import type { Sku } from "./sku.js";
import { readSkus } from "./sku.js";

interface QuotaUsage {
  readonly name?: { readonly value?: string };
  readonly limit?: number;
  readonly currentValue?: number;
}

const PRICES_WAIT_MS = 30 * SECOND;

/** The region's sizes, prices and quota, and each NodeClass's catalog of them. The last good one outlasts an outage. */
export class LiveMarket {
  readonly skus: Cached<readonly Sku[]>;
  /** Free vCPUs by family. */
  readonly quota: Cached<ReadonlyMap<string, number>>;
  private readonly prices: Cached<AzurePrices>;
  private readonly builtIn: AzurePrices;

  constructor(private readonly account: AzureAccount) {
    const { clock, log, retail, settings } = account;
    const builtIn = builtInPrices(settings.region);
    this.builtIn = builtIn;
    const slowly = { clock, log, maxAgeMs: 12 * HOUR, retryMs: 5 * MINUTE };
    this.skus = new Cached({ ...slowly, name: "VM sizes" }, () => loadSkus(account));
    this.prices = new Cached(
      { ...slowly, name: "prices" },
      async () => (retail ? retailPrices(retail, settings.region, clock.now()) : builtIn),
      builtIn,
    );
    this.quota = new Cached({ clock, log, name: "quota", maxAgeMs: 10 * MINUTE }, () => loadQuota(account), new Map());
  }

  async catalog(nodeClass: ResolvedNodeClass): Promise<CatalogRecipe> {
    const [skus, prices, quota] = await Promise.all([
      this.skus.getWithoutWaiting(),
      this.pricesInTime(),
      this.quota.getWithoutWaiting(),
    ]);
    const over = skus
      .filter(({ quotaFamily, cpus }) => cpus > (quota.get(quotaFamily) ?? cpus))
      .map(({ name }) => name);
    return {
      inputs: [skus, prices, JSON.stringify([nodeClass.images, nodeClass.localDns, over])],
      build: () =>
        catalogOf(nodeClass, { region: this.account.settings.region, skus, prices, overQuota: new Set(over) }, []),
    };
  }

  /** Behind a firewall that drops its packets, the first read takes minutes to fail. No launch should wait for that. */
  private async pricesInTime(): Promise<AzurePrices> {
    const { clock, settings } = this.account;
    const read = this.prices.getWithoutWaiting();
    if (!settings.clusterName) return read;
    const waiting = new AbortController();
    const late = clock.sleep(PRICES_WAIT_MS, waiting.signal).then(() => this.builtIn);
    return Promise.race([read, late]).finally(() => waiting.abort(CANCELLED));
  }
}

async function loadSkus({ arm, subscription, settings, log }: AzureAccount): Promise<readonly Sku[]> {
  const filter = encodeURIComponent(`location eq '${settings.region}'`);
  const url = `${subscription}/providers/Microsoft.Compute/skus?api-version=2021-07-01&$filter=${filter}`;
  const { skus, skipped } = readSkus(await arm.list("ResourceSkus_List", url), settings.region);
  for (const sentence of skipped) log.warn({}, sentence);
  if (skus.length === 0) throw new Error(`Azure lists no usable VM size in ${settings.region}`);
  if (hasLaterMachineApi(settings)) return skus;
  return skus.map((sku) => ({ ...sku, sites: sku.sites.map((site) => ({ ...site, ultraSsd: false })) }));
}

async function loadQuota({ arm, subscription, settings }: AzureAccount): Promise<ReadonlyMap<string, number>> {
  const url = `${subscription}/providers/Microsoft.Compute/locations/${settings.region}/usages?api-version=2024-11-01`;
  return new Map(
    (await arm.list<QuotaUsage>("Usage_List", url)).flatMap(({ name, limit, currentValue }) => {
      const free = Number(limit) - Number(currentValue);
      return name?.value && Number.isFinite(free) ? [[name.value.toLowerCase(), free] as const] : [];
    }),
  );
}
