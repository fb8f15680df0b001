import { signal } from "@preact/signals";
import type { Range } from "../math";
import { latest } from "./latest";
import type { Arrow } from "./replies";
import type { Source } from "./source";

interface Wish {
  range: Range;
  budget: number;
}

/** The arrows of the newest view. The previous view's stay until they arrive. */
export class ArrowCache {
  readonly arrows = signal<Arrow[]>([]);
  private wish: Wish | null = null;
  private answered: Wish | null = null;
  private readonly load: (wish: Wish) => void;

  constructor(source: Pick<Source, "arrows">, report: (error: unknown) => void) {
    this.load = latest(async (wish) => {
      const arrows = await source.arrows(wish.range, wish.budget).catch(report);
      this.answered = wish;
      this.arrows.value = arrows ?? [...this.arrows.peek()];
    });
  }

  get busy(): boolean {
    return this.wish !== this.answered;
  }

  want(range: Range, budget: number): void {
    if (JSON.stringify({ range, budget }) === JSON.stringify(this.wish)) return;
    this.wish = { range, budget };
    this.load(this.wish);
  }

  retry(): void {
    if (this.wish) this.load(this.wish);
  }
}
