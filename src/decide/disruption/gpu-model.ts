/** A pod that runs on one model of GPU may be far slower on another, or not fit its memory, so a move keeps the model. */

import { GPU_CHANGE } from "../../model/annotations.js";
import { INSTANCE_TYPE, type Labels } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import { usesAccelerator } from "../../model/move-cost.js";
import type { Pod, PodShape } from "../../model/pod.js";
import type { Snapshot } from "../../model/snapshot.js";
import { pin } from "./pins.js";

/** The clouds' labels for the model. */
const MODEL_LABEL = /\/((instance|sku)-(gpu|accelerator)-name|accelerator)$/;

export class GpuModels {
  private readonly typesByModel = new Map<string, string[]>();
  private labelsByNode?: ReadonlyMap<string, Labels>;

  constructor(private readonly snapshot: Snapshot) {}

  /** The pod, held to the instance types of its model, unless its owner allows others or no pool has that model any more. */
  keep(pod: Pod): Pod {
    if (pod.annotations?.[GPU_CHANGE] === "allow" || !usesAccelerator(pod) || namesModels(pod.shape)) return pod;
    this.labelsByNode ??= new Map(this.snapshot.nodes.map(({ name, labels }) => [name, labels]));
    const own = this.labelsByNode.get(pod.nodeName ?? "")?.[INSTANCE_TYPE];
    const values = own === undefined ? [] : this.typesLike(own, this.labelsByNode.get(pod.nodeName ?? "") ?? {});
    return values.length === 0 ? pod : pin(pod, INSTANCE_TYPE, values);
  }

  private typesLike(name: string, labels: Labels): string[] {
    return memo(this.typesByModel, name, () => {
      const types = [...new Set(this.snapshot.pools.map(({ instanceTypes }) => instanceTypes))].flat();
      const model = modelOf(name, types.find((type) => type.name === name)?.labels ?? labels);
      return [...new Set(types.filter((type) => modelOf(type.name, type.labels) === model).map((type) => type.name))];
    });
  }
}

/** A catalog that names no models is taken to have one for each family, such as `g5`. */
function modelOf(type: string, labels: Labels): string {
  return Object.entries(labels).find(([key]) => MODEL_LABEL.test(key))?.[1] ?? type.replace(/\.[^.]*$/, "");
}

/** A pod that lists the models it accepts has said which changes are allowed. */
function namesModels({ nodeAffinity = [] }: PodShape): boolean {
  return nodeAffinity.flat().some(({ key, operator }) => operator === "In" && MODEL_LABEL.test(key));
}
