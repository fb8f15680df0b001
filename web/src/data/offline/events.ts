/** Histograms of, and searches among, the spans and messages that the page holds. */

import { bisectLeft, bisectRight, greatest, least, range, sum } from "d3-array";
import { timesOf } from "../links";
import { rowsOf } from "../lists";
import { type Histogram, type Link, type LitRow, MAX_EVENTS_LISTED } from "../replies";
import type { Search, Source } from "../source";
import type { Activity, Kept } from "./kept";

/** The lane that stands in an instant's key. */
const NO_LANE = 2 ** 32 - 1;

interface Match {
  value: number;
  span: Activity | null;
  link: Link | null;
}

function matchesOf(kept: Kept, search: Search): Match[] {
  const { measure = "duration", low = 0, high = Infinity, from, to } = search;
  const [{ start, end }, wanted] = [kept.range(search), kept.regions(search)];
  const processOf = (track = 0) => kept.contents.overview.tracks[track]?.process;
  const all: Match[] =
    measure === "duration"
      ? kept
          .tracks(search)
          .flatMap((track) => kept.activities[track] ?? [])
          .filter((it) => wanted(it.region) && start <= it.end && it.end <= end)
          .filter((it) => it.lane !== null || search.instants)
          .map((span) => ({ value: span.end - span.start, span, link: null }))
      : kept
          .messages(search)
          .filter(({ link }) => start <= timesOf(link).start && timesOf(link).start <= end)
          .filter(
            ({ link }) =>
              from === undefined ||
              (from === processOf(link.from?.track) && to === processOf(link.to?.track)),
          )
          .map(({ link }) => {
            const latency = Math.max(0, (link.to?.time ?? 0) - (link.from?.time ?? 0));
            const bandwidth = latency > 0 ? Math.floor((link.bytes * 1e9) / latency) : NaN;
            return { value: { size: link.bytes, latency, bandwidth }[measure], span: null, link };
          });
  return all.filter(({ value }) => low <= value && value <= high);
}

function keyOf({ span, link }: Match): number[] {
  if (span) return [span.end, span.track, span.lane ?? NO_LANE, span.start];
  return link
    ? [timesOf(link).start, link.from?.track ?? 0, link.to?.track ?? 0, timesOf(link).end]
    : [];
}

function compare(a: number[], b: number[]): number {
  return a.map((part, place) => part - (b[place] ?? 0)).find((difference) => difference !== 0) ?? 0;
}

const inOrder = (a: Match, b: Match) => compare(keyOf(a), keyOf(b));

function eventOf(match: Match) {
  const { span, link, value } = match;
  const place = span && {
    track: span.track,
    lane: span.lane,
    region: span.region,
    start: span.start,
    end: span.end,
  };
  return { key: keyOf(match).join("."), value, span: place, link };
}

function histogramOf(values: Float64Array, bins: number, linear: boolean): Histogram {
  const [low, high] = [values[0], values.at(-1)];
  if (low === undefined || high === undefined)
    return { edges: [], counts: [], coarse: false, tails: [] };
  const [end, base, steps] = [high + 1, Math.max(1, low), Math.max(1, bins - +(low === 0))];
  const inner = linear
    ? range(1, bins).map((bin) => low + bin * Math.ceil((end - low) / bins))
    : range(steps).map((step) => Math.round(base * (end / base) ** (step / steps)));
  const edges = [...new Set([low, ...inner.filter((edge) => low < edge && edge < end), end])];
  const below = edges.map((edge) => bisectLeft(values, edge));
  const tail = (first: number, last: number): [number, number, number] => {
    const [least = 0, most = 0] = [values[first], values[last]];
    return [least, most, bisectRight(values, most) - bisectLeft(values, least)];
  };
  const [all, one, five] = [
    values.length,
    Math.ceil(values.length / 100),
    Math.ceil(values.length / 20),
  ];
  return {
    edges,
    counts: below.slice(1).map((count, bin) => count - (below[bin] ?? 0)),
    coarse: false,
    tails: [
      tail(0, one - 1),
      tail(0, five - 1),
      tail(all - five, all - 1),
      tail(all - one, all - 1),
    ],
  };
}

export function eventsOf(kept: Kept): Pick<Source, "histogram" | "events" | "step" | "lights"> {
  const { coarse, saved, tracks } = kept.contents;
  return {
    async histogram(scope) {
      if (coarse === null) {
        const values = Float64Array.from(matchesOf(kept, scope), (match) => match.value);
        return histogramOf(values.sort(), scope.bins, scope.linear);
      }
      const names = new Set(
        rowsOf(scope.states ?? "", kept.names.length).map((it) => kept.names[it]),
      );
      const [state = null] = names.size === 1 ? names : [];
      const found = saved.histograms.find(
        (it) => it[0] === (scope.measure ?? "duration") && it[1] === state,
      );
      return found?.[2] ?? histogramOf(new Float64Array(), 1, true);
    },

    async events(search) {
      const matches = matchesOf(kept, search).sort((a, b) => b.value - a.value || inOrder(a, b));
      const count = sum(matches, (match) => match.span?.count ?? 1);
      return { count, items: matches.slice(0, MAX_EVENTS_LISTED).map(eventOf), greatest: true };
    },

    async step({ key, backwards, ...search }) {
      const parts = key.split(".").map(Number);
      const from = range(4).map((place) => parts[place] ?? (backwards ? Number.MAX_VALUE : 0));
      const beyond = matchesOf(kept, search).filter(
        (it) => compare(keyOf(it), from) * (backwards ? -1 : 1) > 0,
      );
      const found = (backwards ? greatest : least)(beyond, inOrder);
      return found ? eventOf(found) : null;
    },

    async lights({ left, right, columns, tracks: list = "", ...search }) {
      const grid = kept.grid({ start: left, end: right, columns });
      const rows = new Map(
        rowsOf(list, tracks.length).map((track) => [track, { spans: [], stretches: [] } as LitRow]),
      );
      const links: Link[] = [];
      for (const { span, link } of matchesOf(kept, search)) {
        const { start, end } = span ?? (link ? timesOf(link) : grid);
        if (start > right || end < left) continue;
        if (link) links.push(link);
        const row = span && rows.get(span.track);
        const from = grid.start + grid.column(end) * grid.width;
        if (!row) continue;
        else if (span.lane !== null && end - start >= 2 * grid.width)
          row.spans.push([span.lane, span.region, start, end]);
        else if (row.stretches.at(-1)?.[0] !== from) row.stretches.push([from, from + grid.width]);
      }
      const every = Math.ceil(links.length / columns);
      return {
        tracks: [...rows.values()],
        links: links.filter((_, at) => at % every === 0),
        thinned: every > 1,
      };
    },
  };
}
