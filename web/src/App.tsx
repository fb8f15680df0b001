import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { Details } from "./details/Details";
import { RunFacts } from "./details/RunFacts";
import { follow } from "./drag";
import { clamp } from "./math";
import { Header } from "./panels/Header";
import { IdleTime } from "./panels/IdleTime";
import { Legend } from "./panels/Legend";
import { Notices } from "./panels/Notices";
import { Profile } from "./panels/Profile";
import { type Session, SessionContext, useSession } from "./state/session";
import { Layout } from "./timeline/layout";
import { Timeline } from "./timeline/Timeline";

/** The header, the axis and a margin, in pixels. */
const ABOVE_ROWS = 90;

export function App({ session }: { session: Session }) {
  const { events, tracks, statisticsOnly } = session.catalog.overview;
  return (
    <SessionContext.Provider value={session}>
      <Header />
      <Notices />
      {events === 0 || tracks.length === 0 ? (
        <Empty />
      ) : statisticsOnly ? (
        <Statistics />
      ) : (
        <Views />
      )}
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

/** Says that the page is drawn, where there is no timeline to say so. */
function useReady(ready: boolean): void {
  useEffect(() => {
    if (ready) document.body.dataset.ready = "true";
  }, [ready]);
}

function Statistics() {
  const { catalog, profile } = useSession();
  const { source } = catalog.overview;
  useReady(profile.value !== null);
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
          <strong>This trace has no timeline.</strong> It was recorded with <code>--profile</code>,
          which keeps only running statistics. Record without that flag to see each call and task.{" "}
          <code>weftline summary</code> also prints this run’s task types and counters.
        </p>
        )}
        <RunFacts />
      </div>
      <div class="tables">
        <Profile />
        <IdleTime />
      </div>
    </main>
  );
}

function Empty() {
  const { source, events } = useSession().catalog.overview;
  useReady(true);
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

function Views() {
  return (
    <main class="views">
      <div class="centre">
        <Timeline />
        <Drawer>
          <Profile />
          <IdleTime />
        </Drawer>
      </div>
      <aside>
        <Legend />
        <Details />
      </aside>
    </main>
  );
}

/** The panels under the timeline. Their top edge can be dragged. */
function Drawer({ children }: { children: ComponentChildren }) {
  const { catalog } = useSession();
  // It starts with what a short timeline leaves over.
  const first = useMemo(() => {
    const spare = innerHeight - ABOVE_ROWS - new Layout(catalog, Infinity).height;
    return Math.round(clamp(spare, innerHeight * 0.3, innerHeight * 0.5));
  }, [catalog]);
  const height = useSignal(first);
  const resize = ({ clientY }: PointerEvent) => {
    height.value = clamp(innerHeight - clientY, 36, innerHeight - 200);
  };
  return (
    <div class="drawer" style={{ height: height.value }}>
      <div
        class="grip"
        role="separator"
        onPointerDown={(press) => follow(press, { move: resize })}
      />
      {children}
    </div>
  );
}
