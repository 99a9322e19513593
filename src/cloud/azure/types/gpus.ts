export type Distro = "Ubuntu" | "AzureLinux2" | "AzureLinux3";

export interface GpuSupport {
  readonly maker: "nvidia" | "amd";
  readonly distros: readonly Distro[];
}

const UBUNTU: GpuSupport = { maker: "nvidia", distros: ["Ubuntu"] };
const RECENT: GpuSupport = { maker: "nvidia", distros: ["Ubuntu", "AzureLinux3"] };
const EVERY: GpuSupport = { maker: "nvidia", distros: ["Ubuntu", "AzureLinux2", "AzureLinux3"] };
const AMD: GpuSupport = { maker: "amd", distros: ["Ubuntu"] };

/** The GPU sizes that AKS supports, as of August 2026, by their names in lower case. */
const SUPPORTED: readonly (readonly [RegExp, GpuSupport])[] = [
  [/^nc\d+as_t4_v3$/, EVERY],
  [/^nc\d+r?s_v3$/, EVERY],
  [/^nd40(rs_v2|s_v3)$/, EVERY],
  [/^(nc\d+ads_a10_v4|nv\d+adm?s_a10_v5)$/, RECENT],
  [/^(n[cd]\d+[a-z]+_a100(_flex)?|nd96(asr|ams))_v4$/, RECENT],
  [/^n[cd]\d+[a-z]+(_noib|_flex)?_h[12]00_v5$/, RECENT],
  [/^(n[cv]\d+r?|nc\d+r?s_v2|nd\d+r?s|nv\d+s_v3)$/, UBUNTU],
  [/^nd128isr(_ndr_gb200|_gb300)_v6$/, UBUNTU],
  [/^nc\d+l?ds_xl_rtxpro6000bse_v6$/, UBUNTU],
  [/^(nv\d+adm?s_v710|nd96isr?_mi300x)_v5$/, AMD],
];

export function gpuSupport(size: string): GpuSupport | undefined {
  const name = size.toLowerCase().replace(/_promo$/, "");
  return SUPPORTED.find(([pattern]) => pattern.test(name))?.[1];
}
