/** Which rows there are, in order: hosts hold processes, which hold threads and counters. */

import { ascending, group } from "d3-array";
import type { Catalog } from "../data/catalog";
import { listOf } from "../data/lists";
import type { Odd, Track } from "../data/replies";
import { plural } from "../format";
import type { Arrangement } from "../state/arrangement";
import type { Times } from "../state/session";

export type Item = { key: string; depth: number; pinned?: boolean; odd?: Odd | undefined } & (
  | {
      kind: "track";
      id: number;
      track: Track;
      /** Whether it stands for its process too, which then has no heading. */
      alone: boolean;
    }
  | { kind: "counter"; id: number }
  | {
      kind: "group";
      folded: boolean;
      tracks: number[];
      /** Its process, or else its title and a note. */
      name: number | [string, string];
    }
);

export interface Subject {
  catalog: Catalog;
  rows: Arrangement;
  /** A track's idle and elapsed time. */
  threadTimes(track: number): Times | undefined;
}

const padded = (name: string) =>
  name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(20, "0"));

/** What the chosen order sorts some tracks by. */
function rankOf(subject: Subject, tracks: number[], name: string): number | string {
  const order = subject.rows.order.value;
  if (order === "number" || order === "name") return order === "name" ? padded(name) : 0;
  const times = tracks.flatMap((track) => subject.threadTimes(track) ?? []);
  const [idle, elapsed] = times.reduce(([a, b], it) => [a + it.idle, b + it.elapsed], [0, 0]);
  return ((order === "idle" ? -1 : 1) * idle) / (elapsed || 1);
}

function sorted(items: number[], rank: (item: number) => number | string): number[] {
  const ranked = items.map((item) => ({ item, rank: rank(item) }));
  return ranked.sort((a, b) => ascending(a.rank, b.rank)).map(({ item }) => item);
}

export function outlineOf(subject: Subject): Item[] {
  const { catalog, rows } = subject;
  const { tracks, processes, counters } = catalog.overview;
  const [hidden, pinned, named] = [rows.hidden.value, rows.pinned.value, rows.counters.value];
  const isThere = (track: number) => !hidden.has(track) && !rows.omitted.has(track);
  const threadsOf = (process: number) =>
    (catalog.threads[process] ?? []).filter((id) => isThere(id) && !pinned.has(`t${id}`));

  const items: Item[] = [];
  for (const key of pinned) {
    const [id, common] = [Number(key.slice(1)), { key, depth: 0, pinned: true }];
    const track = key.startsWith("t") && isThere(id) && tracks[id];
    if (track)
      items.push({
        ...common,
        kind: "track",
        id,
        track,
        alone: catalog.threads[track.process]?.length === 1,
      });
    if (key.startsWith("c") && named.has(counters[id]?.name ?? ""))
      items.push({ ...common, kind: "counter", id });
  }

  function addProcess(process: number, depth: number, odd?: Odd): void {
    const all = catalog.threads[process] ?? [];
    if (all.length > 0 && !all.some(isThere)) return;
    const threadName = (id: number) => tracks[id]?.name ?? "";
    const own = sorted(threadsOf(process), (id) => rankOf(subject, [id], threadName(id)));
    const key = `p${process}`;
    const folded = own.length > 0 && rows.isFolded(key);
    const alone = all.length === 1 && !folded;
    const gauges = (catalog.counters[process] ?? []).filter(
      (id) => named.has(counters[id]?.name ?? "") && !pinned.has(`c${id}`),
    );
    if (!alone && own.length + gauges.length > 0)
      items.push({ kind: "group", key, depth, odd, folded, tracks: own, name: process });
    if (folded) return;
    for (const id of own) {
      const place = alone ? { depth, odd } : { depth: depth + 1 };
      if (tracks[id])
        items.push({ kind: "track", key: `t${id}`, ...place, id, track: tracks[id], alone });
    }
    gauges.forEach((id) => items.push({ kind: "counter", key: `c${id}`, depth: depth + 1, id }));
  }

  function addGroup(key: string, name: [string, string], members: number[]): void {
    const [folded, own] = [rows.isFolded(key), members.flatMap(threadsOf)];
    if (own.length > 0) items.push({ kind: "group", key, depth: 0, folded, tracks: own, name });
    if (!folded) members.forEach((process) => addProcess(process, 1));
  }

  const rank = (process: number) =>
    rankOf(subject, catalog.threads[process] ?? [], processes[process]?.name ?? "");
  const order = sorted([...processes.keys()], rank);
  const [alike, hosts] = [
    rows.foldsAlike.value && rows.alike.value,
    group(order, (row) => processes[row]?.host ?? ""),
  ];
  if (alike) {
    const groupOf = new Map(
      alike.groups.flatMap((members, place) => members.map((it) => [it, place])),
    );
    const [grouped, odd] = [
      group(order, (it) => groupOf.get(it)),
      new Map(alike.odd.map((it) => [it.process, it])),
    ];
    alike.groups.forEach((members, place) => {
      const numbers = listOf(members.map((row) => processes[row]?.number ?? 0));
      addGroup(`a${place}`, [`${members.length} alike`, numbers], grouped.get(place) ?? []);
    });
    grouped.get(undefined)?.forEach((process) => addProcess(process, 0, odd.get(process)));
  } else if (rows.order.value === "number" && hosts.size > 1 && hosts.size < processes.length) {
    [...hosts].forEach(([host, members], place) => {
      addGroup(`h${place}`, [host, plural(members.length, "process", "processes")], members);
    });
  } else order.forEach((process) => addProcess(process, 0));
  return items;
}
