import { useSignal } from "@preact/signals";
import type { Blame, BlamedVariable, SentBuffer } from "../data/replies";
import { bytes, duration, percent } from "../format";
import { Toggle } from "../panels/controls";
import { Meter } from "../panels/Meter";
import { usePaging } from "../panels/paging";
import { type Column, SortedTable } from "../panels/SortedTable";
import { useSession } from "../state/session";
import { MarkedSource } from "./MarkedSource";
import { SamplePanel } from "./SamplePanel";

const BUFFER_COLUMNS: Column<SentBuffer>[] = [
  { title: "Buffer", key: (it) => it.name, cell: (it) => it.name },
  { title: "Context", key: (it) => it.context, cell: (it) => it.context },
  { title: "Sent", key: (it) => it.bytes, cell: (it) => bytes(it.bytes) },
  { title: "Waiting", key: (it) => it.waiting, cell: (it) => duration(it.waiting) },
];

/** Samples by variable, beside the chosen one's blame set or what was sent. */
export function Variables() {
  const parameters = useSignal(false);
  const controls = (
    <Toggle
      title="Also list parameters, which are mostly other names for their callers’ variables"
      on={parameters.value}
      set={(on) => (parameters.value = on)}
    >
      Parameters
    </Toggle>
  );
  return (
    <SamplePanel name="variables" controls={controls}>
      {(blame) => (
        <>
          <Tree rows={blame.variables.filter((it) => parameters.value || !it.parameter)} />
          <Beside {...blame} />
        </>
      )}
    </SamplePanel>
  );
}

function Beside({ files, samples, buffers, variables }: Blame) {
  if (files.length > 0) return <MarkedSource files={files} samples={samples} />;
  if (buffers?.length)
    return (
      <SortedTable label="Sent buffers" rows={buffers} columns={BUFFER_COLUMNS} sortedBy={2} />
    );
  return variables.length > 0 ? <p class="more">Choose a variable to see its lines.</p> : null;
}

function Tree({ rows }: { rows: BlamedVariable[] }) {
  const { blamed } = useSession().views;
  const open = useSignal<Record<number, boolean>>({});
  const parents = new Set(rows.map((it) => it.parent));
  const depths = new Map<number | null, number>([[null, 0]]);
  const shown = rows.filter(({ id, parent }) => {
    const depth = depths.get(parent);
    if (depth !== undefined && open.value[id]) depths.set(id, depth + 1);
    return depth !== undefined;
  });
  const [paging, hasSpread] = [usePaging(shown), rows.some((it) => it.spread)];
  const hasBlame = rows.some((it) => it.blame !== null);
  return (
    <div class="body">
      <table class="sorted" aria-label="Variables">
        <thead>
          <tr>
            <th>Variable</th>
            <th class="words kind">Type</th>
            <th class="words">Context</th>
            <th class="share" title="The share of the samples that wait to read or write it">
              Access
            </th>
            {hasBlame && <th class="share">Blame</th>}
            {hasBlame && <th>Exclusive</th>}
            {hasSpread && <th class="share">By process</th>}
          </tr>
        </thead>
        <tbody>
          {paging.rows.map(({ id, parent, name, kind, context, spread, ...shares }) => (
            <tr key={id} aria-current={blamed.value?.id === id}>
              <td class="words" style={{ paddingLeft: 4 + 14 * (depths.get(parent) ?? 0) }}>
                <button
                  class="fold"
                  aria-label={`Fields of ${name}`}
                  aria-expanded={!!open.value[id]}
                  disabled={!parents.has(id)}
                  onClick={() => (open.value = { ...open.value, [id]: !open.value[id] })}
                />
                <button
                  class="figure-link"
                  title={name}
                  onClick={() => (blamed.value = blamed.value?.id === id ? null : { name, id })}
                >
                  {name}
                </button>
              </td>
              <td class="words" title={kind}>
                {kind}
              </td>
              <td class="words" title={context}>
                {context}
              </td>
              <td title={`${percent(shares.writes)} of the samples write it`}>
                <Meter share={shares.access} fill="var(--accent)" />
              </td>
              {hasBlame && (
                <td>
                  {shares.blame !== null && <Meter share={shares.blame} fill="var(--accent)" />}
                </td>
              )}
              {hasBlame && <td>{shares.exclusive !== null && percent(shares.exclusive)}</td>}
              {spread && (
                <td title={`Least in process ${spread[0][1]}, and most in ${spread[1][1]}`}>
                  {Math.round(100 * spread[0][0])} to {percent(spread[1][0])}
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {paging.more}
    </div>
  );
}
