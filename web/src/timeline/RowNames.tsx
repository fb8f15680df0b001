import type { ComponentChildren } from "preact";
import type { Odd } from "../data/replies";
import { capital, percent, plural, signed } from "../format";
import { type Times, useSession } from "../state/session";
import { type CounterRow, type GroupRow, lanesOf, type Row, type TrackRow } from "./layout";
import type { Stage } from "./stage";

const INDENT = 10;

/** The names beside the rows that are on screen. */
export function RowNames({ stage }: { stage: Stage }) {
  const [scroll, layout] = [stage.scroll.value, stage.layout.value];
  const name = (row: Row) => <RowName key={row.key} row={row} />;
  return (
    <div class="row-names">
      <div style={{ transform: `translateY(${-scroll}px)` }}>
        {layout.between(scroll + layout.stuckHeight, scroll + stage.height.value).map(name)}
      </div>
      <div class="stuck">{layout.stuck.map(name)}</div>
    </div>
  );
}

function RowName({ row }: { row: Row }) {
  const { selection } = useSession();
  const style = { top: row.top, height: row.height, paddingLeft: 8 + row.depth * INDENT };
  const chosen = selection.value;
  const own = row.kind === "track" && {
    "data-track": row.id,
    "data-lanes": lanesOf(row.track),
    "aria-current": chosen?.kind === "row" && chosen.track === row.id,
  };
  return (
    <div
      class={`row-name ${row.kind === "group" ? "heading" : ""}`}
      style={style}
      data-key={row.key}
      {...own}
    >
      {row.kind === "track" ? (
        <TrackName row={row} />
      ) : row.kind === "group" ? (
        <GroupName row={row} />
      ) : (
        <CounterName row={row} />
      )}
      {row.odd && <Oddity odd={row.odd} />}
      <Actions row={row} />
    </div>
  );
}

function TrackName({ row: { id, track, alone, pinned } }: { row: TrackRow }) {
  const session = useSession();
  const { catalog } = session;
  const placed = track.cpus.length > 0 ? `\nProcessors ${catalog.placement(track)}` : "";
  const [name, nudge] = [catalog.threadName(track), session.rows.nudgeOf(id)];
  const select = () => void session.select({ kind: "row", track: id });
  return (
    <>
      {alone ? (
        <ProcessName row={track.process} more={placed} choose={select} />
      ) : (
        <button class="name-line" onClick={select}>
          <span class="thread cut" title={`${name}, thread id ${track.tid}${placed}`}>
            {pinned ? catalog.trackName(id) : name}
            {track.worker && !/worker|stream/i.test(name) && (
              <small> {track.thread ? "worker" : "stream"}</small>
            )}
          </span>
          <Idle times={session.threadTimes(id)} />
        </button>
      )}
      {nudge !== 0 && <small>clock {signed(nudge)}</small>}
      {track.omittedLanes > 0 && (
        <small>{plural(track.omittedLanes, "deeper level")} not drawn</small>
      )}
    </>
  );
}

function GroupName({ row: { key, name, folded } }: { row: GroupRow }) {
  const { rows } = useSession();
  const fold = () => rows.fold(key);
  if (typeof name === "number") return <ProcessName row={name} choose={fold} open={!folded} />;
  return (
    <button class="name-line" title={name.join(": ")} aria-expanded={!folded} onClick={fold}>
      <strong class="cut">{name[0]}</strong>
      <span class="program cut">{name[1]}</span>
    </button>
  );
}

function CounterName({ row: { id, pinned } }: { row: CounterRow }) {
  const { catalog } = useSession();
  const { name = "", process = 0 } = catalog.overview.counters[id] ?? {};
  return (
    <span class="counter cut" title={`${name} of ${catalog.processName(process)}`}>
      {pinned && `${catalog.processName(process)}, `}
      {name}
    </span>
  );
}

interface ProcessProps {
  row: number;
  more?: string;
  open?: boolean;
  choose: () => void;
}

function ProcessName({ row, more = "", open, choose }: ProcessProps) {
  const { catalog, processTimes } = useSession();
  const process = catalog.overview.processes[row];
  if (!process) return null;
  const name = catalog.nameOf(process);
  const title = `${capital(name)}: ${process.name}, pid ${process.pid} on ${process.host}${more}`;
  return (
    <button class="name-line" title={title} aria-expanded={open} onClick={choose}>
      <strong class="cut">{capital(name)}</strong>
      <span class="program cut">{process.name}</span>
      {!process.complete && (
        <span class="broken" title="It ended without closing its recording">
          !
        </span>
      )}
      <Idle times={processTimes.value.get(name)} />
    </button>
  );
}

function Oddity({ odd: { region, excess } }: { odd: Odd }) {
  const state = region === null ? "no state" : useSession().catalog.state(region).name;
  return (
    <small
      class="odd cut"
      title={`Unlike its peers, it spends ${percent(Math.abs(excess))} ${excess < 0 ? "less" : "more"} of its time in ${state}`}
    >
      odd: {excess < 0 ? "−" : "+"}
      {percent(Math.abs(excess))} in {state}
    </small>
  );
}

function Idle({ times }: { times: Times | undefined }) {
  if (!times?.idle) return null;
  return <span class="idle">{percent(times.idle / times.elapsed)} idle</span>;
}

function Actions({ row }: { row: Row }) {
  const { rows } = useSession();
  const tracks = row.kind === "group" ? row.tracks : row.kind === "track" ? [row.id] : [];
  const action = (label: ComponentChildren, act: () => void) => (
    <button onClick={act}>{label}</button>
  );
  return (
    <span class="actions">
      {row.kind !== "group" && action(row.pinned ? "Unpin" : "Pin", () => rows.pin([row.key]))}
      {tracks.length > 0 && action("Hide", () => rows.hide(tracks))}
    </span>
  );
}
