import type { KubeApi } from "./api.js";

/** The reading half of `api`, for a wrapper that changes only the writing half. */
export function forwardReads(api: KubeApi): Pick<KubeApi, "get" | "list" | "watch" | "version"> {
  return {
    get: (...call) => api.get(...call),
    list: (...call) => api.list(...call),
    watch: (...call) => api.watch(...call),
    version: () => api.version(),
  };
}
