/** Paints the critical path, and a finding's chain of causes. */

import { clamp } from "../math";
import { MARK_HEIGHT } from "./layout";
import { outline, paintBoldArrow } from "./paint-links";
import type { Scene } from "./scene";
import type { Pen } from "./svg-pen";

/** A change of row is drawn only between stretches this many pixels long. */
const LEAST_JOINED = 3;

export function paintCauses(pen: Pen, scene: Scene): void {
  const { path, chosen } = scene.session.diagnosis;
  const { layout, scale } = scene.frame;
  let before: { end: number; y: number } | null = null;
  pen.fillStyle = scene.theme.accent;
  for (const leg of path.value) {
    const [row, own] = [layout.byTrack.get(leg.track), scene.scaleOf(leg.track)];
    if (!row || leg.end < own.range.start || leg.start > own.range.end) continue;
    const [[x, width], y] = [own.edges(leg), scene.top(row) + 1];
    pen.fillRect(x, y, Math.max(1, width), MARK_HEIGHT - 1);
    if (before && before.end === leg.start && width >= LEAST_JOINED) {
      pen.fillRect(clamp(x - 1, 0, scale.width), Math.min(y, before.y), 2, Math.abs(y - before.y));
    }
    before = width >= LEAST_JOINED ? { end: leg.end, y } : null;
  }
  const chain = chosen.value?.chain ?? [];
  for (const [at, link] of chain.entries()) {
    const [top, cause] = [scene.spanTop(link.track, link), chain[at - 1]];
    if (top !== null) outline(pen, scene, link, top, cause ? scene.theme.accent : scene.theme.ink);
    if (!cause) continue;
    const from = { track: cause.track, time: Math.min(cause.end, link.end) };
    const to = { track: link.track, time: link.end };
    paintBoldArrow(pen, scene, scene.lineBetween({ from, to }, false));
  }
}
