import { signal } from "@preact/signals";
import { sum } from "d3-array";
import type { Range } from "../math";
import { latest } from "./latest";
import { type Arrow, MAX_COLUMNS, type Point } from "./replies";
import type { Scope, Source } from "./source";
import { joinsTasks } from "./links";

/** With more links of tasks than this in view, none is shown: a sample of them says nothing. */
const MAX_TASK_ARROWS = 120;

interface Wish {
  range: Range;
  budget: number;
  /** The list of those near the screen, where they are few of all. */
  tracks?: string | undefined;
  /** With one, only the messages that pass it are shown. */
  filter: Scope | null;
}

/** The arrows of the newest view. The previous view's stay until they arrive. */
export class ArrowCache {
  readonly arrows = signal<Arrow[]>([]);
  /** About how many links of tasks are left out of them. */
  withheld = 0;
  /** Whether a filter let more pass than there are here. */
  thinned = false;
  private wish: Wish | null = null;
  private answered: Wish | null = null;
  private readonly load: (wish: Wish) => void;

  constructor(source: Pick<Source, "arrows" | "lights">, report: (error: unknown) => void) {
    this.load = latest(async (wish) => {
      const arrows = await this.fetch(source, wish).catch(report);
      this.answered = wish;
      this.arrows.value = arrows ? this.filter(arrows, wish.range) : [...this.arrows.peek()];
    });
  }

  private async fetch(
    source: Pick<Source, "arrows" | "lights">,
    { range, budget, tracks, filter }: Wish,
  ) {
    this.thinned = false;
    if (!filter) return source.arrows(range, budget, tracks);
    const view = { left: range.start, right: range.end, columns: Math.min(budget, MAX_COLUMNS) };
    const { links, thinned } = await source.lights({ ...filter, measure: "size", ...view });
    this.thinned = thinned;
    return links.map((link) => ({ link, count: 1 }));
  }

  /** Of tasks' links, keeps those with an end in view, and those only if they are all there. */
  private filter(arrows: Arrow[], { start, end }: Range): Arrow[] {
    const inView = (point: Point | null) => point && start <= point.time && point.time <= end;
    const near = arrows.filter(({ link }) => joinsTasks(link) && [link.from, link.to].some(inView));
    const all = sum(near, (arrow) => arrow.count);
    this.withheld = all > Math.min(near.length, MAX_TASK_ARROWS) ? all : 0;
    return [...arrows.filter(({ link }) => !joinsTasks(link)), ...(this.withheld ? [] : near)];
  }

  get busy(): boolean {
    return this.wish !== this.answered;
  }

  want(wish: Wish): void {
    if (JSON.stringify(wish) === JSON.stringify(this.wish)) return;
    this.wish = wish;
    this.load(this.wish);
  }

  retry(): void {
    if (this.wish) this.load(this.wish);
  }
}
