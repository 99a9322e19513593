import type { Provider } from "../provider.js";
import { offlineCatalog } from "./offline.js";
import { ecsNodeClassCrd, ecsNodeClassSchema, RESERVED_LABELS } from "./schema.js";
import { DEFAULT_REGION, SETTINGS } from "./settings.js";

export const provider: Provider = {
  defaultRegion: DEFAULT_REGION,
  settings: SETTINGS,
  crd: ecsNodeClassCrd,
  nodeClassSchema: ecsNodeClassSchema,
  reservedLabels: RESERVED_LABELS,
  offline: offlineCatalog,
  connect: async (connection) => (await import("./connect.js")).connectAlibaba(connection),
};
