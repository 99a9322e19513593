import { ARCH, INSTANCE_TYPE, type Labels, OS, REGION } from "../../../model/labels.js";
import { definedLabels } from "../../boot-labels.js";
import { instanceLabel } from "../names.js";
import type { Shape } from "./shape.js";

export function typeLabels({ name, arch, cpus, memoryMib, processor = "", gpu }: Shape, region: string): Labels {
  const [, category, generation] = /^ecs\.([a-z]+)(?:-\d+tb)?(\d+)/.exec(name) ?? [];
  const [, family, size] = /^([^.]+\.[^.]+)\.([^.]+)$/.exec(name) ?? [];
  return definedLabels({
    [INSTANCE_TYPE]: name,
    [ARCH]: arch,
    [OS]: "linux",
    [REGION]: region,
    [instanceLabel("cpu")]: cpus,
    [instanceLabel("memory")]: memoryMib,
    [instanceLabel("category")]: category,
    [instanceLabel("generation")]: generation,
    [instanceLabel("family")]: family,
    [instanceLabel("size")]: size,
    [instanceLabel("cpu-model")]: /AMD|Intel/.exec(processor)?.[0].toLowerCase(),
    [instanceLabel("gpu-name")]: labelValue(gpu?.spec?.toLowerCase()),
    [instanceLabel("gpu-manufacturer")]: labelValue(gpu?.spec?.split(" ")[0]),
    [instanceLabel("gpu-count")]: gpu?.count,
    [instanceLabel("gpu-memory")]: gpu?.memoryGib,
  });
}

/** A value that the API server refuses would keep a claim from ever being marked as launched. */
function labelValue(text = ""): string | undefined {
  return /[a-z\d](.{0,61}[a-z\d])?/i.exec(text.replace(/[^\w.-]/g, "-"))?.[0];
}
