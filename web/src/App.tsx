import { effect } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { Details } from "./details/Details";
import { RunFacts } from "./details/RunFacts";
import { clamp } from "./math";
import { Away, CONTENTS, Dock } from "./panels/Dock";
import { Findings } from "./panels/Findings";
import { Header } from "./panels/Header";
import { Help } from "./panels/Help";
import { Legend } from "./panels/Legend";
import { Notices } from "./panels/Notices";
import { PopOut } from "./panels/PopOut";
import { type Session, SessionContext, useSession } from "./state/session";
import type { PanelName } from "./state/views";
import { onKey } from "./timeline/keys";
import { Layout } from "./timeline/layout";
import { Stage } from "./timeline/stage";
import { Timeline } from "./timeline/Timeline";

/** All that lies above the statistics but the rows, in pixels. */
const AROUND_ROWS = 180;

export function App({ session }: { session: Session }) {
  const { events, tracks, counters, statisticsOnly } = session.catalog.overview;
  const isEmpty = events === 0 || tracks.length + counters.length === 0;
  const stage = useMemo(() => new Stage(session), [session]);
  const listener = useMemo(() => (event: KeyboardEvent) => onKey(stage, event), [stage]);
  useLayoutEffect(() => {
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, [listener]);
  // Tests and benchmarks wait for these.
  useLayoutEffect(
    () =>
      effect(() => {
        const busy = session.pending.value > 0 || (!isEmpty && !statisticsOnly && stage.busy.value);
        document.body.dataset.busy = String(busy);
        if (!busy && !session.problem.value) document.body.dataset.ready = "true";
      }),
    [stage],
  );
  const contents = { ...CONTENTS, findings: Findings, legend: Legend, details: Details };
  const panel = (name: PanelName) => {
    if (name === "timeline") return <Timeline stage={stage} />;
    const Content = contents[name];
    return <Content />;
  };
  return (
    <SessionContext.Provider value={session}>
      <Header />
      <Notices />
      {isEmpty ? (
        <Empty />
      ) : statisticsOnly ? (
        <Statistics />
      ) : (
        <Views stage={stage} panel={panel} />
      )}
      {[...session.views.popped.value].map(([name, home]) => (
        <PopOut key={name} panel={name} home={home} onKey={listener}>
          {panel(name)}
        </PopOut>
      ))}
      {session.views.help.value && <Help />}
    </SessionContext.Provider>
  );
}

/** A message in place of the views. */
export function Blank({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <main class="blank">
      <h2>{title}</h2>
      <p>{children}</p>
    </main>
  );
}

function Statistics() {
  const { source } = useSession().catalog.overview;
  return (
    <main class="statistics">
      <div class="why">
        {source ? (
          <p>
            <strong>This trace has no timeline.</strong> A {source.format} file holds only totals.{" "}
            <code>weftline summary</code> also prints its counters and other measures.
          </p>
        ) : (
          <p>
            <strong>This trace has no timeline.</strong> It was recorded with <code>--profile</code>
            , which keeps only running statistics. Record without that flag to see each call and
            task. <code>weftline summary</code> also prints this run’s task types and counters.
          </p>
        )}
        <RunFacts />
      </div>
      <Dock />
    </main>
  );
}

function Empty() {
  const { source, events } = useSession().catalog.overview;
  if (source) {
    return (
      <Blank title={events > 0 ? "This trace has no threads" : "This trace is empty"}>
        Weftline found no state or instant in this {source.format} file.{" "}
        <code>weftline summary</code> prints its counters, and with <code>--json</code> what kinds
        of record it holds.
      </Blank>
    );
  }
  return (
    <Blank title="This trace is empty">
      The program made no MPI call and recorded no state of its own. If it should have,{" "}
      <code>weftline doctor</code> tells what this machine can record.
    </Blank>
  );
}

function Views({ stage, panel }: { stage: Stage; panel: (name: PanelName) => ComponentChildren }) {
  const popped = stage.session.views.popped.value;
  // The statistics start with what a short timeline leaves over.
  const first = useMemo(() => {
    const spare = innerHeight - AROUND_ROWS - new Layout(stage.outline.peek(), Infinity).height;
    return Math.round(clamp(spare, innerHeight * 0.3, innerHeight * 0.45));
  }, [stage]);
  const placed = (name: PanelName) => (popped.has(name) ? <Away panel={name} /> : panel(name));
  return (
    <main class="views">
      <div class="centre">
        {placed("timeline")}
        <Dock key={popped.has("timeline")} first={popped.has("timeline") ? undefined : first} />
      </div>
      <aside>
        {placed("findings")}
        {placed("legend")}
        {placed("details")}
      </aside>
    </main>
  );
}
