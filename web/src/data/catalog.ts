import { ascending } from "d3-array";
import { assignColours, css, inkOn } from "../colours";
import { listOf } from "./lists";
import type { Overview, Process, Region, Track } from "./replies";

/** All regions of one name, as they are shown. */
export interface State {
  name: string;
  category: string;
  waits: boolean;
  /** Whether it is a type of task. */
  task: boolean;
  colour: number;
  fill: string;
  ink: string;
}

function stateOf({ name, category, waits, task }: Omit<Region, "colour">, colour: number): State {
  return { name, category, waits, task, colour, fill: css(colour), ink: inkOn(colour) };
}

const UNKNOWN = stateOf(
  { name: "(unknown)", category: "other", waits: false, task: false },
  0x9aa5b5,
);

/** What is drawn in place of a join while its thread runs tasks. */
export const WORKING = stateOf({ ...UNKNOWN, name: "In a join, but running tasks" }, 0xc4c9d3);

/**
 * Unnamed threads come first, after the main one, and rows that are no threads come last.
 * `worker 2` comes before `worker 10`.
 */
function sortKey({ name, tid, thread }: Track, process: Process | undefined): string {
  if (thread && tid === process?.pid && !/\d/.test(name)) return "";
  return `${thread ? " " : "~"}${name.replace(/\d+/g, (digits) => digits.padStart(20, "0"))}`;
}

/** Turns the row numbers in replies into names and colours. */
export class Catalog {
  readonly states = new Map<string, State>();
  /** The tracks of each process, in the order that they are shown. */
  readonly threads: number[][];
  /** The counters of each process. */
  readonly counters: number[][];
  private readonly byRegion: State[];
  private readonly manyWorlds: boolean;
  /** Each name that several threads of a process have, after that process's row. */
  private readonly twins = new Set<string>();

  constructor(readonly overview: Overview) {
    const types = new Set(overview.regions.flatMap(({ name, task }) => (task ? [name] : [])));
    const regions = overview.regions.map((region) => ({ ...region, task: types.has(region.name) }));
    const colours = assignColours(regions);
    this.byRegion = regions.map((region) => {
      const state = this.states.get(region.name) ?? stateOf(region, colours.get(region.name) ?? 0);
      this.states.set(region.name, state);
      return state;
    });
    this.threads = overview.processes.map(() => []);
    overview.tracks.forEach((track, row) => this.threads[track.process]?.push(row));
    const keys = overview.tracks.map((track) => sortKey(track, overview.processes[track.process]));
    for (const rows of this.threads) rows.sort((a, b) => ascending(keys[a], keys[b]));
    this.counters = overview.processes.map(() => []);
    overview.counters.forEach((counter, row) => this.counters[counter.process]?.push(row));
    const seen = new Set<string>();
    for (const { process, name } of overview.tracks.filter((track) => track.name)) {
      (seen.has(`${process} ${name}`) ? this.twins : seen).add(`${process} ${name}`);
    }
    this.manyWorlds = overview.processes.some((process) => (process.world ?? 0) > 0);
  }

  state(region: number): State {
    return this.byRegion[region] ?? UNKNOWN;
  }

  /** The regions of some states, as a list for the source. */
  regionsOf(wanted: (state: State) => boolean): string {
    return listOf(this.byRegion.flatMap((state, region) => (wanted(state) ? [region] : [])));
  }

  /** Such as `rank 3`. */
  nameOf({ number, world }: Pick<Process, "number" | "world">): string {
    if (world === null) return `process ${number}`;
    const name = `${this.overview.places?.noun ?? "rank"} ${number}`;
    return this.manyWorlds ? `${name} of world ${world}` : name;
  }

  processName(row: number): string {
    const process = this.overview.processes[row];
    return process ? this.nameOf(process) : "an unknown process";
  }

  threadName(track: Track): string {
    if (this.twins.has(`${track.process} ${track.name}`)) return `${track.name} ${track.tid}`;
    return track.name || `${track.worker ? "worker" : "thread"} ${track.tid}`;
  }

  /** Such as `0–3, 8, on NUMA node 0`, or empty. */
  placement({ cpus, numaNode }: Track): string {
    const ranges = cpus.map(([first, last]) => (first === last ? first : `${first}–${last}`));
    const node = numaNode === null ? "" : `, on NUMA node ${numaNode}`;
    return ranges.length > 0 ? ranges.join(", ") + node : "";
  }

  /** The process, the thread or both: as much as it takes to tell the track from the others. */
  trackName(row: number): string {
    const track = this.overview.tracks[row];
    if (!track) return "an unknown thread";
    const process = this.processName(track.process);
    if (this.threads[track.process]?.length === 1) return process;
    return this.threads.length === 1
      ? this.threadName(track)
      : `${process}, ${this.threadName(track)}`;
  }
}
