import { useMemo } from "preact/hooks";
import { Layers } from "../charts/Layers";
import { layersOf } from "../data/layers";
import { follow } from "../drag";
import { clamp } from "../math";
import { useAnswer } from "../state/answer";
import { theme } from "../theme";
import { Scale } from "./scale";
import type { Stage } from "./stage";

const HEIGHT = 36;
const PIXELS_PER_COLUMN = 4;
const LEAST_WINDOW = 3;

/** The whole run, with a window on what is on screen. */
export function Overview({ stage }: { stage: Stage }) {
  const { viewport, catalog, filter, rows } = stage.session;
  const scale = new Scale(viewport.whole, stage.width.value);
  const hide = useMemo(() => stage.session.allBut(), [rows.hidden.value]);
  const question = { ...viewport.whole, hide, columns: scale.width / PIXELS_PER_COLUMN };
  const [mix] = useAnswer("mix", scale.width > 0 ? question : null)?.reply ?? [];
  const picture = useMemo(() => {
    if (!mix) return null;
    const layers = layersOf(mix, catalog, theme.value, filter.hidden.value);
    return (
      <Layers
        mix={mix}
        layers={layers}
        scale={scale}
        y={(threads) => HEIGHT * (1 - threads / (mix.threads || 1))}
      />
    );
  }, [mix, scale.width, theme.value, filter.hidden.value]);

  /** Dragging the window moves it, dragging elsewhere draws a new one, and a click centres it. */
  const press = (press: PointerEvent) => {
    const [{ start, end }, anchor] = [viewport.target.value, scale.time(press.offsetX)];
    const [slack, isWhole] = [
      LEAST_WINDOW * scale.nsPerPixel,
      end - start >= viewport.whole.end - viewport.whole.start,
    ];
    const holds = !isWhole && start - slack <= anchor && anchor <= end + slack;
    follow(press, {
      move({ clientX }) {
        const time = scale.time(clamp(press.offsetX + clientX - press.clientX, 0, scale.width));
        if (holds) viewport.jump({ start: start + time - anchor, end: end + time - anchor });
        else viewport.jump({ start: Math.min(anchor, time), end: Math.max(anchor, time) });
      },
      click: () => viewport.pan((anchor - (start + end) / 2) / (end - start)),
    });
  };
  const [left, width] = scale.edges(viewport.range.value);
  return (
    <div class="overview">
      <small>Whole run</small>
      <div class="strip" style={{ width: scale.width }} onPointerDown={press}>
        <svg
          width={scale.width}
          height={HEIGHT}
          role="img"
          aria-label="The states of all threads over the whole run"
        >
          {picture}
        </svg>
        <div class="window" style={{ left, width: Math.max(LEAST_WINDOW, width) }} />
      </div>
    </div>
  );
}
