/** The wheel and the pointer. */

import { follow } from "../drag";
import { clamp } from "../math";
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

/** A click selects, a drag pans, and a drag with Shift zooms to what it covers. */
export function onCanvasPress(stage: Stage, press: PointerEvent): void {
  if (press.shiftKey) return onAxisPress(stage, press);
  const { session } = stage;
  const hit = stage.hitAt({ x: press.offsetX, y: press.offsetY });
  let last = press;
  follow(press, {
    move(event) {
      stage.pointer.value = null;
      session.viewport.pan((last.clientX - event.clientX) / stage.width.value, "jump");
      stage.scrollBy(last.clientY - event.clientY);
      last = event;
    },
    click: () => void session.select(hit?.target ?? null),
  });
}

export function onAxisPress(stage: Stage, press: PointerEvent): void {
  const anchor = stage.timeAt(press.offsetX);
  follow(press, {
    move(event) {
      const x = press.offsetX + event.clientX - press.clientX;
      const time = stage.timeAt(clamp(x, 0, stage.width.value));
      stage.pointer.value = null;
      stage.brush.value = { start: Math.min(anchor, time), end: Math.max(anchor, time) };
    },
    end() {
      if (stage.brush.value) stage.session.viewport.glide(stage.brush.value);
      stage.brush.value = null;
    },
  });
}
