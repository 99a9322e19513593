import type { Provider } from "../provider.js";
import { offlineCatalog } from "./offline.js";
import { ec2NodeClassCrd, ec2NodeClassSchema, RESERVED_LABELS } from "./schema.js";
import { SETTINGS } from "./settings.js";
import { DEFAULT_REGION } from "./types/built-in.js";

export const provider: Provider = {
  defaultRegion: DEFAULT_REGION,
  settings: SETTINGS,
  crd: ec2NodeClassCrd,
  nodeClassSchema: ec2NodeClassSchema,
  reservedLabels: RESERVED_LABELS,
  offline: offlineCatalog,
  connect: async (connection) => (await import("./connect.js")).connectAws(connection),
};
