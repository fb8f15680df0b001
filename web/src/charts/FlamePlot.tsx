import type { Signal } from "@preact/signals";
import { group, max } from "d3-array";
import { Chart, type Part, type Size } from "./Chart";
import { clipped } from "./marks";

const ROW = 19;
const LEAST_WIDTH = 0.5;

/** A call path. The first is the root. */
export interface Frame {
  /** The place of the one that it is called from. */
  parent: number;
  /** Tells it from the others that are called from there. */
  key: number | string;
  total: number;
  look(): { name: string; fill: string; ink: string } & Pick<Part, "say" | "choose">;
}

interface Props extends Size {
  label: string;
  frames: Frame[];
  /** The keys of the path that fills the width. */
  focus: Signal<Frame["key"][]>;
}

export function FlamePlot({ label, width, height, frames, focus }: Props) {
  const all = frames.map((frame, place) => ({ ...frame, place }));
  const [root, children] = [all[0], group(all.slice(1), (frame) => frame.parent)];
  if (!root) return null;
  const boxes: (Part & ReturnType<Frame["look"]>)[] = [];
  const pending = [{ frame: root, path: [] as Frame["key"][], x: 8, room: width - 16 }];
  for (const { frame, path, x, room } of pending) {
    const box = { x, y: 6 + path.length * ROW, width: room, height: ROW };
    boxes.push({ ...frame.look(), ...box, open: () => (focus.value = path) });
    const own = (children.get(frame.place) ?? []).sort((a, b) => b.total - a.total);
    const focused =
      path.every((key, depth) => key === focus.value[depth]) &&
      own.find(({ key }) => key === focus.value[path.length]);
    let left = x;
    for (const child of focused ? [focused] : own) {
      const part = focused ? room : (room * child.total) / frame.total;
      if (part >= LEAST_WIDTH)
        pending.push({ frame: child, path: [...path, child.key], x: left, room: part });
      left += part;
    }
  }
  return (
    <Chart
      label={label}
      width={width}
      height={Math.max(height, (max(boxes, (box) => box.y) ?? 0) + ROW + 6)}
      parts={boxes}
    >
      {boxes.map(({ x, y, width, name, fill, ink }, place) => (
        <g key={place}>
          <rect x={x} y={y} width={width > 2 ? width - 1 : width} height={ROW - 1} fill={fill} />
          {width > 30 && (
            <text x={x + 4} y={y + 13} fill={ink}>
              {clipped(name, width - 8)}
            </text>
          )}
        </g>
      ))}
    </Chart>
  );
}
