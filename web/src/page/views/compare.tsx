import { useState } from "preact/hooks";
import { Segments } from "../../ui/buttons";
import { figure } from "../../ui/numbers";
import { type Column, Table } from "../../ui/table";
import { type CompareRow, failed, layoutText } from "../answers";
import { WorkloadBar } from "../controls/workload";
import { noHardware } from "../inputs";
import { useSession, useSlowAnswer } from "../session";
import { BlockedReason, Edits, Extrapolated, extrapolatedNote, Problem, Warnings } from "./problems";

const layoutOf = (row: CompareRow) => (row.layout ? layoutText(row.layout) : "any");
const keyOf = (row: CompareRow) => `${row.preset} ${layoutOf(row)}`;

interface Measure {
  label: string;
  unit: string;
  value: (row: CompareRow) => number | null;
  lowestFirst?: boolean;
}

const total: Measure = { label: "Total output", unit: "tok/s", value: (row) => row.output_tokens_per_s };
const perGpu: Measure = {
  label: "Output per GPU",
  unit: "tok/s",
  value: (row) => row.output_tokens_per_s && row.output_tokens_per_s / row.total_gpus,
};
const energy: Measure = { label: "Energy", unit: "J/token", value: (row) => row.j_per_token, lowestFirst: true };
const cost: Measure = {
  label: "Cost",
  unit: "per M tokens",
  value: (row) => row.cost_per_million_tokens?.total ?? null,
  lowestFirst: true,
};

/** An unknown comes last, and after it what cannot keep up with the rate. Ties keep the planner's order. */
function ranked(rows: CompareRow[], { value, lowestFirst }: Measure): CompareRow[] {
  const place = (row: CompareRow) =>
    value(row) === null ? Number.MAX_VALUE : Number(value(row)) * (lowestFirst ? 1 : -1);
  return [...rows].sort((a, b) => Number(a.overloaded) - Number(b.overloaded) || place(a) - place(b));
}

function Ranking({ rows, concurrency }: { rows: CompareRow[]; concurrency?: number }) {
  const { change } = useSession();
  const [everyLayout, setEveryLayout] = useState(false);
  const [asked, setMeasure] = useState(total);
  const measures = [total, perGpu, energy, cost].filter(({ value }) => rows.some((row) => value(row) !== null));
  const measure = measures.includes(asked) ? asked : total;
  const shown = ranked(rows, measure).filter(
    (row, _, all) => everyLayout || row === all.find((other) => other.preset === row.preset),
  );
  const most = Math.max(...shown.map((row) => measure.value(row) ?? 0));
  const columns: Column<CompareRow>[] = [
    { label: "Rank", value: (row) => shown.indexOf(row) + 1 },
    {
      label: "Preset",
      kind: "name",
      value: (row) => row.name,
      show: (row) => (
        <>
          <button
            class="link"
            onClick={() => change({ ...noHardware, concurrency, preset: row.preset, ...row.layout }, "plan")}
          >
            {row.name}
            <Extrapolated phrases={row.outside_calibration} />
          </button>
          {row.overloaded && <small class="caveat">cannot keep up with this rate</small>}
          {row.context_lowered && <small class="caveat">context cut to {figure(row.max_model_len)}</small>}
        </>
      ),
    },
    {
      ...measure,
      show: (row) => (
        <span class="meter">
          <i style={{ width: (80 * (measure.value(row) ?? 0)) / most }} />
          {figure(measure.value(row))}
        </span>
      ),
    },
    { label: "Layout", kind: "short", value: layoutOf },
    ...measures.filter((other) => other !== measure).map((other) => ({ ...other, csvOnly: other === perGpu })),
    { label: "Per token", unit: "ms", value: (row) => row.tpot_ms },
    { label: "First token", unit: "ms", value: (row) => row.ttft_ms },
    { label: "Power", unit: "W", value: (row) => row.power_w },
    { label: "KV cache", unit: "tokens", value: (row) => row.kv_tokens },
    { label: "Longest request", unit: "tokens", value: (row) => row.max_model_len, csvOnly: true },
    { label: "Overloaded", value: (row) => (row.overloaded ? "yes" : "no"), csvOnly: true },
    { label: "Outside the calibration", value: (row) => row.outside_calibration.join("; "), csvOnly: true },
  ];
  return (
    <Table
      title="Ranking"
      note={`Predicted at the cursor's context and your load. Choose a preset to see its plan. ${extrapolatedNote}`}
      columns={columns}
      rows={shown}
      rowKey={keyOf}
      controls={
        <div class="switches">
          <Segments
            label="Rank by"
            choices={measures.map((one) => [one, one.label])}
            value={measure}
            onChange={setMeasure}
          />
          <Segments
            label="Layouts shown"
            choices={[
              [false, "Best of each preset"],
              [true, `All ${rows.length} layouts`],
            ]}
            value={everyLayout}
            onChange={setEveryLayout}
          />
        </div>
      }
    />
  );
}

type Blocked = CompareRow & { layouts: string[] };

/** A preset's layouts that are blocked for the same reason share a row. */
function grouped(rows: CompareRow[]): Blocked[] {
  const groups = new Map<string, Blocked>();
  for (const row of rows) {
    const key = `${row.preset} ${row.reason}`;
    groups.set(key, { ...row, layouts: [...(groups.get(key)?.layouts ?? []), layoutOf(row)] });
  }
  return [...groups.values()];
}

const blockedColumns: Column<Blocked>[] = [
  { label: "Preset", kind: "short", value: (row) => row.name },
  { label: "Layouts", kind: "long", value: (row) => row.layouts.join(", ") },
  { label: "Reason", kind: "long", value: (row) => row.reason, show: (row) => <BlockedReason {...row} /> },
];

export function CompareView() {
  const { inputs } = useSession();
  const { answer, busy } = useSlowAnswer("compare", inputs);
  const { rows = [], workload } = !answer || failed(answer) ? {} : answer;
  const [running, blocked] = [rows.filter((row) => row.status === "ok"), rows.filter((row) => row.status !== "ok")];
  return (
    <>
      <WorkloadBar inForce={workload} />
      <Edits />
      <div class="stack" aria-busy={busy}>
        {!answer ? (
          <p class="empty">Simulating every layout…</p>
        ) : failed(answer) ? (
          <Problem failure={answer} />
        ) : (
          <Warnings answer={answer} />
        )}
        {running.length > 0 && <Ranking rows={running} concurrency={workload?.concurrency ?? undefined} />}
        {blocked.length > 0 && (
          <Table
            title="Blocked"
            note="Nothing is guessed in place of a missing value. Type one in, and its rows join the ranking."
            columns={blockedColumns}
            rows={grouped(blocked)}
            rowKey={keyOf}
          />
        )}
      </div>
    </>
  );
}
