import { useLayoutEffect, useRef } from "preact/hooks";
import { useSession } from "../state/session";
import { BINDINGS } from "../timeline/keys";

const POINTER = [
  ["Wheel", "Zoom; with Shift pan, with Alt scroll"],
  ["Drag", "Pan"],
  ["Shift and drag", "Zoom to a range"],
  ["Ctrl and drag", "Measure a range"],
  ["Alt and drag", "Nudge a row’s clock"],
  ["Double-click", "Zoom to a state"],
  ["Back", "Undo a zoom"],
];
const CHARTS = [
  ["Tab", "Go to a chart"],
  ["← → ↑ ↓", "Its next part"],
  ["Enter or click", "Light up its events"],
  ["Shift Enter, or drag", "Zoom in"],
];
const NAMES: Record<string, string> = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  N: "Shift N",
};

function Keys({ keys }: { keys: string[] }) {
  const shown = keys.length > 3 ? [`${keys[0]}–${keys.at(-1)}`] : keys;
  return shown.map((key) => (
    <kbd key={key}>{NAMES[key] ?? (key.length > 1 ? key : key.toUpperCase())}</kbd>
  ));
}

export function Help() {
  const [{ help }, dialog] = [useSession().views, useRef<HTMLDialogElement>(null)];
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const groups = [
    ...Object.entries(BINDINGS).map(([title, all]) => ({
      title,
      rows: all.map(([keys, meaning]) => [<Keys keys={keys} />, meaning]),
    })),
    { title: "The pointer", rows: POINTER },
    { title: "In a chart", rows: CHARTS },
  ];
  return (
    <dialog class="help" aria-label="Help" ref={dialog} onClose={() => (help.value = false)}>
      <header>
        <h2 class="gap">Keys and gestures</h2>
        <button onClick={() => dialog.current?.close()}>Close</button>
      </header>
      <div class="columns">
        {groups.map(({ title, rows }) => (
          <section key={title}>
            <h3>{title}</h3>
            <dl>
              {rows.map(([how, meaning], place) => (
                <div key={place} class="fact">
                  <dt>{how}</dt>
                  <dd>{meaning}</dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
    </dialog>
  );
}
