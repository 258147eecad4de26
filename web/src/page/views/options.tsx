// The deployments that `recommend` found, as a chart and as a table.
import { Segments } from "../../ui/buttons";
import { Chart } from "../../ui/chart/chart";
import type { Axis, Series } from "../../ui/chart/spec";
import { exact, figure } from "../../ui/numbers";
import { type Column, Table } from "../../ui/table";
import { layoutText, type Option, type Recommendation } from "../answers";
import { engineName, plainName } from "../catalog";
import { CheckField } from "../fields";
import { rateUnit, rows } from "../inputs";
import { useSession } from "../session";
import { EvidenceBadge, evidenceNote, evidenceWord } from "./evidence";
import { Extrapolated, extrapolatedNote } from "./problems";

export const hardwareOf = (option: Option) => `${option.total_gpus} × ${plainName(option.gpu_name)}`;
export const kilowatts = (watts: number | null) => watts && watts / 1000;
export const lacksHost = (option: Option) => option.facility_basis === "gpus";
export const facilityText = (option: Option) =>
  (lacksHost(option) ? "over " : "") + figure(kilowatts(option.facility_w));
export const tailOf = ({ targets }: Recommendation) => `p${exact(100 * targets.attainment)}`;

export function serversOf({ replicas, layout, pools }: Option): string {
  if (!pools) return `${replicas} ${replicas > 1 ? "servers" : "server"} of ${layoutText(layout)}`;
  return Object.entries(pools)
    .map(
      ([role, pool]) =>
        `${pool.workers} ${role} ${pool.workers > 1 ? "workers" : "worker"} of ${layoutText(pool.layout)}`,
    )
    .join(", ");
}

export function settingsOf({ engine, weights, kv, mtp, power_limit_w }: Option): string {
  const settings = [
    engineName(engine),
    `${weights.toUpperCase()} weights`,
    `${kv.toUpperCase()} cache`,
    mtp > 0 && `MTP ${mtp}`,
    power_limit_w && `${figure(power_limit_w)} W limit`,
  ];
  return settings.filter(Boolean).join(", ");
}

/** Names one server's settings, which stay the same when the rate or a price changes. Links hold it. */
export function keyOf({ plan }: Option): string {
  const given = Object.entries(plan).filter(([name, value]) => value && name !== "rate");
  return given
    .map((pair) => pair.join(":"))
    .sort()
    .join(",");
}

interface Measure {
  title: string;
  axis: Axis;
  value: (option: Option) => number | null;
}

const gpuCount: Measure = {
  title: "GPUs",
  axis: { label: "GPUs", unit: "", scale: "count" },
  value: (option) => option.total_gpus,
};
const cost: Measure = {
  title: "Cost",
  axis: { label: "Cost", unit: "per hour", scale: "fitted" },
  value: (option) => option.cost_per_hour,
};

function Front({ answer, chosen, measure }: { answer: Recommendation; chosen: Option; measure: Measure }) {
  const options = answer.options.filter((option) => measure.value(option) !== null && option.facility_w !== null);
  if (options.length === 0) return null;
  const most = 4 * Math.min(...options.map((option) => Number(measure.value(option))));
  const manyEngines = new Set(options.map(({ engine }) => engine)).size > 1;
  const pointName = (option: Option) =>
    [
      hardwareOf(option),
      manyEngines && engineName(option.engine),
      option === chosen && lacksHost(option) && "host not counted",
    ]
      .filter(Boolean)
      .join(", ");
  const series = (
    label: string,
    holds: (option: Option) => boolean,
    style: Series["style"],
    colour: Series["colour"],
  ): Series => {
    const shown = options.filter(holds);
    return {
      label,
      style,
      colour,
      x: shown.map((option) => Number(measure.value(option))),
      y: shown.map((option) => kilowatts(option.facility_w)),
      names: shown.map(pointName),
    };
  };
  const isContender = (option: Option) =>
    option !== chosen && (option.frontier || (option.best && Number(measure.value(option)) <= most));
  const budget = kilowatts(answer.targets.power_budget_w);
  // A budget far above every point would flatten them all.
  const isNear = options.some(
    (option) => Number(measure.value(option)) <= most && 2 * Number(kilowatts(option.facility_w)) > Number(budget),
  );
  return (
    <Chart
      spec={{
        title: `${measure.title} against power`,
        note: "Lower and further left is better. Those far to the right are only in the table.",
        x: measure.axis,
        y: { label: "Facility power", unit: "kW", scale: "zero" },
        rules: budget && isNear ? [{ axis: "y", value: budget, label: "budget" }] : [],
        series: [
          // These would otherwise pass for the most frugal.
          series("Host not counted: really higher", (option) => isContender(option) && lacksHost(option), "rings", 2),
          series(
            "Best of its GPU",
            (option) => isContender(option) && !lacksHost(option) && !option.frontier,
            "rings",
            "series-6",
          ),
          series("Unbeaten", (option) => isContender(option) && !lacksHost(option) && option.frontier, "dots", 0),
          series("Chosen", (option) => option === chosen, "dots", 1),
        ],
      }}
    />
  );
}

