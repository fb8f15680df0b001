/** Phrases that the tooltip and the details share. */

import type { Catalog } from "../data/catalog";
import type { Link, Span, Wait } from "../data/replies";
import { BY_MEASURE, bytes, capital, duration } from "../format";
import type { MessageFilter } from "../state/filter";
import type { Lit } from "../state/highlight";

export const WAITED_TO = {
  sender: "to send",
  receiver: "to receive",
  member: "to arrive",
  finisher: "to end",
  holder: "to release the lock",
  waker: "to wake it",
};

export function waitSentence(catalog: Catalog, span: Span, wait: Wait): string {
  const peer = catalog.trackName(wait.track);
  return `Waited ${duration(wait.until - span.start)} for ${peer} ${WAITED_TO[wait.cause]}`;
}

export function linkTitle(catalog: Catalog, link: Link): string {
  return link.region === null ? capital(link.kind) : catalog.state(link.region).name;
}

/** Who is at one end of a link. */
export function endName(catalog: Catalog, link: Link, end: "from" | "to"): string {
  const point = link[end];
  if (point) return catalog.trackName(point.track);
  return `${link.peer === null ? "unknown" : catalog.processName(link.peer)} (unmatched)`;
}

export function route(catalog: Catalog, link: Link): string {
  return `${endName(catalog, link, "from")} → ${endName(catalog, link, "to")}`;
}

/** Such as `spans of solve, 1.20 ms to 3.00 ms`. */
export function litPhrase(catalog: Catalog, lit: Lit): string {
  const {
    measure = "duration",
    state,
    text,
    low,
    high,
    from,
    to,
    track,
    process,
    start,
    end,
  } = lit;
  const say = BY_MEASURE[measure];
  const spans =
    text !== undefined ? `names with “${text}”` : (state ?? (lit.waits ? "waits" : "spans"));
  const bounds =
    high === undefined
      ? `${say(low ?? 0)} or more`
      : [...new Set([say(low ?? 0), say(high)])].join(" to ");
  return [
    measure === "duration" ? spans : "messages",
    from !== undefined && `from ${catalog.processName(from)} to ${catalog.processName(to ?? from)}`,
    track !== undefined && `on ${catalog.trackName(track)}`,
    process !== undefined && `on ${catalog.processName(process)}`,
    (low ?? high) !== undefined &&
      `${measure === "duration" ? "of" : `with a ${measure} of`} ${bounds}`,
    end !== undefined && `within ${duration(end - (start ?? 0))}`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Such as `with tag 7, of at least 1 KiB`. */
export function filterPhrase(
  catalog: Catalog,
  { communicator, tag, least, most }: MessageFilter,
): string {
  return [
    communicator !== undefined && `on ${catalog.overview.communicators[communicator]}`,
    tag !== undefined && `with tag ${tag}`,
    least !== undefined && `of at least ${bytes(least)}`,
    most !== undefined && `of less than ${bytes(most + 1)}`,
  ]
    .filter(Boolean)
    .join(", ");
}
