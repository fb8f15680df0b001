import { computed, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { ArrowCache } from "../data/arrow-cache";
import { Catalog } from "../data/catalog";
import type { Overview, ProcessTime, Profile } from "../data/replies";
import { type Source, SourceLost } from "../data/source";
import { TileCache } from "../data/tile-cache";
import { Filter } from "./filter";
import { lookUp, placeOf, type Selection, type Target } from "./selection";
import { Viewport } from "./viewport";

/** A task's run that fills less of the view than 1 in this is magnified, to 1 in SURROUNDINGS. */
const TOO_SMALL = 300;
const SURROUNDINGS = 30;

export type Times = Pick<ProcessTime, "idle" | "elapsed">;

export function explain(error: unknown): string {
  return error instanceof SourceLost
    ? "The server no longer answers. If “weftline view” has ended, start it again and open the new address."
    : `A request failed: ${error instanceof Error ? error.message : String(error)}`;
}

/** One open trace, and the time range, filter and selection that all its views share. */
export class Session {
  readonly catalog: Catalog;
  readonly viewport: Viewport;
  readonly tiles: TileCache;
  readonly arrows: ArrowCache;
  readonly filter = new Filter();
  readonly selection = signal<Selection | null>(null);
  readonly profile = signal<Profile | null>(null);
  /** The track that the timeline was last asked to scroll to. */
  readonly revealed = signal<{ track: number } | null>(null);
  /** What went wrong last, as a sentence. */
  readonly problem = signal<string | null>(null);
  /** The times of each process, by its name. */
  readonly processTimes = computed(
    () => new Map(this.profile.value?.processes.map((row) => [this.catalog.nameOf(row), row])),
  );
  private target: Target | null = null;

  constructor(
    readonly source: Source,
    overview: Overview,
  ) {
    const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.catalog = new Catalog(overview);
    this.viewport = new Viewport(overview.duration, !calm);
    this.tiles = new TileCache(source, this.report);
    this.arrows = new ArrowCache(source, this.report);
    this.loadProfile();
  }

  readonly report = (error: unknown): void => {
    this.problem.value = explain(error);
  };

  threadTimes(row: number): Times | undefined {
    const [track, idle] = [this.catalog.overview.tracks[row], this.profile.value?.idle[row]];
    return track && idle !== undefined ? { idle, elapsed: track.end - track.start } : undefined;
  }

  retry(): void {
    this.problem.value = null;
    this.tiles.retry();
    this.arrows.retry();
    this.loadProfile();
  }

  async select(target: Target | null): Promise<void> {
    this.target = target;
    const found = target && (await lookUp(this.source, target).catch(this.report));
    if (this.target === target) this.selection.value = found ?? null;
  }

  /** Selects something that may be off screen, and brings it into view. */
  async visit(target: Target): Promise<void> {
    await this.select(target);
    const selection = this.selection.value;
    if (!selection) return;
    const place = placeOf(selection);
    const { start, end } = this.viewport.target.value;
    const length = place.end - place.start;
    if (target.kind === "task" && length > 0 && length < (end - start) / TOO_SMALL) {
      const margin = (length * (SURROUNDINGS - 1)) / 2;
      this.viewport.glide({ start: place.start - margin, end: place.end + margin });
    } else if (place.end < start || place.start > end) {
      this.viewport.pan((place.start - (start + end) / 2) / (end - start));
    }
    this.reveal(place.track);
  }

  zoomToSelection(): void {
    if (!this.selection.value) return;
    const place = placeOf(this.selection.value);
    const { start, end } = this.viewport.target.value;
    const margin = place.start === place.end ? (end - start) / 20 : 0;
    this.viewport.frame({ start: place.start - margin, end: place.end + margin });
    this.reveal(place.track);
  }

  reveal(track: number | undefined): void {
    if (track !== undefined) this.revealed.value = { track };
  }

  private loadProfile(): void {
    this.source.profile().then((profile) => (this.profile.value = profile), this.report);
  }
}

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("no trace is open");
  return session;
}
