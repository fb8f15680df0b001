/** Spans that are shorter than a pixel, as a stacked chart of the time that each state fills. */

import { sum } from "d3-array";
import { channels } from "../colours";
import { type State, WORKING } from "../data/catalog";
import { type Tile, TILE_PIXELS } from "../data/replies";
import type { Piece } from "../data/tile-cache";
import type { Scene } from "./scene";
import { drawnCells } from "./strip";

/** However little time they fill, a pixel's spans stay visible. */
const LEAST_HEIGHT = 2;

export interface Layer {
  state: State;
  share: number;
}

/** The height of each layer of one pixel, from the bottom up. Waits lie lowest. */
export function stack(layers: Layer[], height: number): [State, number][] {
  const total = sum(layers, (layer) => layer.share);
  const filled = Math.min(height, Math.max(LEAST_HEIGHT, total * height));
  return layers
    .toSorted((a, b) => +b.state.waits - +a.state.waits || a.state.colour - b.state.colour)
    .map(({ state, share }) => [state, filled * (total > 0 ? share / total : 1 / layers.length)]);
}

/** Turns as much of a pixel's waits into WORKING as tasks and joins fill the lane beneath. */
export function discount(layers: Layer[], beneath: Layer[]): Layer[] {
  const waiting = sum(layers, ({ state, share }) => (state.waits ? share : 0));
  const held = sum(beneath, ({ state, share }) => (state.task || state.waits ? share : 0));
  const working = Math.min(waiting, held);
  if (working === 0) return layers;
  const rest = layers.map(({ state, share }) => ({
    state,
    share: state.waits ? share * (1 - working / waiting) : share,
  }));
  return [...rest, { state: WORKING, share: working }];
}

/** Paints one pixel column upwards from `bottom`, blending where layers meet within a pixel. */
function paintColumn(image: ImageData, x: number, bottom: number, layers: [State, number][]) {
  let [y, covered, red, green, blue] = [bottom - 1, 0, 0, 0, 0];
  const flush = () => {
    const at = 4 * (y-- * image.width + x);
    image.data[at] = red / covered;
    image.data[at + 1] = green / covered;
    image.data[at + 2] = blue / covered;
    image.data[at + 3] = 255 * covered;
    covered = red = green = blue = 0;
  };
  for (const [state, height] of layers) {
    const [r, g, b] = channels(state.colour);
    for (let left = height; left > 1e-6;) {
      const part = Math.min(left, 1 - covered);
      red += r * part;
      green += g * part;
      blue += b * part;
      covered += part;
      left -= part;
      if (covered > 1 - 1e-6) flush();
    }
  }
  if (covered > 0.01) flush();
}

function render(scene: Scene, piece: Piece): HTMLCanvasElement | null {
  const { laneHeight } = scene.frame.layout;
  const pixels = new Map<number, Layer[]>();
  let lanes = 0;
  for (const { lane, place, region, share } of drawnCells(piece, scene.shown)) {
    lanes = Math.max(lanes, lane + 1);
    const layers = pixels.get(place) ?? [];
    layers.push({ state: scene.catalog.state(region), share });
    pixels.set(place, layers);
  }
  if (lanes === 0) return null;
  const image = new ImageData(TILE_PIXELS, lanes * laneHeight);
  for (const [place, layers] of pixels) {
    const bottom = (Math.floor(place / TILE_PIXELS) + 1) * laneHeight - 1;
    const beneath = (scene.catalog.overview.tasks > 0 && pixels.get(place + TILE_PIXELS)) || [];
    paintColumn(
      image,
      place % TILE_PIXELS,
      bottom,
      stack(discount(layers, beneath), laneHeight - 1),
    );
  }
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

const pictures = new WeakMap<
  Tile,
  { hidden: object; laneHeight: number; canvas: HTMLCanvasElement | null }
>();

/** A tile's cells, TILE_PIXELS wide. It is painted once, and lives as long as the tile. */
export function cellPicture(scene: Scene, piece: Piece): HTMLCanvasElement | null {
  const { laneHeight } = scene.frame.layout;
  let picture = pictures.get(piece.tile);
  if (picture?.hidden !== scene.hidden || picture.laneHeight !== laneHeight) {
    picture = { hidden: scene.hidden, laneHeight, canvas: render(scene, piece) };
    pictures.set(piece.tile, picture);
  }
  return picture.canvas;
}
