import { memo } from "../../model/memo.js";
import type { Pod, PodShape, Volume } from "../../model/pod.js";
import { amountOf } from "../../model/resources.js";
import type { Dimensions } from "./dimensions.js";
import type { Reaches } from "./reach.js";
import type { Demands, Preference, Tally } from "./rule.js";
import type { RuleBook } from "./rule-book.js";

/** Pending pods that nothing in the cluster tells apart. */
export interface PodClass {
  readonly id: number;
  /** Pod ids. */
  readonly pods: string[];
  readonly priority: number;
  /** By dimension. */
  readonly size: Float64Array;
  /** Volumes that other pods use too. They are not in `size`, since a node attaches each once. */
  readonly sharedVolumes: readonly Volume[];
  /** Those that count it. */
  readonly tallies: readonly Tally[];
  readonly required: Demands;
  /** Heaviest first. */
  readonly preferences: readonly Preference[];
}

/** A class with some of its preferences made into rules. */
export interface Variant extends Demands {
  readonly id: number;
  readonly of: PodClass;
  /** The weight of the preferences that it gives up. */
  readonly regret: number;
}

export function classesOf(pods: readonly Pod[], book: RuleBook, dimensions: Dimensions): PodClass[] {
  const classes = new Map<string, PodClass>();
  const shapeKeys = new Map<PodShape, string>();
  for (const { id, shape, volumes } of pods) {
    const { own, shared } = dimensions.attachments(volumes);
    let key = memo(shapeKeys, shape, () => keyOf(shape, book, dimensions));
    if (own.length + shared.length > 0) key += JSON.stringify([own, shared]);
    const podClass = memo(classes, key, () => {
      const { reach, rules, preferences, tallies } = book.of(shape);
      const size = new Float64Array(dimensions.count);
      for (const [at, resource] of dimensions.resources.entries()) size[at] = amountOf(shape.requests, resource);
      for (const dimension of own) size[dimension]!++;
      return {
        id: classes.size,
        pods: [],
        priority: shape.priority,
        size,
        sharedVolumes: shared,
        tallies,
        required: { reach, rules: [...rules] },
        preferences: preferences.toSorted((a, b) => b.weight - a.weight),
      };
    });
    podClass.pods.push(id);
  }
  return [...classes.values()];
}

function keyOf(shape: PodShape, book: RuleBook, { resources }: Dimensions): string {
  const { reach, rules, preferences, tallies } = book.of(shape);
  let key = `${shape.priority} ${reach.id}`;
  for (const resource of resources) key += ` ${amountOf(shape.requests, resource)}`;
  for (const { id } of rules) key += ` r${id}`;
  for (const { id } of tallies) key += ` t${id}`;
  for (const wish of preferences) key += ` p${wish.weight},${wish.reach.id},${wish.rules.map(({ id }) => id)}`;
  return key;
}

/** Makes each variant once, so that they can be compared and used as keys. */
export class Variants {
  private readonly made = new Map<string, Variant>();

  constructor(private readonly reaches: Reaches) {}

  /** `kept` are indices into the class's preferences, in rising order. */
  of(podClass: PodClass, kept: readonly number[] = []): Variant {
    return memo(this.made, `${podClass.id} ${kept}`, () => {
      const { required, preferences } = podClass;
      const wishes = kept.map((index) => preferences[index]!);
      return {
        id: this.made.size,
        of: podClass,
        reach: wishes.reduce((reach, wish) => this.reaches.both(reach, wish.reach), required.reach),
        rules: [...new Set([required, ...wishes].flatMap(({ rules }) => rules))],
        regret: preferences.reduce((total, wish) => total + (wishes.includes(wish) ? 0 : wish.weight), 0),
      };
    });
  }
}
