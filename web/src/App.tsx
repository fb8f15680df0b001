import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { Details } from "./details/Details";
import { follow } from "./drag";
import { clamp } from "./math";
import { Header } from "./panels/Header";
import { IdleTime } from "./panels/IdleTime";
import { Legend } from "./panels/Legend";
import { Notices } from "./panels/Notices";
import { Profile } from "./panels/Profile";
import { type Session, SessionContext } from "./state/session";
import { Timeline } from "./timeline/Timeline";

export function App({ session }: { session: Session }) {
  const { events, tracks } = session.catalog.overview;
  return (
    <SessionContext.Provider value={session}>
      <Header />
      <Notices />
      {events === 0 || tracks.length === 0 ? <Empty /> : <Views />}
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

function Empty() {
  useEffect(() => {
    document.body.dataset.ready = "true";
  }, []);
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
  const height = useSignal(Math.round(innerHeight * 0.31));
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
