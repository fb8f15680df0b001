import { sum } from "d3-array";
import { capital, duration, percent } from "../format";
import { useSession } from "../state/session";
import { Meter } from "./Meter";
import { type Column, SortedTable } from "./SortedTable";

/** How long each process waited. The one that waits least is usually the one waited for. */
export function IdleTime() {
  const session = useSession();
  const { catalog, processTimes } = session;
  const rows = catalog.overview.processes.flatMap((process, place) => {
    const name = catalog.nameOf(process);
    const times = processTimes.value.get(name);
    return times ? [{ ...times, name, place, share: times.idle / (times.elapsed || 1) }] : [];
  });
  const columns: Column<(typeof rows)[number]>[] = [
    {
      title: "Process",
      key: (row) => row.place,
      cell: ({ name, place }) => (
        <button class="jump cut" onClick={() => session.reveal(catalog.threads[place]?.[0])}>
          {capital(name)}
        </button>
      ),
    },
    { title: "Idle", key: (row) => row.idle, cell: (row) => duration(row.idle) },
    { title: "Share", key: (row) => row.share, cell: (row) => <Meter share={row.share} /> },
  ];
  const elapsed = sum(rows, (row) => row.elapsed);
  return (
    <section class="panel idle-time">
      <header>
        <h2>Idle time</h2>
        {elapsed > 0 && (
          <small>{percent(sum(rows, (row) => row.idle) / elapsed)} of all time</small>
        )}
      </header>
      <SortedTable label="Idle time" rows={rows} columns={columns} sortedBy={0} />
    </section>
  );
}
