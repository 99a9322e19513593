import { addTo } from "../counts.js";
import { has } from "../problem/bits.js";
import type { PodClass, Variant } from "../problem/classes.js";
import { volumeKey } from "../problem/dimensions.js";
import { spend } from "../problem/limits.js";
import type { Problem, Vacancy } from "../problem/problem.js";
import type { Reach } from "../problem/reach.js";
import { PER_NODE, type Rule, type Tally } from "../problem/rule.js";
import type { Line, Site } from "../problem/sites.js";
import { type Fitting, type Needs, suits } from "./fitting.js";
import { Topology } from "./topology.js";

interface Tenancy {
  readonly site: Site;
  /** Of the pending pods placed here. */
  readonly size: Float64Array;
  readonly reaches: Reach[];
  readonly pods: Map<Variant, number>;
  readonly counts: Map<Tally, number>;
  volumes?: Set<string>;
}

export interface RunningHost extends Tenancy {
  readonly vacancy: Vacancy;
}

export interface NewHost extends Tenancy {
  readonly vacancy?: undefined;
  readonly line: Line;
  fitting: Fitting;
}

export type Host = RunningHost | NewHost;

/** A plan in the making. Pods come one at a time and never leave, so their order is one that the scheduler can bind. */
export class Layout {
  readonly running: readonly RunningHost[];
  readonly launched: NewHost[] = [];
  readonly topology: Topology;
  readonly headroom: Float64Array;
  /** By class. */
  readonly unplaced: Int32Array;
  /** The hosts on which a per-node tally that some pod must join is not zero. */
  readonly company = new Map<Tally, Host[]>();
  private readonly scratch: Float64Array;

  constructor(readonly problem: Problem) {
    this.topology = new Topology(problem);
    this.headroom = Float64Array.from(problem.limits.headroom);
    this.unplaced = Int32Array.from(problem.classes, ({ pods }) => pods.length);
    this.scratch = new Float64Array(problem.dimensions.count);
    for (const { kind, tally } of problem.rules)
      if (kind === "join" && tally.axis === PER_NODE) this.company.set(tally, []);
    this.running = problem.vacancies.map((vacancy) => {
      const volumes = vacancy.volumes.size > 0 ? new Set(vacancy.volumes) : undefined;
      const host = Object.assign(this.tenancy(vacancy.site, volumes), { vacancy });
      for (const [tally, count] of vacancy.counts) this.count(host, tally, count);
      return host;
    });
  }

  get price(): number {
    return this.launched.reduce((total, { fitting }) => total + this.problem.market.prices[fitting.option]!, 0);
  }

  /** Whether the pods on a node with these per-node counts let this one in. */
  getsAlong(podClass: PodClass, rules: readonly Rule[], counts: ReadonlyMap<Tally, number>): boolean {
    for (const rule of rules) {
      if (rule.tally.axis !== PER_NODE) continue;
      const count = counts.get(rule.tally) ?? 0;
      if (rule.kind === "join" && count === 0 && !this.topology.mayFound(rule)) return false;
      if (rule.kind !== "cap" || (rule.guard && !counts.has(rule.guard))) continue;
      if (count + (podClass.tallies.includes(rule.tally) ? 1 : 0) > rule.limit) return false;
    }
    return podClass.tallies.every(
      (tally) => tally.axis !== PER_NODE || !this.topology.isLonely(tally) || counts.has(tally),
    );
  }

  /** What a host, or an empty node, would need with one more pod. Its size is overwritten by the next call. */
  needsWith({ of, reach }: Variant, host?: Host): Needs {
    const size = this.scratch;
    for (let at = 0; at < size.length; at++) size[at] = of.size[at]! + (host ? host.size[at]! : 0);
    for (const volume of of.sharedVolumes) {
      if (!host?.volumes?.has(volumeKey(volume))) size[this.problem.dimensions.ofDriver(volume.driver)]!++;
    }
    const reaches = host?.reaches ?? [];
    return { size, reaches: reaches.includes(reach) ? reaches : [...reaches, reach] };
  }

  /** Whether the host, as it is, suits the pod and has room for it. */
  hasRoom(variant: Variant, host: Host): boolean {
    if (host.vacancy) {
      const { node, room } = host.vacancy;
      if (!has(variant.reach.nodes, node)) return false;
      const { size } = variant.of;
      for (let at = 0; at < room.length; at++) if (size[at]! + host.size[at]! > room[at]!) return false;
      return this.needsWith(variant, host).size.every((amount, at) => amount <= room[at]!);
    }
    const { option, witnesses } = host.fitting;
    const { ladders } = this.problem;
    for (let at = 0; at < ladders.length; at++)
      if (variant.of.size[at]! + host.size[at]! > ladders[at]!.room[option]!) return false;
    // Its other pods suit it already.
    if (witnesses.length + variant.of.sharedVolumes.length === 0) return has(variant.reach.options, option);
    const needs = this.needsWith(variant, host);
    return suits(this.problem, option, needs) && witnesses.every((other) => suits(this.problem, other, needs));
  }

  open(fitting: Fitting): NewHost {
    const line = this.problem.sites.lineOf(fitting.option);
    const host = Object.assign(this.tenancy(line.site), { line, fitting });
    for (const [tally, count] of line.site.daemons) this.count(host, tally, count);
    this.topology.open(line.site);
    spend(this.headroom, fitting.charges, 1);
    this.launched.push(host);
    return host;
  }

  refit(host: NewHost, fitting: Fitting): void {
    spend(this.headroom, host.fitting.charges, -1);
    spend(this.headroom, fitting.charges, 1);
    host.fitting = fitting;
  }

  /** How many more of its unplaced pods the host has room for, as it is. */
  roomFor({ of }: Variant, host: Host): number {
    const { ladders } = this.problem;
    let most = this.unplaced[of.id]!;
    for (let at = 0; at < ladders.length; at++) {
      if (of.size[at] === 0) continue;
      const { room } = ladders[at]!;
      const total = host.vacancy
        ? host.vacancy.room[at]!
        : host.fitting.witnesses.reduce((least, it) => Math.min(least, room[it]!), room[host.fitting.option]!);
      most = Math.min(most, Math.floor((total - host.size[at]!) / of.size[at]!));
    }
    return most;
  }

  /** More than one at a time only for a pod that no tally counts. */
  add(variant: Variant, host: Host, pods = 1): void {
    const podClass = variant.of;
    const { size } = this.needsWith(variant, host);
    for (let at = 0; at < size.length; at++) host.size[at] = size[at]! + (pods - 1) * podClass.size[at]!;
    if (!host.reaches.includes(variant.reach)) host.reaches.push(variant.reach);
    for (const volume of podClass.sharedVolumes) {
      host.volumes ??= new Set();
      host.volumes.add(volumeKey(volume));
    }
    addTo(host.pods, variant, pods);
    for (const tally of podClass.tallies) this.count(host, tally, 1);
    this.topology.add(podClass, host.site);
    this.unplaced[podClass.id]! -= pods;
  }

  /** Callers assign to it. A spread would give each host a hidden class of its own, and slow every read. */
  private tenancy(site: Site, volumes?: Set<string>): Tenancy {
    const size = new Float64Array(this.scratch.length);
    return { site, size, reaches: [], pods: new Map(), counts: new Map(), volumes };
  }

  private count(host: Host, tally: Tally, added: number): void {
    if (tally.axis !== PER_NODE) return;
    if (!host.counts.has(tally)) this.company.get(tally)?.push(host);
    addTo(host.counts, tally, added);
  }
}
