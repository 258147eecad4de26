import { useRef } from "preact/hooks";
import { Card, Figure, Notice } from "../../ui/layout";
import { exact, figure } from "../../ui/numbers";
import { Table } from "../../ui/table";
import { failed, type Objective, type Option, type Recommendation } from "../answers";
import { nameOf } from "../catalog";
import { PriceCard } from "../controls/prices";
import { Rate, Targets, withDemand } from "../controls/targets";
import { WorkloadBar } from "../controls/workload";
import { type Inputs, noHardware, rateUnit } from "../inputs";
import { useSession, useSlowAnswer } from "../session";
import { CommandCard } from "./commands";
import { Edits } from "./edits";
import { hardwareOf, keyOf, OptionTable, serversOf, TradeOff } from "./options";
import { BlockedReason, Problem, Warnings } from "./problems";
import { Subject } from "./subject";

const objectives: [Objective, label: string, absent: string][] = [
  ["fewest_gpus", "Fewest GPUs", ""],
  ["least_energy", "Least energy", "The power of these GPUs is not known."],
  ["least_cost", "Least cost, of those priced", "Enter your prices below."],
];

const limits = { ttft: "first token", tpot: "time per token", e2e: "end to end", throughput: "throughput" };

function Picks(props: { answer: Recommendation; chosen: Option }) {
  const { change } = useSession();
  const { picks, options } = props.answer;
  return (
    <div class="picks-row">
      {objectives.map(([objective, label, absent]) => {
        const option = options[picks[objective] ?? -1];
        const cost = option?.cost_per_hour;
        return (
          <button
            class="card pick"
            disabled={!option}
            aria-pressed={option === props.chosen}
            onClick={() => change({ pick: objective })}
          >
            <span class="note">{label}</span>
            <b data-pick={objective}>{option ? hardwareOf(option) : "–"}</b>
            <span class="note">
              {option ? `${figure(option.j_per_token)} J/token` : absent}
              {typeof cost === "number" && ` · ${figure(cost)} an hour`}
            </span>
          </button>
        );
      })}
    </div>
  );
}

/** The page says these of whichever deployment is chosen, beside its figures. */
const saidOfChosen = ["within_model_error", "outside_calibration"];

function Shortfall({ option, answer, unit }: { option: Option; answer: Recommendation; unit: string }) {
  const rate = answer.workload.rate ?? 0;
  const carried = (option.max_rate_band?.low ?? Infinity) / (1 - answer.targets.headroom);
  if (carried >= rate) return null;
  return (
    <Notice>
      <b>It may fall short.</b> One measurement in ten has been so much slower than predicted that this would meet your
      targets only up to {figure(carried)} of your {exact(rate)} {unit}. Measure one server before you commit.
    </Notice>
  );
}

function Chosen({
  option,
  answer,
  asked,
  tail,
}: {
  option: Option;
  answer: Recommendation;
  asked: Inputs;
  tail: string;
}) {
  const { go } = useSession();
  const oneServer = {
    ...noHardware,
    concurrency: undefined,
    ...option.plan,
    rate: asked.rate,
    replicas: option.replicas,
  };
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
          unit={rateUnit(asked)}
          note={band ? `likely ${figure(band.low)} to ${figure(band.high)}` : "error not measured"}
          result="max_rate"
          value={option.max_rate}
        />
        <Figure
          label="GPU power"
          text={figure(option.power_w)}
          unit="W"
          note={box ? `whole nodes: at most ${figure(box.power_w)} W` : undefined}
        />
        <Figure label="Energy" text={figure(option.j_per_token)} unit="J/token" />
        <Figure
          label="Cost"
          text={figure(option.cost_per_hour)}
          unit="an hour"
          result="cost_per_hour"
          value={option.cost_per_hour}
          note={
            option.cost_per_hour === null
              ? "enter its price below"
              : `${figure(option.cost_per_million_tokens)} per million tokens`
          }
        />
        <Figure label={`First token, ${tail}`} text={figure(ttft_ms.tail)} unit="ms" />
        <Figure label={`Per token, ${tail}`} text={figure(tpot_ms.tail)} unit="ms" />
      </dl>
      <Shortfall option={option} answer={answer} unit={rateUnit(asked)} />
      <p class="note closing">
        Predicted, at your rate.{" "}
        {option.outside_calibration.length > 0 &&
          `No measurement behind it has ${option.outside_calibration.join(", or ")}. `}
        <button class="link" onClick={() => go(oneServer, "plan")}>
          Open one server's plan
        </button>
      </p>
    </Card>
  );
}

function Found({ answer, asked }: { answer: Recommendation; asked: Inputs }) {
  const { inputs, change } = useSession();
  const detail = useRef<HTMLDivElement>(null);
  const { options, picks, targets } = answer;
  const chosen =
    options.find((option) => keyOf(option) === inputs.pick) ??
    options[picks[inputs.pick as Objective] ?? -1] ??
    options[picks.fewest_gpus ?? 0];
  if (!chosen)
    return (
      <>
        <Notice tone="bad">Nothing in the catalog meets these targets. The reasons are below.</Notice>
        <Warnings warnings={answer.warnings} />
      </>
    );
  function choose(option: Option) {
    change({ pick: keyOf(option) });
    detail.current?.focus({ preventScroll: true });
    detail.current?.scrollIntoView({ block: "center" });
  }
  const tail = `p${exact(100 * targets.attainment)}`;
  return (
    <>
      <Picks answer={answer} chosen={chosen} />
      <div ref={detail} tabIndex={-1}>
        <Chosen option={chosen} answer={answer} asked={asked} tail={tail} />
      </div>
      <CommandCard
        commands={chosen.commands}
        launch={chosen.launch}
        search={answer.command}
        note={`For each server of ${hardwareOf(chosen)}.`}
      />
      <Warnings warnings={answer.warnings.filter(({ code }) => !saidOfChosen.includes(code))} />
      <PriceCard ids={options.map(({ gpu }) => gpu)} />
      <TradeOff options={options} chosen={chosen} />
      <OptionTable options={options} chosen={chosen} tail={tail} onChoose={choose} />
    </>
  );
}

function Blocked({ rows }: { rows: Recommendation["blocked"] }) {
  const { gpus } = useSession().planner.catalog.entries;
  return (
    <Table
      title="GPUs with no such deployment"
      stacks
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
  const { planner, inputs } = useSession();
  const { answer, asked, busy } = useSlowAnswer("recommend", withDemand(inputs));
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
            <Subject catalog={planner.catalog} asked={asked} answer={answer} />
            <Found answer={answer} asked={asked} />
            {answer.blocked.length > 0 && <Blocked rows={answer.blocked} />}
          </>
        )}
      </div>
    </>
  );
}
