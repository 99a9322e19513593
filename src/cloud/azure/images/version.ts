/** Orders dotted numbers, such as `1.34.2` or `202608.06.0`. */
export function compareVersions(a: string, b: string): number {
  return a.localeCompare(b, "en", { numeric: true });
}

interface ImageVersion {
  readonly name: string;
  readonly version: string;
}

/** Reads the id of an image in a shared or community gallery, or the Machine API's `OS-SKU-VERSION`. */
export function parseImageId(id: string): ImageVersion | undefined {
  const [, name, version] = /(?:\/images\/|^AKS\w+-)(\w+)(?:\/versions\/|-)([\d.]+)$/i.exec(id) ?? [];
  return name && version ? { name, version } : undefined;
}