/** The trade-off between GPUs, kilowatts and, once there are prices, cost. */
export function Fronts(props: { answer: Recommendation; chosen: Option }) {
  return (
    <div class="pair">
      <Front {...props} measure={gpuCount} />
      <Front {...props} measure={cost} />
    </div>
  );
}

export function OptionTable(props: { answer: Recommendation; chosen: Option; onChoose: (option: Option) => void }) {
  const { inputs, change } = useSession();
  const { options, search } = props.answer;
  const tail = tailOf(props.answer);
  const every = inputs.all_options ?? false;
  const columns: Column<Option>[] = [
    {
      label: "Deployment",
      kind: "name",
      value: (option) => `${hardwareOf(option)}, ${serversOf(option)}`,
      show: (option) => (
        <>
          <button class="link" onClick={() => props.onChoose(option)}>
            {hardwareOf(option)}
            <Extrapolated phrases={option.outside_calibration} />
          </button>{" "}
          {option.frontier && <span class="badge good">unbeaten</span>}
          <small>{serversOf(option)}</small>
          <small>{settingsOf(option)}</small>
          {option.lower_precision && <small>lower precision</small>}
          {option.handicaps.length > 0 && (
            <small title={option.handicaps.join(" ")}>may be better than the catalog shows</small>
          )}
        </>
      ),
    },
    { label: "Highest rate", unit: rateUnit(inputs), value: (option) => option.max_rate },
    { label: "First token", unit: `${tail}, ms`, value: (option) => option.ttft_ms.tail },
    { label: "Per token", unit: `${tail}, ms`, value: (option) => option.tpot_ms.tail },
    {
      label: "Facility power",
      unit: "kW",
      value: (option) => kilowatts(option.facility_w),
      show: facilityText,
    },
    { label: "Facility power counts", value: (option) => option.facility_basis, csvOnly: true },
    { label: "GPU power", unit: "W", value: (option) => option.power_w, csvOnly: true },
    { label: "Energy", unit: "J/token", value: (option) => option.j_per_token },
    { label: "Cost", unit: "per M tokens", value: (option) => option.cost_per_million_tokens },
    { label: "Cost", unit: "per hour", value: (option) => option.cost_per_hour },
    {
      label: "Evidence",
      kind: "short",
      value: (option) => evidenceWord(option.evidence),
      show: (option) => <EvidenceBadge evidence={option.evidence} />,
    },
    { label: "Settings", value: settingsOf, csvOnly: true },
    { label: "Lower precision", value: (option) => (option.lower_precision ? "yes" : "no"), csvOnly: true },
    { label: "Handicaps", value: (option) => option.handicaps.join(" "), csvOnly: true },
    { label: "Unbeaten", value: (option) => (option.frontier ? "yes" : "no"), csvOnly: true },
    { label: "Outside the calibration", value: (option) => option.outside_calibration.join("; "), csvOnly: true },
  ];
  return (
    <Table
      title="Deployments that meet the targets"
      note={`${figure(search.simulated)} of ${figure(search.candidates)} candidates were simulated. Unbeaten: no other is as good in GPUs, power and cost at once. ${evidenceNote} ${extrapolatedNote}`}
      columns={columns}
      rows={options.filter((option) => every || option.best || option.frontier || option === props.chosen)}
      rowKey={keyOf}
      chosen={props.chosen}
      controls={
        <div class="switches">
          <Segments
            label={rows.all_options.label}
            choices={[
              [false, "Best of each GPU"],
              [true, `All ${options.length}`],
            ]}
            value={every}
            onChange={(all) => change({ all_options: all || undefined })}
          />
          <CheckField name="all" />
        </div>
      }
    />
  );
}
