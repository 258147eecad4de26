// The deployments that `recommend` found, as a chart and as a table.
import { Segments } from "../../ui/buttons";
import { Chart } from "../../ui/chart/chart";
import type { Series } from "../../ui/chart/spec";
import { type Column, Table } from "../../ui/table";
import { layoutText, type Option } from "../answers";
import { plainName } from "../catalog";
import { rateUnit, rows } from "../inputs";
import { useSession } from "../session";
import { Extrapolated, extrapolatedNote } from "./problems";

export const hardwareOf = (option: Option) => `${option.total_gpus} × ${plainName(option.gpu_name)}`;
export const serversOf = ({ replicas, layout }: Option) =>
  `${replicas} ${replicas > 1 ? "servers" : "server"} of ${layoutText(layout)}`;

/** Names one server's settings, which stay the same when the rate or a price changes. Links hold it. */
export function keyOf({ plan }: Option): string {
  const given = Object.entries(plan).filter(([name, value]) => value && name !== "rate");
  return given
    .map((pair) => pair.join(":"))
    .sort()
    .join(",");
}

export function TradeOff({ options, chosen }: { options: Option[]; chosen: Option }) {
  const series = (label: string, shown: Option[], style: Series["style"], colour: Series["colour"]): Series => ({
    label,
    style,
    colour,
    x: shown.map((option) => option.total_gpus),
    y: shown.map((option) => option.j_per_token),
    names: shown.map((option) => plainName(option.gpu_name)),
  });
  const most = 4 * Math.min(...options.map((option) => option.total_gpus));
  const others = options.filter((option) => option !== chosen && (option.frontier || option.total_gpus <= most));
  return (
    <Chart
      spec={{
        title: "GPUs against energy",
        note: `Lower and further left is better. The table has those past ${most} GPUs.`,
        x: { label: "GPUs", unit: "", scale: "count" },
        y: { label: "Energy", unit: "J/token", scale: "fitted" },
        series: [
          series(
            "Best of its GPU",
            others.filter((option) => option.best && !option.frontier),
            "rings",
            "series-6",
          ),
          series(
            "Unbeaten",
            others.filter((option) => option.frontier),
            "dots",
            0,
          ),
          series("Chosen", [chosen], "dots", 1),
        ],
      }}
    />
  );
}

export function OptionTable(props: {
  options: Option[];
  chosen: Option;
  tail: string;
  onChoose: (option: Option) => void;
}) {
  const { inputs, change } = useSession();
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
        </>
      ),
    },
    { label: "Highest rate", unit: rateUnit(inputs), value: (option) => option.max_rate },
    { label: "First token", unit: `${props.tail}, ms`, value: (option) => option.ttft_ms.tail },
    { label: "Per token", unit: `${props.tail}, ms`, value: (option) => option.tpot_ms.tail },
    { label: "GPU power", unit: "W", value: (option) => option.power_w },
    { label: "Node power", unit: "at most, W", value: (option) => option.box?.power_w },
    { label: "Energy", unit: "J/token", value: (option) => option.j_per_token },
    { label: "Cost", unit: "per M tokens", value: (option) => option.cost_per_million_tokens },
    { label: "Cost", unit: "per hour", value: (option) => option.cost_per_hour },
    { label: "Unbeaten", value: (option) => (option.frontier ? "yes" : "no"), csvOnly: true },
    { label: "Outside the calibration", value: (option) => option.outside_calibration.join("; "), csvOnly: true },
  ];
  return (
    <Table
      title="Deployments that meet the targets"
      note={`Unbeaten: no other is as good in GPUs, energy and cost at once. ${extrapolatedNote}`}
      columns={columns}
      rows={props.options.filter((option) => every || option.best || option.frontier || option === props.chosen)}
      rowKey={keyOf}
      chosen={props.chosen}
      controls={
        <Segments
          label={rows.all_options.label}
          choices={[
            [false, "Best of each GPU"],
            [true, `All ${props.options.length}`],
          ]}
          value={every}
          onChange={(all) => change({ all_options: all || undefined })}
        />
      }
    />
  );
}
