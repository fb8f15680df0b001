import type { Layer } from "../data/layers";
import type { Mix } from "../data/replies";
import { clamp } from "../math";
import type { Scale } from "../timeline/scale";

type Columns = Pick<Mix, "start" | "width">;

/** The outline of some columns' heights, as steps from left to right. */
export function stepsOf({ start, width }: Columns, scale: Scale, heights: number[]): string {
  const x = (column: number) => clamp(scale.x(start + column * width), 0, scale.width).toFixed(1);
  const steps = heights.map((y, column) => `V${y.toFixed(1)}H${x(column + 1)}`);
  return `M${x(0)},${(heights[0] ?? 0).toFixed(1)}${steps.join("")}`;
}

interface Props {
  mix: Columns;
  layers: Layer[];
  scale: Scale;
  y(threads: number): number;
}

/** Stacked areas. Each reaches down to the floor, behind those beneath it, so no seam shows. */
export function Layers({ mix, layers, scale, y }: Props) {
  let tops: number[] = [];
  const floor = `V${y(0)}H${clamp(scale.x(mix.start), 0, scale.width)}Z`;
  const paths = layers.map(({ name, fill, values }) => {
    tops = values.map((value, column) => value + (tops[column] ?? 0));
    return <path key={name} fill={fill} d={stepsOf(mix, scale, tops.map(y)) + floor} />;
  });
  return <g shape-rendering="crispEdges">{paths.reverse()}</g>;
}
