import { signal, untracked } from "@preact/signals";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { latest } from "../data/latest";
import type { Source } from "../data/source";
import { type Session, useSession } from "./session";

/** A reply, and what it answers. */
export interface Answered<Question, Reply> {
  question: Question;
  reply: Reply;
}

/** The reply to the newest of a run of questions. The one before stays until it comes. */
export class Answer<Question, Reply> {
  readonly known = signal<Answered<Question, Reply> | null>(null);
  private question: Question | null = null;
  private asked = "null";
  private readonly load;
  /** Ends it. */
  readonly stop;

  constructor(session: Session, get: (question: Question) => Promise<Reply>) {
    this.load = latest(async (question: Question) => {
      await session.track(
        get(question).then((reply) => {
          if (this.question !== null) this.known.value = { question, reply };
        }),
      );
    });
    this.stop = session.attempt.subscribe(() => this.question !== null && this.load(this.question));
  }

  /** The reply, if it is to the newest question. */
  get current(): Reply | undefined {
    const known = this.known.value;
    return JSON.stringify(known?.question) === this.asked ? known?.reply : undefined;
  }

  /** `null` asks nothing. */
  ask(question: Question | null): void {
    if (JSON.stringify(question) === this.asked) return;
    [this.question, this.asked] = [question, JSON.stringify(question)];
    if (question === null) this.known.value = null;
    else untracked(() => this.load(question));
  }
}

type Ask = Exclude<keyof Source, "part" | "progress">;
type QuestionOf<Name extends Ask> = Parameters<Source[Name]>[0];
type ReplyOf<Name extends Ask> = Awaited<ReturnType<Source[Name]>>;

/** Asks the source whenever the question changes. */
export function useAnswer<Name extends Ask>(name: Name, question: QuestionOf<Name> | null) {
  const session = useSession();
  const answer = useMemo(() => {
    const get = session.source[name] as (question: QuestionOf<Name>) => Promise<ReplyOf<Name>>;
    return new Answer(session, get);
  }, [session, name]);
  useLayoutEffect(() => answer.stop, [answer]);
  useLayoutEffect(() => answer.ask(question));
  return answer.known.value;
}
