import type { Labels } from "../model/labels.js";

/** One of a NodeClass's selector terms, such as those for subnets. */
export interface SelectorTerm {
  readonly id?: string;
  readonly name?: string;
  readonly tags?: Labels;
}
