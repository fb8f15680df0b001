import type { Stage } from "./stage";

const ZOOM_STEP = 1.5;
const PAN_STEP = 0.15;
const SCROLL_STEP = 60;

function zoom(stage: Stage, factor: number): void {
  const pointer = stage.pointer.value;
  stage.session.viewport.zoom(factor, pointer ? pointer.x / stage.width.value : 0.5);
}

const BINDINGS: [keys: string[], action: (stage: Stage) => void][] = [
  [["w", "+", "="], (stage) => zoom(stage, ZOOM_STEP)],
  [["s", "-"], (stage) => zoom(stage, 1 / ZOOM_STEP)],
  [["a", "arrowleft"], ({ session }) => session.viewport.pan(-PAN_STEP)],
  [["d", "arrowright"], ({ session }) => session.viewport.pan(PAN_STEP)],
  [["arrowup"], (stage) => stage.scrollBy(-SCROLL_STEP)],
  [["arrowdown"], (stage) => stage.scrollBy(SCROLL_STEP)],
  [["pageup"], (stage) => stage.scrollBy(SCROLL_STEP - stage.height.value)],
  [["pagedown"], (stage) => stage.scrollBy(stage.height.value - SCROLL_STEP)],
  [["0", "home"], ({ session }) => session.viewport.glide(session.viewport.whole)],
  [["f"], ({ session }) => session.zoomToSelection()],
  [["escape"], ({ session }) => void session.select(null)],
];

/** Leaves typing, and the browser's own shortcuts, alone. */
export function onKey(stage: Stage, event: KeyboardEvent): void {
  const typing = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const binding = BINDINGS.find(([keys]) => keys.includes(event.key.toLowerCase()));
  if (!binding) return;
  event.preventDefault();
  binding[1](stage);
}
