import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Instant } from "../data/replies";
import { moment } from "../format";
import { StateName } from "../panels/StateName";
import { useSession } from "../state/session";
import { ArrowDetails } from "./ArrowDetails";
import { EntryFacts, Fact } from "./parts";
import { RunFacts } from "./RunFacts";
import { SpanDetails } from "./SpanDetails";
import { TaskDetails } from "./TaskDetails";
import { linkTitle } from "./wording";

/** All that the trace knows about the selection. */
export function Details() {
  const { selection, catalog } = useSession();
  const chosen = selection.value;
  switch (chosen?.kind) {
    case undefined:
      return <Hints />;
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
  // A jump from far down a list shows its goal from the top.
  useLayoutEffect(() => body.current?.scrollTo(0, 0), [session.selection.value]);
  return (
    <section class="panel details" aria-label="Details">
      <header>
        <h2 class="cut">{title}</h2>
        <button title="Zoom to it (F)" onClick={() => session.zoomToSelection()}>
          Zoom to
        </button>
        <button title="Close (Esc)" aria-label="Close" onClick={() => void session.select(null)}>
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
    <dl>
      <Fact name="On">{catalog.trackName(instant.track)}</Fact>
      <Fact name="Time">{moment(instant.time)}</Fact>
      <EntryFacts entry={instant.entry} />
    </dl>
  );
}

function Hints() {
  const { tasks } = useSession().catalog.overview;
  return (
    <section class="panel hints" aria-label="Details">
      <header>
        <h2>Details</h2>
      </header>
      <div class="body">
        <p>
          {tasks > 0
            ? "Click a task for its parent, children and dependencies, or a join for what it awaited."
            : "Click a state or an arrow. A waiting state tells whom it waited for."}
        </p>
        <dl>
          <Fact name="Zoom">
            Wheel, or <kbd>W</kbd> <kbd>S</kbd>
          </Fact>
          <Fact name="Pan">
            Drag, or <kbd>A</kbd> <kbd>D</kbd>
          </Fact>
          <Fact name="Scroll">
            Wheel on the names, or <kbd>↑</kbd> <kbd>↓</kbd>
          </Fact>
          <Fact name="Zoom to range">
            <kbd>Shift</kbd> and drag
          </Fact>
          <Fact name="Whole run">
            <kbd>0</kbd>
          </Fact>
        </dl>
        <RunFacts />
      </div>
    </section>
  );
}
