/** Paints sampled functions pale, under a dotted edge and in italics, since nobody timed them. */

import { group } from "d3-array";
import { functionFill } from "../colours";
import { FONT } from "../theme";
import { blankStretches } from "./functions";
import { fitted, LABEL_MARGIN } from "./labels";
import type { TrackRow } from "./layout";
import type { Scene } from "./scene";
import type { Strip } from "./strip";
import type { Pen } from "./svg-pen";

const OPACITY = 0.45;
const EDGE = 2;
/** Boxes of one function that are fewer pixels apart share a label. */
const LABEL_GAP = 12;
const DOTS = [2, 2];

interface Box {
  x: number;
  width: number;
  name: string;
}

export function paintFunctions(pen: Pen, scene: Scene, row: TrackRow, strip: Strip): void {
  // Until its tiles have come, the thread may well be in a state.
  if (strip.pieces.length === 0) return;
  const [scale, top] = [scene.scaleOf(row.id), scene.laneTop(row, 0)];
  const height = scene.frame.layout.laneHeight - 1;
  const boxes = blankStretches(scene, row.id, strip).flatMap((part) => {
    const [x, width] = scale.edges(part);
    return width > 0 ? [{ x, width, name: part.whole.functions[0]?.[0] ?? "" }] : [];
  });
  pen.globalAlpha = OPACITY;
  for (const [name, own] of group(boxes, (box) => box.name)) {
    pen.fillStyle = functionFill(name);
    own.forEach(({ x, width }) => pen.fillRect(x, top, width > 5 ? width - 1 : width, height));
  }
  pen.globalAlpha = 1;
  if (boxes.length === 0) return;

  pen.beginPath();
  let reached = -Infinity;
  for (const { x, width } of boxes) {
    if (x > reached) pen.moveTo(x, top + EDGE / 2);
    pen.lineTo((reached = x + width), top + EDGE / 2);
  }
  pen.strokeStyle = scene.theme.faint;
  pen.lineWidth = EDGE;
  pen.setLineDash(DOTS);
  pen.stroke();
  pen.setLineDash([]);

  pen.font = `italic ${FONT}`;
  pen.fillStyle = scene.theme.ink;
  for (const { x, width, name } of joined(boxes)) {
    const label = fitted(pen, shortName(pen, name, width), width - 2 * LABEL_MARGIN);
    if (label) pen.fillText(label, x + width / 2, top + height / 2 + 1, width - LABEL_MARGIN);
  }
  pen.font = FONT;
}

function joined(boxes: Box[]): Box[] {
  const runs: Box[] = [];
  for (const box of boxes) {
    const run = runs.at(-1);
    if (run?.name === box.name && box.x - run.x - run.width < LABEL_GAP)
      run.width = box.x + box.width - run.x;
    else runs.push({ ...box });
  }
  return runs;
}

/** A name that does not fit loses its parameters, and then its namespaces one by one. */
function shortName(pen: Pen, name: string, width: number): string {
  const fits = (text: string) => fitted(pen, text, width - 2 * LABEL_MARGIN) === text;
  if (width < 20 || fits(name)) return name;
  let short = name.replace(/(?<=\w)\(.*/, "");
  while (!fits(short) && /^\w+::./.test(short)) short = short.replace(/^\w+::/, "");
  return short;
}
