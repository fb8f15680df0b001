import { computed, signal } from "@preact/signals";
import type { Catalog, State } from "../data/catalog";
import type { Scope } from "../data/source";
import { changed } from "./sets";

export type MessageFilter = Pick<Scope, "communicator" | "tag" | "least" | "most">;

/** What the views leave out. */
export class Filter {
  /** Replaced on every change, so that its identity can key a cache. */
  readonly hidden = signal<ReadonlySet<State>>(new Set());
  readonly arrows = signal(true);
  readonly bands = signal(true);
  /** Whether the sampled functions are drawn where a thread is in no state. */
  readonly functions = signal(true);
  readonly messages = signal<MessageFilter>({});
  /** The same, or `null` if it lets all pass. */
  readonly narrowed = computed(() =>
    Object.values(this.messages.value).some((it) => it !== undefined) ? this.messages.value : null,
  );
  /** The regions that are shown, as a list for the source, unless that is all. */
  readonly states = computed(() => {
    const hidden = this.hidden.value;
    return hidden.size > 0 ? this.catalog.regionsOf((state) => !hidden.has(state)) : undefined;
  });

  constructor(private readonly catalog: Catalog) {}

  show(states: Iterable<State>, shown: boolean): void {
    this.hidden.value = changed(this.hidden.value, states, !shown);
  }
}
