import type { PodShape } from "../../model/pod.js";

const shapes = new Map<string, WeakRef<PodShape>>();
const unused = new FinalizationRegistry<string>((key) => {
  if (!shapes.get(key)?.deref()) shapes.delete(key);
});

/** The one object for all equal shapes. It is forgotten with the last pod that has it. */
export function intern(shape: PodShape): PodShape {
  const key = JSON.stringify(shape);
  const known = shapes.get(key)?.deref();
  if (known) return known;
  shapes.set(key, new WeakRef(shape));
  unused.register(shape, key);
  return shape;
}
