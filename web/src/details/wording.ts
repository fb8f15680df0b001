/** Phrases that the tooltip and the details share. */

import type { Catalog } from "../data/catalog";
import type { Link, Span, Wait } from "../data/replies";
import { capital, duration } from "../format";

export const WAITED_TO = {
  sender: "to send",
  receiver: "to receive",
  member: "to arrive",
  finisher: "to end",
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
