import { ascending } from "d3-array";
import { assignColours, css, inkOn } from "../colours";
import type { Overview, Process, Region, Track } from "./replies";

/** All regions of one name, as they are shown. */
export interface State {
  name: string;
  category: string;
  waits: boolean;
  colour: number;
  fill: string;
  ink: string;
}

function stateOf({ name, category, waits }: Omit<Region, "colour">, colour: number): State {
  return { name, category, waits, colour, fill: css(colour), ink: inkOn(colour) };
}

const UNKNOWN = stateOf({ name: "(unknown)", category: "other", waits: false }, 0x9aa5b5);

/** Unnamed threads come first, after the main one. `worker 2` comes before `worker 10`. */
function sortKey({ name, tid }: Track, process: Process | undefined): string {
  if (tid === process?.pid && !/\d/.test(name)) return "";
  return ` ${name.replace(/\d+/g, (digits) => digits.padStart(20, "0"))}`;
}

/** Turns the row numbers in replies into names and colours. */
export class Catalog {
  readonly states = new Map<string, State>();
  /** The tracks of each process, in the order that they are shown. */
  readonly threads: number[][];
  private readonly byRegion: State[];
  private readonly manyWorlds: boolean;

  constructor(readonly overview: Overview) {
    const colours = assignColours(overview.regions);
    this.byRegion = overview.regions.map((region) => {
      const state = this.states.get(region.name) ?? stateOf(region, colours.get(region.name) ?? 0);
      this.states.set(region.name, state);
      return state;
    });
    this.threads = overview.processes.map(() => []);
    overview.tracks.forEach((track, row) => this.threads[track.process]?.push(row));
    const keys = overview.tracks.map((track) => sortKey(track, overview.processes[track.process]));
    for (const rows of this.threads) rows.sort((a, b) => ascending(keys[a], keys[b]));
    this.manyWorlds = overview.processes.some((process) => (process.world ?? 0) > 0);
  }

  state(region: number): State {
    return this.byRegion[region] ?? UNKNOWN;
  }

  /** Such as `rank 3`. */
  nameOf({ number, world }: Pick<Process, "number" | "world">): string {
    if (world === null) return `process ${number}`;
    return this.manyWorlds ? `rank ${number} of world ${world}` : `rank ${number}`;
  }

  processName(row: number): string {
    const process = this.overview.processes[row];
    return process ? this.nameOf(process) : "an unknown process";
  }

  threadName(track: Track): string {
    return track.name || `thread ${track.tid}`;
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
