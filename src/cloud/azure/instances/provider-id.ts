/** As the cloud controller writes it on the Node: with the resource group in lower case. */
export function providerIdOf(resourceId: string): string {
  return `azure://${resourceId.replace(/(?<=\/resourceGroups\/)[^/]+/i, (group) => group.toLowerCase())}`;
}

/** The name of the resource that a provider id points to, if it lies directly under the path `parent`. */
export function nameUnder(parent: string, providerId: string): string | undefined {
  const prefix = `azure://${parent}/`;
  const name = providerId.slice(prefix.length);
  return providerId.toLowerCase().startsWith(prefix.toLowerCase()) && /^\w[\w.-]*$/.test(name) ? name : undefined;
}
