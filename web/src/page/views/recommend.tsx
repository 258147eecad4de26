import { useRef, useState } from "preact/hooks";
import { Card, Figure, Notice } from "../../ui/layout";
import { exact, figure } from "../../ui/numbers";
import { Table } from "../../ui/table";
import { failed, type Objective, type Option, type Recommendation } from "../answers";
import { nameOf } from "../catalog";
import { Rate, Targets, withDemand } from "../controls/targets";
import { WorkloadBar } from "../controls/workload";
import { noHardware, rateUnit } from "../inputs";
import { useSession, useSlowAnswer } from "../session";
import { CommandCard } from "./commands";
import { hardwareOf, keyOf, OptionTable, serversOf, TradeOff } from "./options";
import { BlockedReason, Edits, Problem, Warnings } from "./problems";

const objectives: [Objective, label: string, absent: string][] = [
  ["fewest_gpus", "Fewest GPUs", ""],
  ["least_energy", "Least energy", "The power of these GPUs is not known."],
  ["least_cost", "Least cost, of those priced", "Enter your prices in the table below."],
];

const limits = { ttft: "first token", tpot: "time per token", e2e: "end to end", throughput: "throughput" };

function Picks(props: { answer: Recommendation; chosen: Option; onChoose: (option: Option) => void }) {
  const { picks, options } = props.answer;
  return (
    <div class="picks-row">
      {objectives.map(([objective, label, absent]) => {
        const option = options[picks[objective] ?? -1];
        const cost = option?.cost_per_million_tokens;
        return (
          <button
            class="card pick"
            disabled={!option}
            aria-pressed={option === props.chosen}
            onClick={() => option && props.onChoose(option)}
          >
            <span class="note">{label}</span>
            <b data-pick={objective}>{option ? hardwareOf(option) : "–"}</b>
            <span class="note">
              {option ? `${figure(option.j_per_token)} J/token` : absent}
              {typeof cost === "number" && ` · ${figure(cost)} per million tokens`}
            </span>
          </button>
        );
      })}
    </div>
  );
}

function Chosen({ option, tail }: { option: Option; tail: string }) {
  const { inputs, change } = useSession();
  const band = option.max_rate_band;
  const { ttft_ms, tpot_ms, box } = option;
  return (
    <Card
      title={hardwareOf(option)}
      note={`${serversOf(option)}. Its rate is limited by ${limits[option.limited_by]}.`}
    >
      <dl class="figures">
        <Figure
          label="Highest rate"
          text={figure(option.max_rate)}
          unit={rateUnit(inputs)}
          note={band ? `${figure(band.low)} to ${figure(band.high)}` : "error not measured"}
          result="max_rate"
          value={option.max_rate}
        />
        <Figure
          label="GPU power"
          text={figure(option.power_w)}
          unit="W"
          note={box ? `whole boxes: at most ${figure(box.power_w)} W` : undefined}
        />
        <Figure label="Energy" text={figure(option.j_per_token)} unit="J/token" />
        <Figure label="Cost" text={figure(option.cost_per_million_tokens)} unit="per M tokens" />
        <Figure label={`First token, ${tail}`} text={figure(ttft_ms.tail)} unit="ms" />
        <Figure label={`Per token, ${tail}`} text={figure(tpot_ms.tail)} unit="ms" />
      </dl>
      <p class="note closing">
        Predicted, at your rate.{" "}
        {option.outside_calibration.length > 0 &&
          `No measurement behind it has ${option.outside_calibration.join(", or ")}. `}
        <button class="link" onClick={() => change({ ...noHardware, concurrency: undefined, ...option.plan }, "plan")}>
          Open one server's plan
        </button>
      </p>
    </Card>
  );
}

function Found({ answer }: { answer: Recommendation }) {
  const [key, setKey] = useState<string>();
  const { options, picks, targets } = answer;
  const chosen = options.find((option) => keyOf(option) === key) ?? options[picks.fewest_gpus ?? 0];
  if (!chosen) return <Notice tone="bad">Nothing in the catalog meets these targets. The reasons are below.</Notice>;
  const choose = (option: Option) => setKey(keyOf(option));
  const tail = `p${exact(100 * targets.attainment)}`;
  return (
    <>
      <Picks answer={answer} chosen={chosen} onChoose={choose} />
      <div class="pair">
        <Chosen option={chosen} tail={tail} />
        <TradeOff options={options} chosen={chosen} />
      </div>
      <CommandCard
        commands={chosen.commands}
        launch={chosen.launch}
        search={answer.command}
        note={`For each server of ${hardwareOf(chosen)}.`}
      />
      <OptionTable options={options} chosen={chosen} tail={tail} onChoose={choose} />
    </>
  );
}

function Blocked({ rows }: { rows: Recommendation["blocked"] }) {
  const { gpus } = useSession().planner.catalog.entries;
  return (
    <Table
      title="GPUs with no such deployment"
      rows={rows}
      rowKey={(row) => row.gpu}
      columns={[
        { label: "GPU", kind: "short", value: (row) => nameOf(gpus, row.gpu) },
        { label: "Reason", kind: "long", value: (row) => row.reason, show: (row) => <BlockedReason {...row} /> },
      ]}
    />
  );
}

export function RecommendView() {
  const { inputs } = useSession();
  const { answer, busy } = useSlowAnswer("recommend", withDemand(inputs));
  // The defaults stay in their boxes while an input is being mended.
  const last = useRef<Recommendation>();
  if (answer && !failed(answer)) last.current = answer;
  return (
    <>
      <WorkloadBar inForce={last.current?.workload}>
        <Rate />
      </WorkloadBar>
      <Targets inForce={last.current?.targets} />
      <Edits />
      <div class="stack" aria-busy={busy}>
        {!answer ? (
          <p class="empty">Searching every GPU and layout…</p>
        ) : failed(answer) ? (
          <Problem failure={answer} />
        ) : (
          <>
            <Found answer={answer} />
            <Warnings answer={answer} />
            {answer.blocked.length > 0 && <Blocked rows={answer.blocked} />}
          </>
        )}
      </div>
    </>
  );
}
