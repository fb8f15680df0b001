/** Keeps the view in the address, after its `#`. Each zoom or pan is a step in the history. */

import { batch, computed, effect, type Signal } from "@preact/signals";
import { listOf, rowsOf } from "../data/lists";
import { MAX_BINS } from "../data/replies";
import { MEASURES } from "../data/source";
import type { Range } from "../math";
import { ORDERS } from "./arrangement";
import type { Selection, Target } from "./selection";
import type { Session } from "./session";
import { LAYOUTS, TABS } from "./views";

/** Moves that follow one another within this many milliseconds are one step. */
const GESTURE_MS = 500;
/** Browsers refuse an address that changes too often. */
const WRITE_MS = 200;

/** A part of the view. Empty text is how it is at first, and so is text that makes no sense. */
interface Field {
  write(): string;
  read(text: string): void;
}

function field<T>(
  signal: Signal<T>,
  write: (value: T) => string,
  read: (text: string) => T | undefined,
): Field {
  const first = signal.peek();
  return {
    write: () => (write(signal.value) === write(first) ? "" : write(signal.value)),
    read: (text) => (signal.value = (text ? read(text) : undefined) ?? first),
  };
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

type Check = (value: unknown) => boolean;
const isText: Check = (value) => typeof value === "string";
const isFlag: Check = (value) => typeof value === "boolean";
const isCount: Check = (value) => typeof value === "number" && value >= 0;
const isMeasure: Check = (value) => MEASURES.some((measure) => measure === value);

/** An object, of whose properties it reads those that pass their checks. */
function record<T extends object | null>(signal: Signal<T>, checks: Record<string, Check>): Field {
  const first = signal.peek();
  return field(signal, JSON.stringify, (text) => {
    const known = Object.entries(parse(text) ?? {}).filter(
      ([key, it]) => Object.hasOwn(checks, key) && checks[key]?.(it),
    );
    return known.length > 0 ? { ...first, ...Object.fromEntries(known) } : undefined;
  });
}

function textsOf(text: string): string[] {
  const list = parse(text);
  return Array.isArray(list) ? list.filter((item) => typeof item === "string") : [];
}

const texts = (signal: Signal<ReadonlySet<string>>) =>
  field(
    signal,
    (set) => JSON.stringify([...set]),
    (text) => new Set(textsOf(text)),
  );
const flag = (signal: Signal<boolean>) =>
  field(
    signal,
    (is) => `${+is}`,
    (text) => text === "1",
  );
const choice = <T extends string>(signal: Signal<T>, choices: Record<T, string>) =>
  field(signal, String, (text) => (Object.hasOwn(choices, text) ? (text as T) : undefined));

const rangeText = (range: Range | null) =>
  range ? `${Math.round(range.start)}-${Math.round(range.end)}` : "";

function rangeOf(text: string): Range | undefined {
  const [start = NaN, end = NaN] = text.split("-").map(Number);
  return start < end && end < Infinity ? { start, end } : undefined;
}

function selectionText(selection: Selection | null): string {
  switch (selection?.kind) {
    case undefined:
      return "";
    case "row":
      return `row.${selection.track}`;
    case "span": {
      const { track, start, end, lane } = selection.span;
      return `span.${track}.${Math.floor((start + end) / 2)}.${lane}`;
    }
    case "instant":
      return `instant.${selection.instant.track}.${selection.instant.time}`;
    case "task":
      return `task.${selection.task.id}`;
    case "activity": {
      const { id, wait, transfer } = selection.activity;
      return ["activity", id, ...[(wait?.start ?? transfer?.from)?.time ?? []].flat()].join(".");
    }
    case "arrow": {
      const { from, to } = selection.arrow.link;
      return ["link", from?.track, from?.time, to?.track, to?.time].join(".");
    }
  }
}

function targetOf(text: string, tracks: number): Target | null {
  const [kind, ...parts] = text.split(".");
  const point = (at: number) => {
    const [track = NaN, time = 0] = parts.slice(at, at + 2).map((part) => parseInt(part));
    return track < tracks && time >= 0 ? { track, time } : null;
  };
  const [from, to] = [point(0), point(2)];
  if (kind === "task" || kind === "activity") {
    const [id = "", at = ""] = parts;
    return /^\d+$/.test(id) ? { kind, id, at: /^\d+$/.test(at) ? Number(at) : undefined } : null;
  }
  if (kind === "link") return { kind, from, to };
  if (!from) return null;
  const probe = { ...from, tolerance: 0 };
  if (kind === "span") return { kind, probe, lane: parseInt(parts[2] ?? "") || 0 };
  return kind === "instant" ? { kind, probe } : kind === "row" ? { kind, track: from.track } : null;
}

function fieldsOf(session: Session): Record<string, Field> {
  const { catalog, viewport, filter, rows, views, highlight } = session;
  const { tracks, processes, communicators } = catalog.overview;
  const below = (limit: number) => (value: unknown) => isCount(value) && Number(value) < limit;
  const [isProcess, values] = [
    below(processes.length),
    { measure: isMeasure, state: isText, low: isCount, high: isCount },
  ];
  const pairs = (text: string) =>
    text.split(",").map((pair) => pair.split(":").map(Number) as [number, number]);
  return {
    time: {
      write: () =>
        rangeText(viewport.target.value) === rangeText(viewport.whole)
          ? ""
          : rangeText(viewport.target.value),
      read: (text) => viewport.jump(rangeOf(text) ?? viewport.whole),
    },
    ruler: field(session.ruler, rangeText, rangeOf),
    selected: {
      write: () => selectionText(session.selection.value),
      read: (text) =>
        void session
          .select(targetOf(text, tracks.length))
          .then(() => session.reveal(session.place?.track)),
    },
    lit: record(highlight.lit, {
      ...{ ...values, start: isCount, end: isCount, text: isText, waits: isFlag },
      ...{ from: isProcess, to: isProcess, process: isProcess, track: below(tracks.length) },
    }),
    without: field(
      filter.hidden,
      (states) => JSON.stringify([...states].map(({ name }) => name)),
      (text) => new Set(textsOf(text).flatMap((name) => catalog.states.get(name) ?? [])),
    ),
    arrows: flag(filter.arrows),
    bands: flag(filter.bands),
    functions: flag(filter.functions),
    messages: record(filter.messages, {
      ...{ communicator: below(communicators.length), least: isCount, most: isCount },
      tag: (value) => isText(value) && /^\d{1,19}$/.test(String(value)),
    }),
    order: choice(rows.order, ORDERS),
    folded: flag(rows.folded),
    flipped: texts(rows.flipped),
    alike: flag(rows.foldsAlike),
    pinned: texts(rows.pinned),
    hidden: field(rows.hidden, listOf, (text) => new Set(rowsOf(text, tracks.length))),
    counters: texts(rows.counters),
    nudges: field(
      rows.nudges,
      (nudges) => [...nudges].map((pair) => pair.join(":")).join(","),
      (text) =>
        new Map(pairs(text).filter(([process, by]) => isProcess(process) && Number.isFinite(by))),
    ),
    tab: choice(views.tab, TABS),
    layout: choice(views.layout, LAYOUTS),
    histogram: record(views.histogram, {
      ...values,
      linear: isFlag,
      bins: (it) => below(MAX_BINS + 1)(it) && Number(it) >= 1,
    }),
    overlay: field(views.overlay, String, String),
    tuning: field(views.tuning, String, (text) => Number(text) || 0),
    counts: flag(views.counts),
    wall: flag(views.wallClock),
  };
}

export function followAddress(session: Session): void {
  const fields = Object.entries(fieldsOf(session));
  const address = computed(() => {
    const texts = fields.map(([name, field]) => [name, field.write()]).filter(([, text]) => text);
    return `${location.href.replace(/#.*/, "")}#${new URLSearchParams(texts)}`.replace(/#$/, "");
  });
  const view = computed(() => rangeText(session.viewport.target.value));
  let [shown, moved, timer, isStep] = ["", -Infinity, 0, false];
  // Writing is slow enough to delay the picture, so it comes a little later.
  const flush = () => {
    if (address.value !== location.href)
      history[isStep ? "pushState" : "replaceState"](null, "", address.value);
    [timer, isStep] = [0, false];
  };
  const read = () => {
    const texts = new URLSearchParams(location.hash.slice(1));
    batch(() => {
      for (const [name, field] of fields) {
        if (field.write() !== (texts.get(name) ?? "")) field.read(texts.get(name) ?? "");
      }
      [shown, moved, isStep] = [view.value, -Infinity, false];
    });
  };
  read();
  addEventListener("popstate", read);
  effect(() => {
    const [now, hasMoved] = [performance.now(), view.value !== shown];
    isStep ||= hasMoved && now - moved > GESTURE_MS;
    if (address.value !== location.href) timer ||= window.setTimeout(flush, WRITE_MS);
    if (hasMoved) [shown, moved] = [view.value, now];
  });
}
