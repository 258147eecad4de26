import { Segments } from "../../ui/buttons";
import { figure } from "../../ui/numbers";
import { type Column, Table } from "../../ui/table";
import { type CompareRow, failed, layoutText } from "../answers";
import { plainName } from "../catalog";
import { PriceCard } from "../controls/prices";
import { WorkloadBar } from "../controls/workload";
import { composed, gpuIds } from "../hardware";
import { noHardware, rows as inputRows } from "../inputs";
import { hourlyPrice } from "../request";
import { type Session, useSession, useSlowAnswer } from "../session";
import { Edits } from "./edits";
import { EvidenceBadge, evidenceNote, evidenceWord } from "./evidence";
import { BlockedReason, Extrapolated, extrapolatedNote, Problem, Warnings } from "./problems";
import { Subject } from "./subject";

const layoutOf = (row: CompareRow) => (row.layout ? layoutText(row.layout) : "any");
const keyOf = (row: CompareRow) => `${row.preset} ${layoutOf(row)}`;

interface Measure {
  /** In a link. */
  key: string;
  label: string;
  unit: string;
  value: (row: CompareRow) => number | null;
  lowestFirst?: boolean;
}

const total: Measure = { key: "output", label: "Total output", unit: "tok/s", value: (row) => row.output_tokens_per_s };
const perGpu: Measure = {
  key: "output_per_gpu",
  label: "Output per GPU",
  unit: "tok/s",
  value: (row) => row.output_tokens_per_s && row.output_tokens_per_s / row.total_gpus,
};
const energy: Measure = {
  key: "energy",
  label: "Energy",
  unit: "J/token",
  value: (row) => row.j_per_token,
  lowestFirst: true,
};

/** The planner was asked at a price of 1 for a GPU-hour. */
function costAt({ planner, inputs }: Session): Measure {
  const value = ({ preset, cost_per_million_tokens: cost }: CompareRow) => {
    const price = hourlyPrice(planner.catalog, inputs, { preset });
    if (!cost || price === null || (price === undefined && cost.energy === null)) return null;
    return (cost.energy ?? 0) + (price ?? 0) * cost.hardware;
  };
  return { key: "cost", label: "Cost", unit: "per M tokens", value, lowestFirst: true };
}

/** An unknown comes last, and after it what cannot keep up with the rate. Ties keep the planner's order. */
function ranked(rows: CompareRow[], { value, lowestFirst }: Measure): CompareRow[] {
  const places = new Map(
    rows.map((row) => [row, value(row) === null ? Number.MAX_VALUE : Number(value(row)) * (lowestFirst ? 1 : -1)]),
  );
  const place = (row: CompareRow) => places.get(row) ?? 0;
  return [...rows].sort((a, b) => Number(a.overloaded) - Number(b.overloaded) || place(a) - place(b));
}

function Ranking({ rows, concurrency }: { rows: CompareRow[]; concurrency?: number }) {
  const session = useSession();
  const { inputs, change, go } = session;
  const everyLayout = inputs.all_layouts ?? false;
  const measures = [total, perGpu, energy, costAt(session)].filter(({ value }) =>
    rows.some((row) => value(row) !== null),
  );
  const measure = measures.find(({ key }) => key === inputs.rank) ?? total;
  const shown = ranked(rows, measure).filter(
    (row, _, all) => everyLayout || row === all.find((other) => other.preset === row.preset),
  );
  const most = Math.max(...shown.map((row) => measure.value(row) ?? 0));
  const columns: Column<CompareRow>[] = [
    { label: "Rank", value: (row) => shown.indexOf(row) + 1, csvOnly: true },
    {
      label: "Preset",
      kind: "name",
      value: (row) => plainName(row.name),
      show: (row) => (
        <>
          <span class="rank">{shown.indexOf(row) + 1}</span>
          <button
            class="link"
            onClick={() => go({ ...noHardware, concurrency, preset: row.preset, ...row.layout }, "plan")}
          >
            {plainName(row.name)}
            <Extrapolated phrases={row.outside_calibration} />
          </button>
          <small>{layoutOf(row)}</small>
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
    { label: "Layout", value: layoutOf, csvOnly: true },
    ...measures.filter((other) => other !== measure).map((other) => ({ ...other, csvOnly: other === perGpu })),
    { label: "Per token", unit: "ms", value: (row) => row.tpot_ms },
    { label: "First token", unit: "ms", value: (row) => row.ttft_ms },
    { label: "Power", unit: "W", value: (row) => row.power_w },
    { label: "KV cache", unit: "tokens", value: (row) => row.kv_tokens },
    {
      label: "Evidence",
      kind: "short",
      value: ({ evidence }) => evidence && evidenceWord(evidence),
      show: ({ evidence }) => evidence && <EvidenceBadge evidence={evidence} />,
    },
    { label: "Longest request", unit: "tokens", value: (row) => row.max_model_len, csvOnly: true },
    { label: "Overloaded", value: (row) => (row.overloaded ? "yes" : "no"), csvOnly: true },
    { label: "Outside the calibration", value: (row) => row.outside_calibration.join("; "), csvOnly: true },
  ];
  return (
    <Table
      title="Ranking"
      note={`Predicted. Choose a preset to see its plan. ${evidenceNote} ${extrapolatedNote}`}
      columns={columns}
      rows={shown}
      rowKey={keyOf}
      controls={
        <div class="switches">
          <Segments
            label={inputRows.rank.label}
            choices={measures.map((one) => [one, one.label])}
            value={measure}
            onChange={({ key }) => change({ rank: key })}
          />
          <Segments
            label={inputRows.all_layouts.label}
            choices={[
              [false, "Best of each preset"],
              [true, `All ${rows.length} layouts`],
            ]}
            value={everyLayout}
            onChange={(all) => change({ all_layouts: all || undefined })}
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
  {
    label: "Preset",
    kind: "name",
    value: (row) => plainName(row.name),
    show: ({ name, layouts }) => (
      <>
        {plainName(name)}
        <small>{layouts.length > 2 ? `${layouts.length} layouts` : layouts.join(", ")}</small>
      </>
    ),
  },
  { label: "Layouts", value: (row) => row.layouts.join(", "), csvOnly: true },
  { label: "Reason", kind: "long", value: (row) => row.reason, show: (row) => <BlockedReason {...row} /> },
];

export function CompareView() {
  const { planner, inputs } = useSession();
  const { answer, asked, busy } = useSlowAnswer("compare", inputs);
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
          <Subject catalog={planner.catalog} asked={asked} answer={answer} />
        )}
        {running.length > 0 && <Ranking rows={running} concurrency={workload?.concurrency ?? undefined} />}
        {answer && !failed(answer) && <Warnings warnings={answer.warnings} />}
        {running.length > 0 && (
          <PriceCard ids={running.flatMap(({ preset }) => gpuIds(composed(planner.catalog, { preset })))} />
        )}
        {blocked.length > 0 && (
          <Table
            title="Blocked"
            note={`These cannot run it.${blocked.some(({ set_key }) => set_key) ? " Type in a missing value, and its rows join the ranking." : ""}`}
            columns={blockedColumns}
            stacks
            rows={grouped(blocked)}
            rowKey={keyOf}
          />
        )}
      </div>
    </>
  );
}
