/** A knapsack whose items may be cut: `sizes` has each item's dimensions one after another. */
interface Fractional {
  readonly room: Float64Array;
  readonly sizes: Float64Array;
  readonly values: Float64Array;
  /** By item, how many there are. */
  readonly most: Int32Array;
  readonly count: number;
}

const TOLERANCE = 1e-9;

/**
 * What one more unit of each dimension would add to the best fractional filling, by the simplex method with bounded
 * variables. None is negative, so they bound the knapsack even if it stops early.
 */
export function shadowPrices(knapsack: Fractional): { prices: Float64Array; work: number } {
  const tableau = new Tableau(knapsack);
  let rounds = 0;
  while (rounds++ < 20 + 2 * knapsack.count && tableau.step());
  return { prices: tableau.duals.map((dual) => Math.max(dual, 0) || 0), work: rounds * (knapsack.count + 12) };
}

/** Columns from `count` on are the dimensions' unused room. */
class Tableau {
  readonly duals: Float64Array;
  private readonly inverse: Float64Array;
  private readonly levels: Float64Array;
  private readonly direction: Float64Array;
  private readonly basis: Int32Array;
  /** By column: 1 if it is at zero, -1 if it is at its most, 0 if it is in the basis. */
  private readonly ways: Int8Array;
  private readonly columns: Float64Array;
  private readonly norms: Float64Array;

  constructor(private readonly knapsack: Fractional) {
    const { room, count, sizes } = knapsack;
    const size = room.length;
    this.duals = new Float64Array(size);
    this.inverse = new Float64Array(size * size);
    this.levels = new Float64Array(size).fill(1);
    this.direction = new Float64Array(size);
    this.basis = new Int32Array(size);
    this.ways = new Int8Array(count + size).fill(1, 0, count);
    this.columns = new Float64Array((count + size) * size);
    this.columns.set(sizes.subarray(0, count * size));
    this.norms = new Float64Array(count + size);
    for (let row = 0; row < size; row++) {
      const unit = room[row]! || 1;
      this.basis[row] = count + row;
      this.inverse[row * size + row] = 1 / unit;
      this.columns[(count + row) * size + row] = unit;
      for (let column = 0; column < count + size; column++)
        this.norms[column]! += this.columns[column * size + row]! / unit;
    }
  }

  /** False once no column gains. */
  step(): boolean {
    let entering = -1;
    let steepest = 0;
    for (let column = 0; column < this.ways.length; column++) {
      const gain = this.gainOf(column) * this.ways[column]!;
      if (gain <= steepest * this.norms[column]! || gain <= TOLERANCE * this.valueOf(column)) continue;
      steepest = gain / this.norms[column]!;
      entering = column;
    }
    return entering >= 0 && this.move(entering);
  }

  private valueOf(column: number): number {
    return column < this.knapsack.count ? this.knapsack.values[column]! : 0;
  }

  private mostOf(column: number): number {
    return column < this.knapsack.count ? this.knapsack.most[column]! : Infinity;
  }

  private gainOf(column: number): number {
    const { duals, columns } = this;
    let gain = this.valueOf(column);
    for (let at = 0; at < duals.length; at++) gain -= duals[at]! * columns[column * duals.length + at]!;
    return gain;
  }

  private move(entering: number): boolean {
    const { inverse, direction, levels, basis, ways, columns } = this;
    const size = levels.length;
    const way = ways[entering]!;
    let leaving = -1;
    let distance = this.mostOf(entering);
    for (let row = 0; row < size; row++) {
      let rate = 0;
      for (let at = 0; at < size; at++) rate += inverse[row * size + at]! * columns[entering * size + at]!;
      direction[row] = rate;
      const free = rate * way > 0 ? levels[row]! : this.mostOf(basis[row]!) - levels[row]!;
      if (Math.abs(rate) < TOLERANCE || free >= distance * Math.abs(rate)) continue;
      distance = free / Math.abs(rate);
      leaving = row;
    }
    if (distance === Infinity) return false;
    for (let row = 0; row < size; row++) levels[row]! -= distance * way * direction[row]!;
    ways[entering] = leaving < 0 ? -way : 0;
    if (leaving < 0) return true;
    ways[basis[leaving]!] = direction[leaving]! * way > 0 ? 1 : -1;
    levels[leaving] = way > 0 ? distance : this.mostOf(entering) - distance;
    this.pivot(entering, leaving);
    return true;
  }

  private pivot(entering: number, leaving: number): void {
    const { inverse, direction, duals } = this;
    const size = duals.length;
    const gain = this.gainOf(entering);
    for (let at = 0; at < size; at++) {
      const scaled = inverse[leaving * size + at]! / direction[leaving]!;
      for (let row = 0; row < size; row++) inverse[row * size + at]! -= direction[row]! * scaled;
      inverse[leaving * size + at] = scaled;
      duals[at]! += gain * scaled;
    }
    this.basis[leaving] = entering;
  }
}
