import type { Track } from "../data/replies";
import { capital, percent, plural } from "../format";
import { type Times, useSession } from "../state/session";
import { lanesOf, type Row } from "./layout";
import type { Stage } from "./stage";

/** The names beside the rows that are on screen. */
export function RowNames({ stage }: { stage: Stage }) {
  const session = useSession();
  const { catalog } = session;
  const scroll = stage.scroll.value;
  const layout = stage.layout.value;
  const placed = (track: Track) =>
    track.cpus.length > 0 ? `\nProcessors ${catalog.placement(track)}` : "";
  const name = (row: Row) => {
    const style = { top: row.top - scroll, height: row.height };
    if (row.kind === "heading") {
      return (
        <div key={`process ${row.process}`} class="row-name heading" style={style}>
          <ProcessName row={row.process} />
        </div>
      );
    }
    const { id, track, alone } = row;
    return (
      <div key={id} class="row-name" style={style} data-track={id} data-lanes={lanesOf(track)}>
        {alone ? (
          <ProcessName row={row.process} more={placed(track)} />
        ) : (
          <div class="name-line">
            <span
              class="thread cut"
              title={`${catalog.threadName(track)}, thread id ${track.tid}${placed(track)}`}
            >
              {catalog.threadName(track)}
              {track.worker && !/worker/i.test(catalog.threadName(track)) && <small> worker</small>}
            </span>
            <Idle times={session.threadTimes(id)} />
          </div>
        )}
        {track.omittedLanes > 0 && (
          <small>{plural(track.omittedLanes, "deeper level")} not drawn</small>
        )}
      </div>
    );
  };
  return (
    <div class="row-names">{layout.between(scroll, scroll + stage.height.value).map(name)}</div>
  );
}

function ProcessName({ row, more = "" }: { row: number; more?: string }) {
  const { catalog, processTimes } = useSession();
  const process = catalog.overview.processes[row];
  if (!process) return null;
  const name = catalog.nameOf(process);
  const title = `${capital(name)}: ${process.name}, pid ${process.pid} on ${process.host}${more}`;
  return (
    <div class="name-line" title={title}>
      <strong class="cut">{capital(name)}</strong>
      <span class="program cut">{process.name}</span>
      {!process.complete && (
        <span class="broken" title="It ended without closing its recording">
          !
        </span>
      )}
      <Idle times={processTimes.value.get(name)} />
    </div>
  );
}

function Idle({ times }: { times: Times | undefined }) {
  if (!times?.idle) return null;
  return <span class="idle">{percent(times.idle / times.elapsed)} idle</span>;
}
