/** Warm colours are for waiting and nothing else, so that it stands out. Colours are 0xRRGGBB. */

import type { Region } from "./data/replies";

/** What the canvas draws besides states. The panels' colours are in styles/base.css. */
export const THEME = {
  font: "500 11px Inter, system-ui, sans-serif",
  paper: "#ffffff",
  heading: "#f5f7fa",
  rule: "#dfe4ec",
  grid: "#eef1f5",
  running: "#dde6f1",
  /** A worker that is in no state. */
  idle: "#fbd9d5",
  /** Laid over a wait in which its thread works. */
  wash: "#e9edf3eb",
  ink: "#1c2536",
  accent: "#1558e0",
};

const WORK = [
  0x9cc4ec, 0x93d4bd, 0xbcb9ee, 0xbfde9f, 0x8ad3e4, 0x76a0d8, 0x68b5a2, 0x9693d9, 0x8fbc85,
  0x66a9c0, 0xb4c3d6, 0xc2e8dc,
];
/** Stronger than WORK, and in an order in which neighbours differ in both hue and lightness. */
const TASKS = [
  0x3d86d9, 0x52c08a, 0x8560d4, 0x4ecbe6, 0x9ccb45, 0x24489a, 0x147d70, 0xb9a2f5, 0x4c8a30,
  0x8fb8f7, 0x55338f, 0x86e3c8, 0x2a7ea0, 0x5c6f8f,
];
const WAITING = [0xef6a62, 0xf7a399, 0xcf4540, 0xe08a7c, 0xa8352f, 0xfac6be, 0xbf675c];
const WAITING_BY_CATEGORY: Record<string, number[]> = {
  completion: [0xe9659a, 0xf5a3c3, 0xc43d74, 0xd687a8, 0x992f5b, 0xfacadd, 0xb3597f],
  collective: [0xf5a833, 0xeb8034, 0xf8d05e, 0xc9791f, 0xf9bf8f, 0xd6ac2f, 0xa35f1c, 0xfbe3a0],
  "one-sided": [0xd873c4, 0xb34a9e, 0xeaabde],
  setup: [0xc9a088, 0xb08268, 0xdfc3b2],
};
const BY_CATEGORY: Record<string, number[]> = {
  message: [0x7c5cd6, 0x5b46b0, 0xa48ae8],
  completion: [0xb79fe0, 0x9578c9],
  collective: [0x5566d6, 0x8692e6],
  "one-sided": [0x1d8f9c, 0x146c78],
  io: [0x6d8a4a, 0x8fa86b],
  setup: [0x9aa5b5, 0x7f8b9d, 0xb4bdca],
  runtime: [0x6f8196, 0x93a4b7],
  recorder: [0x30343c],
};

function shadesOf({ category, waits, task }: Region): number[] {
  if (task && !waits) return TASKS;
  if (!waits) return BY_CATEGORY[category] ?? WORK;
  return WAITING_BY_CATEGORY[category] ?? WAITING;
}

/** Whether two colours would be taken for one. */
function alike(a: number, b: number): boolean {
  const other = channels(b);
  return channels(a).every((channel, place) => Math.abs(channel - (other[place] ?? 0)) < 24);
}

/** A colour for each name. Names take their family's shades in turn, unless the user chose. */
export function assignColours(regions: Region[]): Map<string, number> {
  const colours = new Map<string, number>();
  for (const { name, colour } of regions) {
    if (colour !== null && !colours.has(name)) colours.set(name, colour & 0xffffff);
  }
  const chosen = [...colours.values()];
  const families = new Map<number[], { shades: number[]; turn: number }>();
  const familyOf = (all: number[]) => {
    const free = all.filter((shade) => !chosen.some((colour) => alike(shade, colour)));
    return { shades: free.length > 0 ? free : all, turn: 0 };
  };
  for (const region of regions) {
    if (colours.has(region.name)) continue;
    const family = families.get(shadesOf(region)) ?? familyOf(shadesOf(region));
    families.set(shadesOf(region), family);
    colours.set(region.name, family.shades[family.turn++ % family.shades.length] ?? 0);
  }
  return colours;
}

export function css(colour: number): string {
  return `#${colour.toString(16).padStart(6, "0")}`;
}

export function channels(colour: number): [number, number, number] {
  return [colour >> 16, (colour >> 8) & 255, colour & 255];
}

/** Dark or light text, whichever reads better on the colour. */
export function inkOn(colour: number): string {
  const [red, green, blue] = channels(colour);
  return 0.299 * red + 0.587 * green + 0.114 * blue > 140 ? THEME.ink : THEME.paper;
}
