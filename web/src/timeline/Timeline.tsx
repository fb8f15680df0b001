import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { duration } from "../format";
import { useSession } from "../state/session";
import { Axis } from "./Axis";
import { onCanvasPress, onWheel } from "./gestures";
import { onKey } from "./keys";
import { RowNames } from "./RowNames";
import { Stage } from "./stage";
import { Tooltip } from "./Tooltip";

/** A row a thread. The canvas stays in place while an empty box of the rows' height scrolls. */
export function Timeline() {
  const session = useSession();
  const stage = useMemo(() => new Stage(session), [session]);
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);

  useLayoutEffect(() => {
    if (!scroller.current || !canvas.current) return undefined;
    const unmount = stage.mount(scroller.current, canvas.current);
    const listener = (event: KeyboardEvent) => onKey(stage, event);
    addEventListener("keydown", listener);
    return () => {
      removeEventListener("keydown", listener);
      unmount();
    };
  }, [stage]);

  const [width, height] = [stage.width.value, stage.height.value];
  return (
    <section class="timeline" aria-label="Timeline">
      <Axis stage={stage} />
      <div
        class="scroller"
        ref={scroller}
        onScroll={(event) => (stage.scroll.value = Math.round(event.currentTarget.scrollTop))}
      >
        <div style={{ height: Math.max(height, stage.layout.value.height) }}>
          <div class="stage" style={{ height }}>
            <RowNames stage={stage} />
            <canvas
              ref={canvas}
              role="img"
              aria-label="The states of each thread over time"
              style={{ width, height }}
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
    </section>
  );
}

function Overlay({ stage }: { stage: Stage }) {
  const brush = stage.brush.value;
  return (
    <div class="overlay">
      {brush && (
        <div
          class="brush"
          style={{
            left: stage.xAt(brush.start),
            width: stage.xAt(brush.end) - stage.xAt(brush.start),
          }}
        >
          <span>{duration(brush.end - brush.start)}</span>
        </div>
      )}
      <Tooltip stage={stage} />
    </div>
  );
}
