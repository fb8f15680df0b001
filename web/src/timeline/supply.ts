import { signal } from "@preact/signals";
import { extent, group } from "d3-array";
import { listOf } from "../data/lists";
import {
  type Band,
  type Functions,
  type Lights,
  type LitRow,
  MAX_ARROWS,
  MAX_COLUMNS,
  type Mix,
  type Series,
} from "../data/replies";
import { RowCache } from "../data/row-cache";
import { columnsOf } from "../data/tiling";
import type { Session } from "../state/session";
import type { Row } from "./layout";
import { shifted } from "./scale";

/** The source thins in coarse steps, so most views get far fewer arrows than this allows. */
const PIXELS_PER_ARROW = 1.5;
/** The width of a column, in pixels. */
const COLUMN = { mix: 3, counter: 2, band: 4, function: 4 };
/** A longer list of a group's tracks is thinned, so that many fit in one request. */
const MAX_LIST = 800;

function thinned(tracks: number[]): string {
  const list = listOf(tracks);
  return list.length <= MAX_LIST ? list : thinned(tracks.filter((_, place) => place % 3 > 0));
}

/** Asks for all that the rows on screen need, where the view is heading. */
export class Supply {
  /** Rises whenever a request ends. */
  readonly version = signal(0);
  readonly mixes;
  readonly counters;
  readonly functions;
  readonly lights;
  /** These have one value, under the key "". */
  readonly litLinks;
  readonly bands;
  private readonly caches;

  constructor(private readonly session: Session) {
    const cache = <Item, Value>() => new RowCache<Item, Value>(this.version, session.report);
    this.mixes = cache<number[], Mix>();
    this.counters = cache<number, Series>();
    this.functions = cache<number, Functions>();
    this.lights = cache<number, LitRow>();
    this.litLinks = cache<null, Lights>();
    this.bands = cache<null, Band[]>();
    this.caches = [
      this.mixes,
      this.counters,
      this.functions,
      this.lights,
      this.litLinks,
      this.bands,
    ];
  }

  get busy(): boolean {
    return [this.session.tiles, this.session.arrows, ...this.caches].some((cache) => cache.busy);
  }

  retry(): void {
    this.caches.forEach((cache) => cache.retry());
  }

  /** `screens` is how many it takes to show all rows. */
  want(rows: Row[], width: number, screens: number): void {
    const { source, viewport, filter, highlight, tiles, arrows } = this.session;
    const target = viewport.target.value;
    const ids = (kind: "track" | "counter") =>
      rows.flatMap((row) => (row.kind === kind ? [row.id] : []));
    const byClock = group(ids("track"), (track) => this.session.rows.nudgeOf(track));
    tiles.want(
      ...[...byClock].map(([by, tracks]) => ({
        columns: columnsOf(shifted(target, -by), width),
        tracks,
      })),
    );

    const [least = 0, most = 0] = extent([0, ...this.session.rows.nudges.value.values()]);
    const range = { start: Math.max(0, target.start - most), end: target.end - least };
    const view = JSON.stringify([range, width]);
    const columns = (pixels: number) => ({
      ...range,
      columns: Math.min(MAX_COLUMNS, width / pixels),
    });
    const keyed = (ids: number[]) =>
      new Map(ids.toSorted((a, b) => a - b).map((id) => [`${id}`, id]));
    const once = (wanted: boolean) => new Map(wanted ? [["", null]] : []);

    // The budget is spread over all rows, of which only a part may be on screen.
    const budget = Math.min(MAX_ARROWS, (screens * width) / PIXELS_PER_ARROW);
    const folded = rows.flatMap((row) => (row.kind === "group" && row.folded ? [row] : []));
    const near = screens > 2 && folded.length === 0 ? listOf(ids("track")) : undefined;
    if (filter.arrows.value)
      arrows.want({ range, budget, tracks: near, filter: filter.narrowed.value });

    this.mixes.want({
      ...{
        topic: listOf(this.session.rows.hidden.value) + [...this.session.rows.pinned.value],
        view,
      },
      rows: new Map(folded.map((row) => [row.key, row.tracks])),
      load: (groups) =>
        source.mix({ ...columns(COLUMN.mix), groups: groups.map(thinned).join(";") }),
    });
    this.counters.want({
      ...{ topic: "", view, rows: keyed(ids("counter")) },
      load: (counters) =>
        source.counters({ ...columns(COLUMN.counter), counters: listOf(counters) }),
    });
    const { sampled, tracks: all } = this.session.catalog.overview;
    // A worker that is in no state is idle, whatever it runs meanwhile.
    const runs = (track: number) => sampled && filter.functions.value && !all[track]?.worker;
    this.functions.want({
      ...{ topic: "", view, rows: keyed(ids("track").filter(runs)) },
      load: (tracks) => source.functions({ ...columns(COLUMN.function), tracks: listOf(tracks) }),
    });

    const [tracks, { communicator }] = [listOf(ids("track")), filter.messages.value];
    this.bands.want({
      ...{
        topic: `${communicator}`,
        view: view + tracks,
        rows: once(filter.bands.value && tracks !== ""),
      },
      load: async () => [await source.bands({ ...columns(COLUMN.band), tracks, communicator })],
    });

    const search = highlight.search.value;
    const lit = { ...search, left: range.start, right: range.end, columns: columns(1).columns };
    const [topic, ofSpans] = [JSON.stringify(search), search?.states !== undefined];
    this.lights.want({
      ...{ topic, view, rows: keyed(ofSpans ? ids("track") : []) },
      load: async (tracks) => (await source.lights({ ...lit, tracks: listOf(tracks) })).tracks,
    });
    this.litLinks.want({
      ...{ topic, view, rows: once(search !== null && !ofSpans) },
      load: async () => [await source.lights(lit)],
    });
  }
}
