import type { DeviceClaims } from "../../model/device.js";
import { withLabel } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import { NODE_NAME_FIELD, type PodShape, reachesBeyondNode } from "../../model/pod.js";
import { matchesAny, type SelectorTerms } from "../../model/requirement.js";
import { blockingTaint, type Taint, type Toleration, tolerates } from "../../model/taint.js";
import { type Bits, bitsWhere, both, isSubset } from "./bits.js";
import type { Devices } from "./devices.js";
import type { NodeMarket } from "./market.js";

/** The options and running nodes whose labels and taints a pod accepts. Equal sets are one object. */
export interface EligibleNodes {
  readonly id: number;
  readonly options: Bits;
  readonly nodes: Bits;
}

export function isWithin(part: EligibleNodes, whole: EligibleNodes): boolean {
  return part === whole || (isSubset(part.options, whole.options) && isSubset(part.nodes, whole.nodes));
}

/** Works out each distinct selector and list of tolerations once. */
export class Eligibility {
  readonly everywhere: EligibleNodes;
  private readonly byContent = new Map<string, EligibleNodes>();
  private readonly byRule = new Map<string, EligibleNodes>();

  constructor(
    private readonly market: NodeMarket,
    private readonly nodes: readonly Node[],
    private readonly devices?: Devices,
  ) {
    this.everywhere = this.intern(
      market.everything,
      bitsWhere(nodes.length, () => true),
    );
  }

  both(a: EligibleNodes, b: EligibleNodes): EligibleNodes {
    if (a === b || b === this.everywhere) return a;
    if (a === this.everywhere) return b;
    return memo(this.byRule, `${a.id}&${b.id}`, () => this.intern(both(a.options, b.options), both(a.nodes, b.nodes)));
  }

  matching(terms: SelectorTerms): EligibleNodes {
    return memo(this.byRule, JSON.stringify(terms), () => {
      const named = terms.some((term) => term.some(({ key }) => key === NODE_NAME_FIELD));
      const nodes = bitsWhere(this.nodes.length, (index) => {
        const { name, labels } = this.nodes[index]!;
        return matchesAny(terms, named ? withLabel(labels, NODE_NAME_FIELD, name) : labels);
      });
      return this.intern(this.market.matching(terms), nodes);
    });
  }

  /** The nodes whose free devices meet the claims of a pending pod. */
  meeting(claims: DeviceClaims): EligibleNodes {
    const devices = this.devices!;
    const load = devices.loadOf(claims);
    return memo(this.byRule, `devices ${load.id}`, () =>
      this.intern(
        devices.holding(load),
        bitsWhere(this.nodes.length, (index) => devices.ofNode[index]?.holds(load) ?? false),
      ),
    );
  }

  labelled(key: string): EligibleNodes {
    return this.matching([[{ key, operator: "Exists", values: [] }]]);
  }

  /** The nodes that have each of the terms' topology keys. */
  labelledAll(terms: readonly { readonly topologyKey: string }[]): EligibleNodes {
    return terms
      .filter(reachesBeyondNode)
      .reduce((eligible, { topologyKey }) => this.both(eligible, this.labelled(topologyKey)), this.everywhere);
  }

  /** The nodes that the pod's node selector and required node affinity accept. */
  wantedBy({ nodeSelector, nodeAffinity }: PodShape): EligibleNodes {
    const selected = nodeSelector.length > 0 ? this.matching([nodeSelector]) : this.everywhere;
    return nodeAffinity ? this.both(selected, this.matching(nodeAffinity)) : selected;
  }

  toleratedBy({ tolerations }: PodShape): EligibleNodes {
    return this.byTaints("hard", tolerations, (taints) => !blockingTaint(tolerations, taints));
  }

  /** The nodes that have no `PreferNoSchedule` taint which the pod doesn't tolerate. */
  softlyToleratedBy({ tolerations }: PodShape): EligibleNodes {
    return this.byTaints("soft", tolerations, (taints) =>
      taints.every((taint) => taint.effect !== "PreferNoSchedule" || tolerates(tolerations, taint)),
    );
  }

  private byTaints(
    kind: string,
    tolerations: readonly Toleration[],
    accepts: (taints: readonly Taint[]) => boolean,
  ): EligibleNodes {
    return memo(this.byRule, tolerations.length > 0 ? kind + JSON.stringify(tolerations) : kind, () =>
      this.intern(
        this.market.ofPools(({ taints }) => accepts(taints)),
        bitsWhere(this.nodes.length, (index) => accepts(this.nodes[index]!.taints)),
      ),
    );
  }

  private intern(options: Bits, nodes: Bits): EligibleNodes {
    return memo(this.byContent, `${options.join()} ${nodes.join()}`, () => ({
      id: this.byContent.size,
      options,
      nodes,
    }));
  }
}
