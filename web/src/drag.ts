/** A pointer that moves less than this many pixels has clicked. */
const SLACK = 4;

interface Handlers {
  move(event: PointerEvent): void;
  end?(): void;
  click?(): void;
}

/** Follows a press of the main button until its release, wherever the pointer goes. */
export function follow(press: PointerEvent, handlers: Handlers): void {
  // It may be in another window, whose classes are not ours.
  const element = press.currentTarget as HTMLElement | null;
  if (press.button !== 0 || !element) return;
  element.setPointerCapture(press.pointerId);
  let dragging = false;
  const move = (event: PointerEvent) => {
    dragging ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) >= SLACK;
    if (dragging) handlers.move(event);
  };
  const release = () => {
    element.removeEventListener("pointermove", move);
    if (dragging) handlers.end?.();
    else handlers.click?.();
  };
  element.addEventListener("pointermove", move);
  element.addEventListener("lostpointercapture", release, { once: true });
}
