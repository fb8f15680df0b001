import { type Signal } from "@preact/signals";
import { LRUCache } from "lru-cache";
import { latest } from "./latest";
import { MAX_TRACKS } from "./replies";

const MAX_ROWS = 300;

interface Wish<Row, Value> {
  /** What is asked. An answer about another topic is of no use. */
  topic: string;
  /** Where it is asked. An answer from another view stands in until the right one comes. */
  view: string;
  /** By their keys. */
  rows: Map<string, Row>;
  load(rows: Row[]): Promise<Value[]>;
}

/** Loads something for each row on screen, for the newest view. */
export class RowCache<Row, Value> {
  private readonly known = new LRUCache<string, { view: string; value: Value }>({ max: MAX_ROWS });
  private asked = "";
  private wish: Wish<Row, Value> | null = null;
  private answered: Wish<Row, Value> | null = null;

  /** `version` rises whenever a request ends. */
  constructor(
    private readonly version: Signal<number>,
    private readonly report: (error: unknown) => void,
  ) {}

  get busy(): boolean {
    return this.wish !== this.answered;
  }

  get(key: string): Value | undefined {
    return this.known.get(`${key} ${this.wish?.topic}`)?.value;
  }

  /** One view asks once, even where a request fails. */
  want(wish: Wish<Row, Value>): void {
    const asked = JSON.stringify([wish.topic, wish.view, ...wish.rows.keys()]);
    if (asked === this.asked) return;
    const wasBusy = this.busy;
    [this.asked, this.wish] = [asked, wish];
    if (wasBusy || this.missing(wish).length > 0) this.load(wish);
    else this.answered = wish;
  }

  retry(): void {
    this.asked = "";
  }

  private missing({ topic, view, rows }: Wish<Row, Value>): [string, Row][] {
    return [...rows].filter(([key]) => this.known.get(`${key} ${topic}`)?.view !== view);
  }

  private readonly load = latest(async (wish: Wish<Row, Value>) => {
    const missing = this.missing(wish);
    while (missing.length > 0) {
      const batch = missing.splice(0, MAX_TRACKS);
      const values = await wish.load(batch.map(([, row]) => row)).catch(this.report);
      values?.forEach((value, place) => {
        this.known.set(`${batch[place]?.[0]} ${wish.topic}`, { view: wish.view, value });
      });
    }
    this.answered = wish;
    this.version.value++;
  });
}
