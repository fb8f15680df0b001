import { max, sum } from "d3-array";
import { THEME } from "../colours";
import type { RegionTime } from "../data/replies";
import { count, duration } from "../format";
import { useSession } from "../state/session";
import { Meter } from "./Meter";
import { type Column, SortedTable } from "./SortedTable";
import { StateName } from "./StateName";

function timeColumn(title: string, key: (row: RegionTime) => number): Column<RegionTime> {
  return { title, key, cell: (row) => duration(key(row)) };
}

/** Calls and time by state. */
export function Profile() {
  const { catalog, profile } = useSession();
  const { regions = [], processes = [] } = profile.value ?? {};
  const elapsed = sum(processes, (process) => process.elapsed) || 1;
  const share = (row: RegionTime) => row.exclusive / elapsed;
  const full = max(regions, share);
  const state = ({ name }: RegionTime) => catalog.states.get(name) ?? { name, fill: THEME.rule };
  const columns: Column<RegionTime>[] = [
    {
      title: "State",
      key: (row) => row.name.toLowerCase(),
      cell: (row) => <StateName state={state(row)} />,
    },
    { title: "Calls", key: (row) => row.calls, cell: (row) => count(row.calls) },
    timeColumn("Longest", (row) => row.longest),
    timeColumn("Inclusive", (row) => row.inclusive),
    timeColumn("Exclusive", (row) => row.exclusive),
    {
      title: "Share of all time",
      key: share,
      cell: (row) => <Meter share={share(row)} full={full} fill={state(row).fill} />,
    },
  ];
  return (
    <section class="panel profile">
      <header>
        <h2>Profile</h2>
        <small>{profile.value ? "whole run, all threads" : "not loaded yet"}</small>
      </header>
      <SortedTable label="Profile" rows={regions} columns={columns} sortedBy={4} />
    </section>
  );
}
