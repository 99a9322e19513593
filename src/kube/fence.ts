import type { KubeApi } from "./api.js";
import { forwardReads } from "./forward.js";

/** The write was not sent. */
export class FencedError extends Error {
  override name = "FencedError";

  constructor() {
    super("refused to write, since this process is not the leader");
  }
}

/** An API that writes only while `mayWrite` says so, such as while its process holds the lease. */
export function fence(api: KubeApi, mayWrite: () => boolean): KubeApi {
  function check(): void {
    if (!mayWrite()) throw new FencedError();
  }
  const inner = api.checkingWrites?.(check) ?? api;
  async function checked<T>(write: () => Promise<T>): Promise<T> {
    check();
    return write();
  }
  return {
    ...forwardReads(api),
    create: (...call) => checked(() => inner.create(...call)),
    patch: (...call) => checked(() => inner.patch(...call)),
    delete: (...call) => checked(() => inner.delete(...call)),
    evict: (pod) => checked(() => inner.evict(pod)),
  };
}
