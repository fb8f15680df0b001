import type { ComponentChildren } from "preact";
import { Empty } from "../charts/marks";
import type { Blame } from "../data/replies";
import { count, percent, plural } from "../format";
import { Toggle } from "../panels/controls";
import { rangePhrase } from "../panels/Panel";
import { PopButton } from "../panels/PopOut";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { TABS } from "../state/views";

interface Props {
  name: "variables" | "code";
  controls?: ComponentChildren;
  children: (blame: Blame) => ComponentChildren;
}

/** What both views of the samples share. What is chosen in one narrows the other. */
export function SamplePanel({ name, controls, children }: Props) {
  const session = useSession();
  const { blamed, critical, tab } = session.views;
  const chosen = blamed.value;
  const isVariable = chosen?.id !== undefined;
  const focus = isVariable ? { variable: chosen.id } : { function: chosen?.name };
  const question = { ...session.range.value, critical: critical.value, ...focus };
  const blame = useAnswer("blame", question)?.reply;
  const about = blame && [
    `${plural(blame.samples, "sample")}, and ${count(blame.idle)} idle`,
    blame.variables.some((it) => it.blame !== null) &&
      `${percent(blame.unattributed / blame.samples)} reach no variable`,
  ];
  return (
    <section class="panel samples" aria-label={TABS[name]}>
      <header>
        <Toggle
          title="Count only the samples on the critical path"
          on={critical.value}
          set={(on) => (critical.value = on)}
        >
          On the critical path
        </Toggle>
        {controls}
        {chosen && isVariable === (name === "variables") && (
          <button onClick={() => (tab.value = isVariable ? "code" : "variables")}>
            Its {isVariable ? "functions" : "variables"}
          </button>
        )}
        {chosen && isVariable !== (name === "variables") && (
          <button class="cut" title="Count all samples" onClick={() => (blamed.value = null)}>
            × Only the samples of {chosen.name}
          </button>
        )}
        <small class="cut gap">
          {[rangePhrase(session), ...(about ?? [])].filter(Boolean).join(" · ")}
        </small>
        <PopButton panel={name} />
      </header>
      {name === "variables" &&
        blame?.notes.map((note) => (
          <p key={note} class="note">
            {note}
          </p>
        ))}
      {!blame ? (
        <Empty>Analysing…</Empty>
      ) : blame.samples === 0 ? (
        <Empty>No thread was sampled at work in this range.</Empty>
      ) : (
        <div class="halves">{children(blame)}</div>
      )}
    </section>
  );
}
