const MODULUS = 2 ** 31 - 1;

/** Random choices that a seed repeats exactly, from the Park–Miller generator. */
export class Dice {
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  chance(probability: number): boolean {
    return this.#next() < probability;
  }

  /** A whole number from `low` to `high`, both included. */
  between(low: number, high: number): number {
    return low + Math.floor(this.#next() * (high - low + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)] as T;
  }

  weighted<T>(items: readonly T[], weight: (item: T) => number): T {
    let left = this.#next() * items.reduce((sum, item) => sum + weight(item), 0);
    return items.find((item) => {
      left -= weight(item);
      return left < 0;
    }) as T;
  }

  shuffle<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.between(0, left.length - 1), 1));
  }

  #next(): number {
    this.#state = (this.#state * 48271) % MODULUS;
    return this.#state / MODULUS;
  }
}
