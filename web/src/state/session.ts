import { computed, effect, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { ArrowCache } from "../data/arrow-cache";
import { Catalog } from "../data/catalog";
import { listOf } from "../data/lists";
import type { Overview, ProcessTime, Profile } from "../data/replies";
import { type Scope, type Source, SourceLost } from "../data/source";
import { TileCache } from "../data/tile-cache";
import type { Range } from "../math";
import { Arrangement } from "./arrangement";
import { Diagnosis } from "./diagnosis";
import { Filter } from "./filter";
import { Highlight } from "./highlight";
import { lookUp, placeOf, type Selection, type Target } from "./selection";
import { Viewport } from "./viewport";
import { Views } from "./views";

/** What is sought and fills less of the view than 1 in this is magnified, to 1 in SURROUNDINGS. */
const TOO_SMALL = 300;
const SURROUNDINGS = 30;
/** Steps beyond so many are dropped, so that a held key does not run far ahead of a slow server. */
const MAX_STEPS = 5;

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
  readonly filter: Filter;
  readonly rows: Arrangement;
  readonly highlight: Highlight;
  readonly diagnosis: Diagnosis;
  readonly views = new Views();
  readonly selection = signal<Selection | null>(null);
  /** The range that the user measured. */
  readonly ruler = signal<Range | null>(null);
  /** Whether the next drag measures. */
  readonly measuring = signal(false);
  /** Of the whole run. */
  readonly profile = signal<Profile | null>(null);
  /** The track that the timeline was last asked to scroll to. */
  readonly revealed = signal<{ track: number } | null>(null);
  /** What went wrong last, as a sentence. */
  readonly problem = signal<string | null>(null);
  /** Rises when what failed is to be asked again. */
  readonly attempt = signal(0);
  /** How many replies are awaited, besides the timeline's. */
  readonly pending = signal(0);
  /** The times of each process, by its name. */
  readonly processTimes = computed(
    () => new Map(this.profile.value?.processes.map((row) => [this.catalog.nameOf(row), row])),
  );
  /** What statistics are about: the measured range or else the view. `null` is the whole run. */
  readonly range = computed(() => {
    const { start, end } = this.ruler.value ?? this.viewport.target.value;
    const isWhole = start <= this.viewport.whole.start && end >= this.viewport.whole.end;
    return isWhole ? null : { start: Math.round(start), end: Math.round(end) };
  });
  /** The rows and states that are shown. */
  readonly shown = computed<Scope>(() => ({
    hide: this.allBut(),
    states: this.filter.states.value,
  }));
  private target: Target | null = null;
  private readonly steps: Promise<void>[] = [];

  constructor(
    readonly source: Source,
    overview: Overview,
  ) {
    const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.catalog = new Catalog(overview);
    this.viewport = new Viewport(source.part ?? { start: 0, end: overview.duration }, !calm);
    this.tiles = new TileCache(source, this.report);
    this.arrows = new ArrowCache(source, this.report);
    this.filter = new Filter(this.catalog);
    this.rows = new Arrangement(this.catalog, new Set(source.part?.omitted));
    this.highlight = new Highlight(this);
    this.diagnosis = new Diagnosis(this);
    this.attempt.subscribe(() => {
      void this.track(source.profile({}).then((profile) => (this.profile.value = profile)));
    });
    const { foldsAlike, alike } = this.rows;
    effect(() => {
      if (foldsAlike.value && !alike.value && this.attempt.value >= 0) {
        void this.track(source.alike().then((found) => (alike.value = found)));
      }
    });
  }

  readonly report = (error: unknown): undefined => {
    this.problem.value = explain(error);
  };

  /** Counts some work as pending until it ends, and reports its failure. */
  async track<T>(work: Promise<T>): Promise<T | undefined> {
    this.pending.value = this.pending.peek() + 1;
    const result = await work.catch(this.report);
    this.pending.value = this.pending.peek() - 1;
    return result;
  }

  /** Takes a step from the selection, once the steps that were asked for earlier have ended. */
  async inTurn(step: () => Promise<void>): Promise<void> {
    if (this.steps.length === MAX_STEPS) return;
    const turn = this.track(Promise.all(this.steps).then(step));
    this.steps.push(turn);
    await turn;
    void this.steps.shift();
  }

  /** Whether an exported page has only the whole run's figures for some of the statistics. */
  get isCoarse(): boolean {
    return (this.source.part?.coarse ?? null) !== null;
  }

  /** The list of the tracks that are hidden, or are not among these. */
  allBut(tracks?: number[]): string | undefined {
    const [hidden, kept] = [this.rows.hidden.value, new Set(tracks)];
    const all = tracks ? [...this.catalog.overview.tracks.keys()] : [];
    return listOf(new Set([...hidden, ...all.filter((track) => !kept.has(track))])) || undefined;
  }

  threadTimes(row: number, profile = this.profile.value): Times | undefined {
    const [idle, elapsed] = [profile?.idle[row], profile?.elapsed[row]];
    return idle === undefined || elapsed === undefined ? undefined : { idle, elapsed };
  }

  retry(): void {
    this.problem.value = null;
    this.attempt.value++;
    this.tiles.retry();
    this.arrows.retry();
  }

  async select(target: Target | null): Promise<void> {
    this.target = target;
    const found = target && (await this.track(lookUp(this.source, target)));
    if (this.target === target) this.selection.value = found ?? null;
  }

  /** Selects something that may be off screen, and brings it into view. */
  async visit(target: Target, magnify = target.kind === "task"): Promise<void> {
    await this.select(target);
    const selection = this.selection.value;
    if (!selection) return;
    const { start, end } = this.viewport.target.value;
    const place = placeOf(selection, { start, end });
    const length = place.end - place.start;
    if (magnify && length > 0 && length < (end - start) / TOO_SMALL) {
      const margin = (length * (SURROUNDINGS - 1)) / 2;
      this.viewport.glide({ start: place.start - margin, end: place.end + margin });
    } else if (place.end < start || place.start > end) {
      this.viewport.pan((place.start - (start + end) / 2) / (end - start));
    }
    this.reveal(place.track);
  }

  /** Where the selection is. */
  get place(): ReturnType<typeof placeOf> | null {
    return this.selection.value && placeOf(this.selection.value, this.viewport.target.value);
  }

  /** With nothing selected, it goes to the measured range. */
  zoomToSelection(): void {
    const place = this.place ?? this.ruler.value;
    if (!place) return;
    const { start, end } = this.viewport.target.value;
    const margin = place.start === place.end ? (end - start) / 20 : 0;
    this.viewport.frame({ start: place.start - margin, end: place.end + margin });
    this.reveal(this.place?.track);
  }

  reveal(track: number | undefined): void {
    if (track !== undefined) this.revealed.value = { track };
  }
}

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("no trace is open");
  return session;
}
