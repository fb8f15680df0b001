import { useLayoutEffect, useRef } from "preact/hooks";
import { duration } from "../format";
import type { Range } from "../math";
import { Axis } from "./Axis";
import { onCanvasPress, onWheel } from "./gestures";
import { Overview } from "./Overview";
import { RowNames } from "./RowNames";
import type { Stage } from "./stage";
import { StatusLine } from "./StatusLine";
import { Toolbar } from "./Toolbar";
import { Tooltip } from "./Tooltip";

/** A row a thread. The canvas stays in place while an empty box of the rows' height scrolls. */
export function Timeline({ stage }: { stage: Stage }) {
  const { session } = stage;
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(
    () =>
      scroller.current && canvas.current
        ? stage.mount(scroller.current, canvas.current)
        : undefined,
    [stage],
  );

  const [width, height] = [stage.width.value, stage.height.value];
  return (
    <section class="timeline" aria-label="Timeline">
      <Toolbar stage={stage} />
      <Overview stage={stage} />
      <Axis stage={stage} />
      <div class="scroller" ref={scroller}>
        <div style={{ height: Math.max(height, stage.layout.value.height) }}>
          <div class="stage" style={{ height }}>
            <RowNames stage={stage} />
            <canvas
              ref={canvas}
              role="img"
              aria-label="The states of each thread over time"
              style={{ width, height, cursor: session.measuring.value ? "crosshair" : undefined }}
              onWheel={(event) => onWheel(stage, event)}
              onPointerDown={(event) => onCanvasPress(stage, event)}
              onDblClick={() => session.zoomToSelection()}
              onPointerMove={({ buttons, offsetX, offsetY }) => {
                if (buttons === 0) stage.pointer.value = { x: offsetX, y: offsetY };
              }}
              onPointerLeave={() => (stage.pointer.value = null)}
            />
            <Overlay stage={stage} />
          </div>
        </div>
      </div>
      <StatusLine stage={stage} />
    </section>
  );
}

function Overlay({ stage }: { stage: Stage }) {
  const stretch = (kind: string, range: Range | null) => {
    if (!range) return null;
    const [left, width] = stage.scale.value.edges(range);
    return (
      <div class={kind} style={{ left, width }}>
        {left + width > 0 && left < stage.width.value && (
          <span>{duration(range.end - range.start)}</span>
        )}
      </div>
    );
  };
  return (
    <div class="overlay">
      {stretch("brush ruler", stage.session.ruler.value)}
      {stretch("brush", stage.brush.value)}
      <Tooltip stage={stage} />
    </div>
  );
}
