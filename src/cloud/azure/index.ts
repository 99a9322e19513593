import type { Provider } from "../provider.js";
import { offlineCatalog } from "./offline.js";
import { aksNodeClassCrd, aksNodeClassSchema, RESERVED_LABELS } from "./schema.js";
import { SETTINGS } from "./settings.js";
import { DEFAULT_REGION } from "./types/built-in.js";

export const provider: Provider = {
  defaultRegion: DEFAULT_REGION,
  settings: SETTINGS,
  crd: aksNodeClassCrd,
  nodeClassSchema: aksNodeClassSchema,
  reservedLabels: RESERVED_LABELS,
  offline: offlineCatalog,
  connect: async (connection) => (await import("./connect.js")).connectAzure(connection),
};
