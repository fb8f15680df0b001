import { signal } from "@preact/signals";
import { sum } from "d3-array";
import type { Range } from "../math";
import { latest } from "./latest";
import type { Arrow, Point } from "./replies";
import type { Source } from "./source";
import { joinsTasks } from "./tasks";

/** With more links of tasks than this in view, none is shown: a sample of them says nothing. */
const MAX_TASK_ARROWS = 120;

interface Wish {
  range: Range;
  budget: number;
}

/** The arrows of the newest view. The previous view's stay until they arrive. */
export class ArrowCache {
  readonly arrows = signal<Arrow[]>([]);
  /** About how many links of tasks are left out of them. */
  withheld = 0;
  private wish: Wish | null = null;
  private answered: Wish | null = null;
  private readonly load: (wish: Wish) => void;

  constructor(source: Pick<Source, "arrows">, report: (error: unknown) => void) {
    this.load = latest(async (wish) => {
      const arrows = await source.arrows(wish.range, wish.budget).catch(report);
      this.answered = wish;
      this.arrows.value = arrows ? this.sift(arrows, wish.range) : [...this.arrows.peek()];
    });
  }

  /** Of tasks' links, keeps those with an end in view, and those only if they are all there. */
  private sift(arrows: Arrow[], { start, end }: Range): Arrow[] {
    const inView = (point: Point | null) => point && start <= point.time && point.time <= end;
    const near = arrows.filter(({ link }) => joinsTasks(link) && [link.from, link.to].some(inView));
    const all = sum(near, (arrow) => arrow.count);
    this.withheld = all > Math.min(near.length, MAX_TASK_ARROWS) ? all : 0;
    return [...arrows.filter(({ link }) => !joinsTasks(link)), ...(this.withheld ? [] : near)];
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
