import { moment } from "../format";
import { onAxisPress, onWheel } from "./gestures";
import type { Stage } from "./stage";
import { ticksOf } from "./ticks";

/** The time axis. */
export function Axis({ stage }: { stage: Stage }) {
  const { range } = stage.session.viewport;
  const { start, end } = range.value;
  const width = stage.width.value;
  const { origin, ticks } = ticksOf(range.value, width);
  return (
    <div class="axis">
      <div class="origin">{origin > 0 && moment(origin).replace(/(\u202f000)+ /, " ")}</div>
      <div
        class="ticks"
        data-start={start}
        data-end={end}
        style={{ width }}
        onWheel={(event) => onWheel(stage, event)}
        onPointerDown={(event) => onAxisPress(stage, event)}
      >
        {ticks.map(({ time, label }) => (
          <span key={time} style={{ left: Math.round(stage.scale.value.x(time)) }}>
            {label}
          </span>
        ))}
      </div>
    </div>
  );
}
