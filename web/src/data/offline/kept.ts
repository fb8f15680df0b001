/** What an exported page holds, unpacked. */

import type { Range } from "../../math";
import { rowsOf } from "../lists";
import type { Arrow, Contents, KeptSpan, KeptTrack } from "../replies";
import type { Scope } from "../source";

/** A span, or with no lane one or more instants. */
export interface Activity extends Range {
  track: number;
  lane: number | null;
  label: number;
  region: number;
  count: number;
  more: KeptSpan | null;
}

const NOTHING: KeptTrack = { spans: [], cells: [], instants: [], notes: [], paths: [], slices: [] };

export class Kept {
  /** By track. */
  readonly activities: Activity[][];
  /** For each region, the first that has its name. */
  readonly names: number[];

  constructor(readonly contents: Contents) {
    const firsts = new Map<string, number>();
    this.names = contents.overview.regions.map(({ name }, region) => {
      if (!firsts.has(name)) firsts.set(name, region);
      return firsts.get(name) ?? region;
    });
    const region = (label: number) => contents.entries[label]?.region ?? 0;
    this.activities = contents.tracks.map((_, track) => {
      const { spans, instants, notes } = this.track(track);
      const noted = new Map(notes);
      return [
        ...spans.map(([lane, label, start, length, more]) => {
          return {
            track,
            lane,
            label,
            region: region(label),
            start,
            end: start + length,
            count: 1,
            more,
          };
        }),
        ...instants.map(([label, start, count], place) => {
          const more = {
            finished: true,
            task: null,
            related: null,
            arguments: noted.get(place) ?? [],
          };
          return {
            track,
            lane: null,
            label,
            region: region(label),
            start,
            end: start,
            count,
            more,
          };
        }),
      ];
    });
  }

  /** Reads base64 of gzipped JSON. */
  static async unpack(text: string): Promise<Kept> {
    const letters = atob(text);
    const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
    const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Kept((await new Response(json).json()) as Contents);
  }

  track(track: number): KeptTrack {
    return this.contents.tracks[track] ?? NOTHING;
  }

  range({ start = 0, end = Infinity }: Scope): Range {
    const within = {
      start: Math.max(start, this.contents.start),
      end: Math.min(end, this.contents.end),
    };
    return { start: Math.round(within.start), end: Math.round(within.end) };
  }

  /** The narrowest of up to so many columns that cover a scope. */
  grid(scope: Scope & { columns: number }) {
    const { start, end } = this.range(scope);
    const length = Math.max(1, end - start);
    const width = Math.ceil(length / Math.max(1, Math.round(scope.columns)));
    const columns = Math.ceil(length / width);
    const column = (time: number) =>
      Math.max(0, Math.min(columns - 1, Math.floor((time - start) / width)));
    return { start, end: start + columns * width, width, columns, column };
  }

  tracks({ hide = "" }: Scope): number[] {
    const { tracks } = this.contents;
    const hidden = new Set(rowsOf(hide, tracks.length));
    return tracks.flatMap((kept, track) => (kept && !hidden.has(track) ? [track] : []));
  }

  regions({ states }: Scope): (region: number) => boolean {
    const wanted = states === undefined ? null : new Set(rowsOf(states, this.names.length));
    return (region) => wanted?.has(region) ?? true;
  }

  /** The matched messages that pass a scope's filter, at any time. */
  messages({ communicator, tag, least = 0, most = Infinity }: Scope): Arrow[] {
    return this.contents.arrows.filter(
      ({ link }, place) =>
        link.kind === "message" &&
        link.from &&
        link.to &&
        (communicator === undefined || communicator === this.contents.communicators[place]) &&
        (tag === undefined || tag === link.tag) &&
        least <= link.bytes &&
        link.bytes <= most,
    );
  }
}

/** Shares out `time`, which lies evenly in a stretch, among the columns of a grid. */
export function spread(
  grid: Range & { width: number },
  { start, end }: Range,
  time: number,
  add: (column: number, time: number) => void,
): void {
  const last = Math.min(end, grid.end);
  for (let now = Math.max(start, grid.start); now < last;) {
    const column = Math.floor((now - grid.start) / grid.width);
    const next = Math.min(last, grid.start + (column + 1) * grid.width);
    add(column, (time * (next - now)) / (end - start));
    now = next;
  }
}
