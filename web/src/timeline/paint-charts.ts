/** Paints the rows that are charts: folded groups, and counters. */

import { layersOf } from "../data/layers";
import type { Mix } from "../data/replies";
import { boundsOf, cornersOf } from "../data/series";
import { quantity } from "../format";
import { clamp } from "../math";
import type { CounterRow, GroupRow } from "./layout";
import { Picture } from "./picture";
import type { Scene } from "./scene";
import type { Pen } from "./svg-pen";

const MARGIN = 4;
const pictures = new WeakMap<Mix, { hidden: object; theme: object; canvas: HTMLCanvasElement }>();

function pictureOf({ catalog, theme, hidden }: Scene, mix: Mix, height: number): HTMLCanvasElement {
  const known = pictures.get(mix);
  if (known?.hidden === hidden && known.theme === theme) return known.canvas;
  const picture = new Picture(mix.running.length, height);
  const layers = layersOf(mix, catalog, theme, hidden).map((it) => ({
    ...it,
    colour: parseInt(it.fill.slice(1), 16),
  }));
  for (let column = 0; column < picture.width; column++) {
    picture.begin(column, height);
    for (const { colour, values } of layers)
      picture.stack(colour, ((values[column] ?? 0) * height) / mix.threads);
    picture.end();
  }
  const canvas = picture.toCanvas();
  pictures.set(mix, { hidden, theme, canvas });
  return canvas;
}

export function paintMix(pen: Pen, scene: Scene, row: GroupRow): void {
  const [mix, scale] = [scene.supply.mixes.get(row.key), scene.scaleOfRow(row)];
  if (!mix?.threads) return;
  const picture = pictureOf(scene, mix, row.height - 2 * MARGIN);
  const [start, end] = [
    Math.max(mix.start, scale.range.start),
    Math.min(mix.start + picture.width * mix.width, scale.range.end),
  ];
  if (start >= end) return;
  const [[x, width], from] = [scale.edges({ start, end }), (start - mix.start) / mix.width];
  pen.drawImage(
    picture,
    from,
    0,
    (end - start) / mix.width,
    picture.height,
    x,
    scene.top(row) + MARGIN,
    width,
    picture.height,
  );
}

export function paintCounter(pen: Pen, scene: Scene, row: CounterRow): void {
  const [series, scale] = [scene.supply.counters.get(`${row.id}`), scene.scaleOfRow(row)];
  const corners = series ? cornersOf(series, scale.range.end) : [];
  if (!series || !corners[0]) return;
  const [[low, high], top] = [boundsOf(series), scene.top(row) + MARGIN];
  const x = (time: number) => clamp(scale.x(time), -2, scale.width + 2);
  const y = (value: number) => top + ((row.height - 2 * MARGIN) * (high - value)) / (high - low);
  pen.strokeStyle = pen.fillStyle = scene.theme.accent;
  pen.lineWidth = 1;
  pen.beginPath();
  pen.moveTo(x(corners[0][0]), y(0));
  corners.forEach(([time, value]) => pen.lineTo(x(time), y(value)));
  pen.lineTo(scale.width + 2, y(0));
  pen.stroke();
  pen.globalAlpha = 0.2;
  pen.fill();
  pen.globalAlpha = 1;
  const label = quantity(high, scene.catalog.overview.counters[row.id]?.unit);
  const width = pen.measureText(label).width + 6;
  pen.fillStyle = `${scene.theme.paper}d0`;
  pen.fillRect(0, top - 1, width, 13);
  pen.fillStyle = scene.theme.faint;
  pen.fillText(label, width / 2, top + 6);
}
