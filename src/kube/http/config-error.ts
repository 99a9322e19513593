/** The way to the cluster is wrongly configured. Its message is the whole story, and holds no credential. */
export class KubeconfigError extends Error {
  override name = "KubeconfigError";
}
