import { Inventory } from "../../api/inventory.js";
import { readObjects } from "../files/objects.js";

export interface FileOptions {
  readonly filename?: readonly string[];
  readonly recursive?: boolean;
}

/** Adds the objects of `-f` to an inventory. */
export async function readInventory(
  { filename = [], recursive }: FileOptions,
  inventory = new Inventory(),
): Promise<Inventory> {
  await readObjects(filename, (object, source) => inventory.add(object, source), {
    recursive,
    onSkipped: (file) => inventory.notes.add(`Passed over ${file}, which holds no Kubernetes object.`),
  });
  return inventory;
}
