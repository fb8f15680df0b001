import { signal } from "@preact/signals";
import type { Catalog } from "../data/catalog";
import type { Alike } from "../data/replies";
import { changed, toggled } from "./sets";

export const ORDERS = {
  number: "By number",
  name: "By name",
  busy: "Least idle first",
  idle: "Most idle first",
};
export type Order = keyof typeof ORDERS;

/** With more counters than this, none has a row at first. */
const FEW_COUNTERS = 8;

/**
 * Which rows the timeline has, and where. A row's key is a letter and a number: `t` for a track,
 * `c` a counter, `p` a process, `h` a host, and `a` a group of alike processes.
 */
export class Arrangement {
  readonly order = signal<Order>("number");
  /** Whether processes start out folded. */
  readonly folded = signal(false);
  /** The groups that the user folded or opened since. */
  readonly flipped = signal<ReadonlySet<string>>(new Set());
  readonly foldsAlike = signal(false);
  /** Loaded when it is first wanted. */
  readonly alike = signal<Alike | null>(null);
  readonly pinned = signal<ReadonlySet<string>>(new Set());
  /** Tracks. */
  readonly hidden = signal<ReadonlySet<number>>(new Set());
  /** The names of the counters that have rows. */
  readonly counters;
  /** What is added to the times of each process, as they are drawn. */
  readonly nudges = signal<ReadonlyMap<number, number>>(new Map());

  /** `omitted` are the tracks that an exported page lacks. */
  constructor(
    private readonly catalog: Catalog,
    readonly omitted: ReadonlySet<number> = new Set(),
  ) {
    const { counters } = catalog.overview;
    const names = counters.length <= FEW_COUNTERS ? counters.map(({ name }) => name) : [];
    this.counters = signal<ReadonlySet<string>>(new Set(names));
  }

  isFolded(key: string): boolean {
    const atFirst = key.startsWith("a") || (key.startsWith("p") && this.folded.value);
    return atFirst !== this.flipped.value.has(key);
  }

  fold(key: string): void {
    this.flipped.value = toggled(this.flipped.value, key);
  }

  foldAll(folded: boolean): void {
    this.folded.value = folded;
    this.flipped.value = new Set();
  }

  pin(keys: string[]): void {
    const pinned = this.pinned.value;
    this.pinned.value = changed(pinned, keys, !keys.every((key) => pinned.has(key)));
  }

  hide(tracks: number[], hidden = true): void {
    this.hidden.value = changed(this.hidden.value, tracks, hidden);
  }

  nudgeOf(track: number): number {
    return this.nudges.value.get(this.catalog.overview.tracks[track]?.process ?? -1) ?? 0;
  }

  /** Sets the clock of a track's process. */
  nudge(track: number, offset: number): void {
    const [nudges, process] = [
      new Map(this.nudges.value),
      this.catalog.overview.tracks[track]?.process,
    ];
    if (process === undefined || !Number.isFinite(offset)) return;
    if (Math.round(offset) === 0) nudges.delete(process);
    else nudges.set(process, Math.round(offset));
    this.nudges.value = nudges;
  }
}
