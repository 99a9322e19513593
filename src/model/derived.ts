import { memo } from "./memo.js";

/** A value that is built again only when one of its inputs is another (`!==`). */
export class Derived<T> {
  private last?: { readonly inputs: readonly unknown[]; readonly value: T };

  get(inputs: readonly unknown[], build: () => T): T {
    const same =
      this.last?.inputs.length === inputs.length && this.last.inputs.every((input, at) => input === inputs[at]);
    if (!this.last || !same) this.last = { inputs, value: build() };
    return this.last.value;
  }
}

/** One such value for each object, for as long as the object lives. */
export class DerivedEach<Owner extends object, T> {
  private readonly values = new WeakMap<Owner, Derived<T>>();

  get(owner: Owner, inputs: readonly unknown[], build: () => T): T {
    return memo(this.values, owner, () => new Derived<T>()).get(inputs, build);
  }
}

/** One such value for each name, such as a NodeClass's catalog. */
export class DerivedByName<T> {
  private readonly values = new Map<string, Derived<T>>();

  get(name: string, inputs: readonly unknown[], build: () => T): T {
    return memo(this.values, name, () => new Derived<T>()).get(inputs, build);
  }

  forget(name: string): void {
    this.values.delete(name);
  }

  keepOnly(names: readonly string[]): void {
    for (const name of this.values.keys()) if (!names.includes(name)) this.forget(name);
  }
}
