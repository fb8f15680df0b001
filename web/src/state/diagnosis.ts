import { computed, signal } from "@preact/signals";
import { type Finding, QUICK_EVENTS } from "../data/replies";
import type { Part } from "../data/source";
import { Answer } from "./answer";
import type { Session } from "./session";

/** The findings, and what of them is drawn on the timeline. */
export class Diagnosis {
  readonly answer;
  /** The part of the run that is explained, once one is. */
  readonly part = signal<Part | null>(null);
  readonly chosen = signal<Finding | null>(null);
  readonly showsPath = signal(false);
  /** The region of the what-if slider, once the user has chosen one. */
  readonly region = signal<string | null>(null);
  readonly path = computed(() => (this.showsPath.value ? (this.found?.path ?? []) : []));

  constructor(private readonly session: Session) {
    const { events, statisticsOnly } = session.catalog.overview;
    this.answer = new Answer(session, (part: Part) => session.source.findings(part));
    if (!statisticsOnly && (events <= QUICK_EVENTS || session.source.part)) this.explain({});
  }

  get found() {
    return this.answer.current;
  }

  explain(part: Part): void {
    this.answer.ask(part);
    this.part.value = part;
    this.chosen.value = this.region.value = null;
  }

  /** Goes to a finding's evidence. */
  choose(finding: Finding): void {
    this.chosen.value = finding;
    if (this.found?.regions.includes(finding.region)) this.region.value = finding.region;
    this.session.viewport.frame(finding);
    this.session.reveal(finding.chain[0]?.track);
  }
}
