import type { Cloud } from "../cloud.js";
import type { Connection } from "../provider.js";
export async function connectAzure(_connection: Connection): Promise<Cloud> {
  throw new Error("Azure can only be planned for so far");
}
