import { signal } from "@preact/signals";
import type { State } from "../data/catalog";

/** What the views leave out. */
export class Filter {
  /** Replaced on every change, so that its identity can key a cache. */
  readonly hidden = signal<ReadonlySet<State>>(new Set());
  readonly arrows = signal(true);

  show(states: Iterable<State>, shown: boolean): void {
    const hidden = new Set(this.hidden.value);
    for (const state of states) {
      if (shown) hidden.delete(state);
      else hidden.add(state);
    }
    this.hidden.value = hidden;
  }
}
