/** The wheel and the pointer. */

import { follow } from "../drag";
import { clamp } from "../math";
import { rowAt } from "./hit";
import type { Stage } from "./stage";

/** A notch of a wheel is about 100 pixels. */
const PIXELS_TO_DOUBLE = 180;
const PIXELS_PER_LINE = 33;
/** A pinch on a touchpad arrives as small wheel steps with Ctrl held. */
const PINCH_GAIN = 3;

export function onWheel(stage: Stage, event: WheelEvent): void {
  event.preventDefault();
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
  const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
  const { viewport } = stage.session;
  if (event.altKey) stage.scrollBy(dy);
  else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) {
    viewport.pan((dx || dy) / stage.width.value);
  } else {
    const pixels = event.ctrlKey ? clamp(dy * PINCH_GAIN, -100, 100) : dy;
    viewport.zoom(2 ** (-pixels / PIXELS_TO_DOUBLE), event.offsetX / stage.width.value);
  }
}

/** A click selects and a drag pans. With Alt it moves one clock, and with Shift or Ctrl it is as on the axis. */
export function onCanvasPress(stage: Stage, press: PointerEvent): void {
  const { session } = stage;
  if (press.shiftKey || measures(stage, press)) return onAxisPress(stage, press);
  const hit = stage.hitAt({ x: press.offsetX, y: press.offsetY });
  const row = press.altKey && stage.scene.value && rowAt(stage.scene.value, press.offsetY);
  const nudged =
    row && row.kind === "track" ? { track: row.id, by: session.rows.nudgeOf(row.id) } : null;
  let last = press;
  follow(press, {
    move(event) {
      stage.pointer.value = null;
      if (nudged) {
        return session.rows.nudge(
          nudged.track,
          nudged.by + (event.clientX - press.clientX) * stage.scale.value.nsPerPixel,
        );
      }
      session.viewport.pan((last.clientX - event.clientX) / stage.width.value, "jump");
      stage.scrollBy(last.clientY - event.clientY);
      last = event;
    },
    click() {
      if (hit?.kind === "group") session.rows.fold(hit.key);
      else void session.select(hit && "target" in hit ? hit.target : null);
    },
  });
}

function measures({ session }: Stage, press: PointerEvent): boolean {
  return session.measuring.value || press.ctrlKey || press.metaKey;
}

/** A drag zooms to what it covers, or measures that. */
export function onAxisPress(stage: Stage, press: PointerEvent): void {
  const { viewport, ruler, measuring } = stage.session;
  const timeAt = (x: number) => Math.round(stage.scale.value.time(clamp(x, 0, stage.width.value)));
  const anchor = timeAt(press.offsetX);
  follow(press, {
    move(event) {
      const time = timeAt(press.offsetX + event.clientX - press.clientX);
      stage.pointer.value = null;
      stage.brush.value = { start: Math.min(anchor, time), end: Math.max(anchor, time) };
    },
    end() {
      if (measures(stage, press)) ruler.value = stage.brush.value;
      else if (stage.brush.value) viewport.glide(stage.brush.value);
      [stage.brush.value, measuring.value] = [null, false];
    },
  });
}
