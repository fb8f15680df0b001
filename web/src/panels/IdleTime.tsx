import { sum } from "d3-array";
import { Empty } from "../charts/marks";
import type { Profile } from "../data/replies";
import { capital, duration, percent } from "../format";
import { type Session, type Times, useSession } from "../state/session";
import { Figure } from "./controls";
import { Meter } from "./Meter";
import { PopButton } from "./PopOut";
import { type Column, SortedTable } from "./SortedTable";

interface Row extends Times {
  name: string;
  place: number;
  track: number | undefined;
}

/** A row a process, or where there is just one process, a row a thread. */
function rowsOf(session: Session, profile: Profile | null, byThread: boolean): Row[] {
  const { catalog } = session;
  const processTimes = new Map(profile?.processes.map((row) => [catalog.nameOf(row), row]));
  if (byThread) {
    return catalog.threads.flat().flatMap((track, place) => {
      const times = session.threadTimes(track, profile);
      return times ? [{ ...times, name: catalog.trackName(track), place, track }] : [];
    });
  }
  return catalog.threads.flatMap(([track], place) => {
    const name = catalog.processName(place);
    const times = processTimes.get(name);
    return times ? [{ ...times, name: capital(name), place, track }] : [];
  });
}

const share = ({ idle, elapsed }: Times) => idle / (elapsed || 1);

/** How long each waited. The one that waits least is usually the one waited for. */
export function IdleTime({ profile }: { profile: Profile | null }) {
  const session = useSession();
  const { processes, tracks, statisticsOnly, tellsWaits } = session.catalog.overview;
  const byThread = processes.length === 1 && tracks.length > 1;
  const rows = rowsOf(session, profile, byThread).filter((row) => row.elapsed > 0);
  const light = ({ place, track }: Row) =>
    session.highlight.light({ waits: true, ...(byThread ? { track } : { process: place }) });
  const columns: Column<Row>[] = [
    {
      title: byThread ? "Thread" : "Process",
      key: (row) => row.place,
      cell: ({ name, track }) =>
        statisticsOnly ? (
          name
        ) : (
          <button class="jump cut" title={name} onClick={() => session.reveal(track)}>
            {name}
          </button>
        ),
    },
    {
      title: "Idle",
      key: (row) => row.idle,
      cell: (row) => (
        <Figure light={!statisticsOnly && (() => light(row))}>{duration(row.idle)}</Figure>
      ),
    },
    { title: "Share", key: share, cell: (row) => <Meter share={share(row)} /> },
  ];
  const all = { idle: sum(rows, (row) => row.idle), elapsed: sum(rows, (row) => row.elapsed) };
  const isKnown = tellsWaits || all.idle > 0;
  return (
    <section class="panel idle-time">
      <header>
        <h2>Idle time</h2>
        <small class="gap cut">
          {isKnown && rows.length > 0 && `${percent(share(all))} of all time`}
        </small>
        <PopButton panel="profile" />
      </header>
      {isKnown ? (
        <SortedTable label="Idle time" rows={rows} columns={columns} sortedBy={0} />
      ) : (
        <Empty>It is unknown, since the source records no waits.</Empty>
      )}
    </section>
  );
}
