import { kwokNodeClassCrd } from "../../api/schema/kwok-node-class.js";
import { InputError } from "../../model/errors.js";
import type { Provider, Setting } from "../provider.js";
import { SettingReader } from "../settings.js";
import { simClient } from "./client.js";
import { simCloud } from "./cloud.js";

const SETTINGS: readonly Setting[] = [{ variable: "SIM_URL", description: "The address of dovetail sim-cloud" }];

export const provider: Provider = {
  defaultRegion: "sim",
  settings: SETTINGS,
  crd: kwokNodeClassCrd,

  async offline() {
    throw new InputError("a KWOKNodeClass has no instance types of its own; name a file of them with --catalog");
  },

  async connect(connection) {
    const url = new SettingReader(SETTINGS, connection.settings).parsed(
      "SIM_URL",
      "like http://127.0.0.1:8090",
      (text) => (text.startsWith("http://") && URL.canParse(text) ? new URL(text) : undefined),
    );
    return simCloud(simClient(url, connection), connection);
  },
};
