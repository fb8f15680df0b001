import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Instant } from "../data/replies";
import { capital, moment } from "../format";
import { PopButton } from "../panels/PopOut";
import { StateName } from "../panels/StateName";
import { useSession } from "../state/session";
import { ActivityDetails } from "./ActivityDetails";
import { ArrowDetails } from "./ArrowDetails";
import { LitEvents } from "./LitEvents";
import { EntryFacts, Fact } from "./parts";
import { RowDetails } from "./RowDetails";
import { RunFacts } from "./RunFacts";
import { SourceText } from "./SourceText";
import { SpanDetails } from "./SpanDetails";
import { TaskDetails } from "./TaskDetails";
import { linkTitle } from "./wording";

/** All that the trace knows about the selection. */
export function Details() {
  const { selection, catalog, highlight } = useSession();
  const chosen = selection.value;
  switch (chosen?.kind) {
    case undefined:
      return highlight.lit.value ? (
        <Frame title="Lit events">
          <LitEvents />
        </Frame>
      ) : (
        <Hints />
      );
    case "row":
      return (
        <Frame title={capital(catalog.trackName(chosen.track))}>
          <RowDetails track={chosen.track} />
        </Frame>
      );
    case "span":
      return (
        <Frame title={<StateName state={catalog.state(chosen.span.entry.region)} />}>
          <SpanDetails {...chosen} />
        </Frame>
      );
    case "task":
      return (
        <Frame title={<StateName state={catalog.state(chosen.task.entry.region)} />}>
          <h3>Task #{chosen.task.id}</h3>
          <TaskDetails task={chosen.task} />
        </Frame>
      );
    case "activity": {
      const { name, statement, wait, transfer } = chosen.activity;
      const { region } = (wait?.statement ?? transfer?.statement ?? statement).entry;
      const verb = wait ? "waits in" : transfer ? "moves by" : "of";
      return (
        <Frame title={`${name} ${verb} ${catalog.state(region).name}`}>
          <ActivityDetails activity={chosen.activity} />
        </Frame>
      );
    }
    case "instant":
      return (
        <Frame title={<StateName state={catalog.state(chosen.instant.entry.region)} />}>
          <InstantDetails instant={chosen.instant} />
        </Frame>
      );
    case "arrow":
      return (
        <Frame title={linkTitle(catalog, chosen.arrow.link)}>
          <ArrowDetails {...chosen} />
        </Frame>
      );
  }
}

function Frame({ title, children }: { title: ComponentChildren; children: ComponentChildren }) {
  const session = useSession();
  const body = useRef<HTMLDivElement>(null);
  const chosen = session.selection.value;
  // A jump from far down a list shows its goal from the top.
  useLayoutEffect(() => body.current?.scrollTo(0, 0), [chosen]);
  return (
    <section class="panel details" aria-label="Details">
      <header>
        <h2 class="cut">{title}</h2>
        {chosen && chosen.kind !== "row" && (
          <button title="Zoom to it (F)" onClick={() => session.zoomToSelection()}>
            Zoom to
          </button>
        )}
        <PopButton panel="details" />
        <button
          title="Close (Esc)"
          aria-label="Close"
          onClick={() =>
            chosen ? void session.select(null) : (session.highlight.lit.value = null)
          }
        >
          ×
        </button>
      </header>
      <div class="body" ref={body}>
        {children}
      </div>
    </section>
  );
}

function InstantDetails({ instant }: { instant: Instant }) {
  const { catalog } = useSession();
  return (
    <>
      <dl>
        <Fact name="On">{catalog.trackName(instant.track)}</Fact>
        <Fact name="Time">{moment(instant.time)}</Fact>
        <EntryFacts entry={instant.entry} />
      </dl>
      <SourceText site={instant.entry.site} />
    </>
  );
}

function Hints() {
  const { tasks, places } = useSession().catalog.overview;
  return (
    <section class="panel hints" aria-label="Details">
      <header>
        <h2 class="gap">Details</h2>
        <PopButton panel="details" />
      </header>
      <div class="body">
        <p>
          {places
            ? "Click an activity, a wait or a move in the Activities tab."
            : tasks > 0
              ? "Click a task for its parent, children and dependencies, or a join for what it awaited."
              : "Click a state or an arrow. A waiting state tells whom it waited for."}{" "}
          Press <kbd>?</kbd> for the keys.
        </p>
        <RunFacts />
      </div>
    </section>
  );
}
