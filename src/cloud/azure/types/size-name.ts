/** The parts of a size's name, such as `NC24ads_A100_v4`. */
export interface SizeName {
  /** Its first letter. */
  readonly family: string;
  /** The name less its numbers and accelerator: `NCads_v4`. */
  readonly series: string;
  /** The count of vCPUs, but in the oldest series only a rank. */
  readonly number: number;
  readonly isConstrained: boolean;
  /** Its lower-case letters, such as `d` for a local disk. */
  readonly features: string;
  readonly accelerator?: string;
  readonly version: number;
}

const HEAD = /^([A-Z]{1,4})(\d{1,4})(-\d{1,4})?([a-z]*)$/;

export function parseSizeName(size: string): SizeName | undefined {
  const [head = "", ...rest] = size.replace(/_Promo$/i, "").split("_");
  const [, letters, number, constraint, features = ""] = HEAD.exec(head) ?? [];
  if (!letters || !rest.every((part) => /^[a-z\d]+$/i.test(part))) return undefined;
  const version = rest.find((part) => /^v\d\d?$/i.test(part))?.slice(1);
  return {
    family: letters.charAt(0),
    series: `${letters}${features}${version ? `_v${version}` : ""}`,
    number: Number(number),
    isConstrained: constraint !== undefined,
    features,
    // The other parts are variants, as in M416s_8_v2 and ND96is_noIB_H100_v5.
    accelerator: rest.find((part) => /^[A-Z]+\d/.test(part) && !/^V\d$/.test(part)),
    version: Number(version ?? 1),
  };
}
