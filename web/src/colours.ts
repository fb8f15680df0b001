/**
 * Warm colours are for waiting and nothing else, so that it stands out. They run from red to
 * yellow and the others from teal to violet, which stay apart with any kind of colour blindness.
 * Within a family, each shade is the farthest from those before it. Colours are 0xRRGGBB.
 */

import type { Region } from "./data/replies";

const WORK = [
  0x8fc0ee, 0x7de7db, 0x7a6cbc, 0x4f8680, 0x9792bb, 0x30a4ac, 0x6899e2, 0x57c5c4, 0x7a7ca4,
  0xd0cbf6, 0xb0abd5, 0x178bbc, 0xa9d8e6, 0x5f7fb5, 0x7fa8b3, 0xa596e8,
];
const TASKS = [
  0x3d86d9, 0x67d2cc, 0x5e29b3, 0x076b6e, 0x6b6093, 0xae9fe4, 0x2a9f9a, 0x3263c3, 0x8377ac,
  0x68a8c7, 0x564684, 0x19799d, 0x41b6f8, 0x966cf7,
];
const WAITING = [0xe2553c, 0xfb988f, 0xa52a29, 0xb0554e, 0xc13616];
const WAITING_BY_CATEGORY: Record<string, number[]> = {
  completion: [0xf29155, 0x936323, 0xb87251, 0xc06f0a],
  collective: [0xf7c13e, 0xd58207, 0xf8e68e, 0xb7a54e, 0xcfa508, 0xd0bf68],
  "one-sided": [0xa58a3a, 0x766107],
  setup: [0xd2a979, 0xa58a3a, 0x766107],
};
const BY_CATEGORY: Record<string, number[]> = {
  message: [0x6a55d8, 0x523c87, 0x6f71fb],
  completion: [0x9d89db, 0x6853a0],
  collective: [0x0244be, 0x647bc8],
  "one-sided": [0x19799d, 0x076b6e],
  io: [0x2a9f9a, 0x68a8c7],
  // Dark, so that none is taken for a sampled function.
  system: [0x2a8f8a, 0x076b6e, 0x19799d, 0x4f6f80, 0x3f5f9f, 0x5d8a72],
  setup: [0x9aa5b5, 0x7f8b9d, 0xb4bdca],
  runtime: [0x6f8196, 0x93a4b7],
  recorder: [0x4a5160],
};

/** No state has one of these. */
const FUNCTIONS = [
  0x86b6f0, 0x74d6c4, 0xb5a4ee, 0x9fd39a, 0x6fc3e4, 0xd2a6e0, 0x98a8f4, 0xa4cfd8, 0x78c4a0,
  0xc5c2f7,
];

export const DARK_INK = "#1c2536";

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

/** That of a sampled function, wherever it is drawn. */
export function functionFill(name: string): string {
  const hash = [...name].reduce((sum, it) => (sum * 31 + it.charCodeAt(0)) % 65521, 0);
  return css(FUNCTIONS[hash % FUNCTIONS.length] ?? 0);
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
  return 0.299 * red + 0.587 * green + 0.114 * blue > 140 ? DARK_INK : "#ffffff";
}
