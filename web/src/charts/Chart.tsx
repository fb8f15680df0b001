/** What all charts share: their size, and pointing at their parts with the pointer or the keys. */

import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { follow } from "../drag";
import { clamp } from "../math";
import { FONT_FAMILY, theme } from "../theme";

export interface Size {
  width: number;
  height: number;
}

export interface Box extends Size {
  x: number;
  y: number;
}

/** Something to point at. */
export interface Part extends Box {
  /** The lines of its tooltip. */
  say(): string[];
  /** `y` is where it was clicked, unless that was by a key. */
  choose?(y?: number): void;
  /** On a double click, or Shift with Enter. */
  open?(): void;
}

/** Gives its children the room that it has. */
export function Sized({ children }: { children: (size: Size) => ComponentChildren }) {
  const [element, size] = [useRef<HTMLDivElement>(null), useSignal<Size | null>(null)];
  useLayoutEffect(() => {
    const box = element.current;
    if (!box) return undefined;
    const measure = () => {
      const [width, height] = [box.clientWidth, box.clientHeight];
      if (width !== size.value?.width || height !== size.value.height)
        size.value = { width, height };
    };
    const observer = new (box.ownerDocument.defaultView ?? window).ResizeObserver(measure);
    observer.observe(box);
    measure();
    return () => observer.disconnect();
  }, []);
  return (
    <div class="sized" ref={element}>
      {size.value && size.value.width > 0 && children(size.value)}
    </div>
  );
}

interface Props extends Size {
  label: string;
  parts: Part[];
  /** Takes the left and right edge of a drag. */
  brush?: ((left: number, right: number) => void) | undefined;
  children: ComponentChildren;
}

/** The part that lies next in a direction, as near to straight on as there is one. */
function towards(parts: Part[], from: Part, [dx = 0, dy = 0]: number[]): Part {
  let [best, cost] = [from, Infinity];
  for (const part of parts) {
    const [x, y] = [
      part.x + part.width / 2 - from.x - from.width / 2,
      part.y + part.height / 2 - from.y - from.height / 2,
    ];
    const [ahead, aside] = [x * dx + y * dy, Math.abs(x * dy) + Math.abs(y * dx)];
    const own = ahead + aside * (dx ? 50 : 0.2);
    if (ahead > 0.01 && own < cost) [best, cost] = [part, own];
  }
  return best;
}

const DIRECTIONS: Record<string, number[]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export function Chart({ label, width, height, parts, brush, children }: Props) {
  const [cursor, dragged] = [useSignal(-1), useSignal<[number, number] | null>(null)];
  const [part, { paper, faint, accent }] = [parts[cursor.value], theme.value];
  const placeAt = ({ offsetX: x, offsetY: y }: MouseEvent) =>
    parts.findLastIndex(
      (it) => it.x <= x && x < it.x + it.width && it.y <= y && y < it.y + it.height,
    );
  const press = (press: PointerEvent) =>
    follow(press, {
      move({ clientX }) {
        const x = clamp(press.offsetX + clientX - press.clientX, 0, width);
        if (brush) dragged.value = [Math.min(x, press.offsetX), Math.max(x, press.offsetX)];
      },
      end() {
        if (dragged.value) brush?.(...dragged.value);
        dragged.value = null;
      },
      click: () => parts[placeAt(press)]?.choose?.(press.offsetY),
    });
  const key = (event: KeyboardEvent) => {
    const direction = DIRECTIONS[event.key];
    if (direction) cursor.value = part ? parts.indexOf(towards(parts, part, direction)) : 0;
    else if (event.key === "Home" || event.key === "End")
      cursor.value = event.key === "End" ? parts.length - 1 : 0;
    else if (event.key === "Enter") part?.[event.shiftKey ? "open" : "choose"]?.();
    else return;
    event.preventDefault();
  };
  return (
    <div
      class="chart"
      style={{ width, height, cursor: part?.choose ? "pointer" : undefined }}
      role="application"
      aria-label={label}
      tabIndex={0}
      onKeyDown={key}
      onPointerDown={press}
      onDblClick={(event) => parts[placeAt(event)]?.open?.()}
      onPointerMove={(event) => (cursor.value = placeAt(event))}
      onPointerLeave={() => (cursor.value = -1)}
      onBlur={() => (cursor.value = -1)}
    >
      <svg width={width} height={height} font-family={FONT_FAMILY} font-size={11} fill={faint}>
        <rect width={width} height={height} fill={paper} />
        {children}
        {part && (
          <rect
            class="cursor"
            x={part.x}
            y={part.y}
            width={part.width}
            height={part.height}
            fill="none"
            stroke={accent}
          />
        )}
      </svg>
      {dragged.value && (
        <div
          class="brush"
          style={{ left: dragged.value[0], width: dragged.value[1] - dragged.value[0] }}
        />
      )}
      <div aria-live="polite">{part && <Tip part={part} width={width} height={height} />}</div>
    </div>
  );
}

function Tip({ part, width, height }: Size & { part: Part }) {
  const [title, ...lines] = part.say();
  const [x, y] = [part.x + Math.min(part.width, 40), Math.max(0, part.y)];
  const style = {
    ...(x + 310 < width ? { left: x + 8 } : { right: width - part.x + 8 }),
    ...(y < height / 2 ? { top: y + Math.min(part.height, 20) } : { bottom: height - y }),
  };
  return (
    <div class="tooltip" role="tooltip" style={style}>
      <strong>{title}</strong>
      {lines.map((line, place) => (
        <p key={place}>{line}</p>
      ))}
    </div>
  );
}
