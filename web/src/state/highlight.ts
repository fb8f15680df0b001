import { computed, signal } from "@preact/signals";
import type { Event } from "../data/replies";
import type { Scope, Search } from "../data/source";
import { Answer } from "./answer";
import { eventTarget } from "./selection";
import type { Session } from "./session";

/** Which events are lit. The filter applies on top. */
export interface Lit extends Pick<
  Scope,
  "start" | "end" | "measure" | "low" | "high" | "from" | "to"
> {
  /** A state's name. */
  state?: string;
  /** Part of one, in any case. */
  text?: string;
  /** Only waiting states. */
  waits?: boolean;
  /** Only this process's spans, or this track's. */
  process?: number;
  track?: number;
}

/** The events behind a number, or those that a search found. */
export class Highlight {
  readonly lit = signal<Lit | null>(null);
  readonly search = computed(() => this.lit.value && this.searchOf(this.lit.value));
  readonly listing;
  /** The last one that was visited, and what it was found by. */
  private last: { key: string; search: Search } | null = null;

  constructor(private readonly session: Session) {
    this.listing = new Answer(session, (search: Search) => session.source.events(search));
    this.search.subscribe((search) => this.listing.ask(search));
  }

  /** Lights those of the range that the statistics are about. */
  light(lit: Lit): void {
    this.lit.value = { ...this.session.range.value, ...lit };
    void this.session.select(null);
  }

  /** Goes to the next or the previous, from the last one if that is in view, and wraps around. */
  step(backwards: boolean): Promise<void> {
    return this.session.inTurn(() => this.takeStep(backwards));
  }

  private async takeStep(backwards: boolean): Promise<void> {
    const { source, viewport, report } = this.session;
    const [search, view] = [this.search.value, viewport.target.value];
    if (!search) return;
    const time = parseInt(this.last?.key ?? "");
    const margin = view.end - view.start;
    const goesOn =
      JSON.stringify(this.last?.search) === JSON.stringify(search) &&
      view.start - margin <= time &&
      time <= view.end + margin;
    const edge = ({ start, end }: typeof view) => `${Math.round(backwards ? end : start)}`;
    const from = (key: string) => source.step({ ...search, key, backwards }).catch(report);
    const found =
      (await from((goesOn && this.last?.key) || edge(view))) ?? (await from(edge(viewport.whole)));
    if (found) await this.visit(found);
  }

  async visit(event: Event): Promise<void> {
    const [target, search] = [eventTarget(event), this.search.value];
    this.last = search && { key: event.key, search };
    if (target) await this.session.visit(target, true);
  }

  private searchOf({ state, text, waits, process, track, ...scope }: Lit): Search {
    const { catalog, filter } = this.session;
    if ((scope.measure ?? "duration") !== "duration") return { ...scope, ...filter.messages.value };
    const [hidden, part] = [filter.hidden.value, text?.toLowerCase() ?? ""];
    const states = catalog.regionsOf(
      (it) =>
        !hidden.has(it) &&
        (state ?? it.name) === it.name &&
        it.name.toLowerCase().includes(part) &&
        (it.waits || !waits),
    );
    const only =
      track !== undefined ? [track] : process !== undefined ? catalog.threads[process] : undefined;
    return { ...scope, states, hide: this.session.allBut(only), instants: text !== undefined };
  }
}
