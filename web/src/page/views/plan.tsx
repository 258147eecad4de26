import { Figure } from "../../ui/layout";
import { figure, percent } from "../../ui/numbers";
import { failed, layoutText, type Plan, type Served } from "../answers";
import { nameOf } from "../catalog";
import { partsOf } from "../controls/hardware";
import { WorkloadBar } from "../controls/workload";
import { rateUnit } from "../inputs";
import { useSession, useSlowAnswer } from "../session";
import { MemoryMap, StepBreakdown } from "./breakdowns";
import { CommandCard } from "./commands";
import { CurveCharts } from "./curves";
import { Edits, Problem, Warnings } from "./problems";

const results: [Served, label: string, unit: string][] = [
  ["output_tokens_per_s", "Total output", "tok/s"],
  ["tpot_ms", "Per token", "ms"],
  ["ttft_ms", "First token", "ms"],
  ["power_w", "GPU power", "W"],
  ["j_per_token", "Energy", "J/token"],
];

function useHardwareName({ deployment }: Plan): string {
  const { planner, inputs } = useSession();
  const { presets, gpus } = planner.catalog.entries;
  if (inputs.preset) return nameOf(presets, inputs.preset);
  const parts = partsOf({ gpu: inputs.gpu, gpus: deployment.gpus });
  const box = parts.map(([id, count]) => `${count} × ${nameOf(gpus, id)}`).join(" + ");
  return deployment.boxes > 1 ? `${deployment.boxes} boxes of ${box}` : box;
}

/** What the prefix cache does for conversations and shared prefixes. */
function Reuse({ plan: { serving, workload } }: { plan: Plan }) {
  if (workload.turns <= 1 && serving.cached_share === 0) return null;
  const milliseconds = (name: "first_ttft_ms" | "later_ttft_ms", label: string) => (
    <Figure label={label} text={figure(serving[name])} unit="ms" result={name} value={serving[name]} />
  );
  return (
    <dl class="figures">
      <Figure
        label="Prompt from the cache"
        text={figure(100 * serving.cached_share)}
        unit="%"
        result="cached_share"
        value={serving.cached_share}
      />
      {workload.turns > 1 && milliseconds("first_ttft_ms", "First token, first turn")}
      {workload.turns > 1 && milliseconds("later_ttft_ms", "First token, later turns")}
      <Figure
        label="Energy a request"
        text={figure(serving.j_per_request)}
        unit="J"
        result="j_per_request"
        value={serving.j_per_request}
      />
    </dl>
  );
}

function Answer({ plan }: { plan: Plan }) {
  const { planner, inputs, change } = useSession();
  const { model, deployment, serving } = plan;
  const billions = (count: number) => `${figure(count / 1e9)} B`;
  const facts = [
    `${billions(model.parameters)} parameters`,
    model.active_parameters < 0.9 * model.parameters && `${billions(model.active_parameters)} active`,
    `${deployment.weights.toUpperCase()} weights`,
    `${deployment.kv.toUpperCase()} cache`,
    layoutText(deployment),
  ];
  const hasBurst = Number(serving.ttft_ms) > 1.05 * Number(serving.steady_ttft_ms);
  const cost = serving.cost_per_million_tokens?.total;
  return (
    <section class="card answer" aria-label="Answer">
      <div>
        <h2>
          {nameOf(planner.catalog.entries.models, model.id)} on {useHardwareName(plan)}
        </h2>
        <p class="note">{facts.filter(Boolean).join(" · ")}</p>
      </div>
      <dl class="figures">
        {results.map(([name, label, unit]) => {
          const band = plan.error_bands?.[name];
          const note = band
            ? `${figure(band.low)} to ${band.high === null ? "overload" : figure(band.high)} · ${percent(band.median_error)}`
            : "error not measured";
          return (
            <Figure
              label={label}
              text={figure(serving[name])}
              unit={unit}
              note={note}
              result={name}
              value={serving[name]}
            />
          );
        })}
        {typeof cost === "number" && (
          <Figure
            label="Cost"
            text={figure(cost)}
            unit=""
            note="per million tokens"
            result="cost_per_million_tokens"
            value={cost}
          />
        )}
      </dl>
      <Reuse plan={plan} />
      <p aria-label="Limits">
        It can serve up to {figure(serving.max_rate)} {rateUnit(inputs)}.{" "}
        {plan.limits.map(({ message }) => message).join(" ")}
      </p>
      <p class="note">
        Predicted means in steady service, prefill included.{" "}
        {hasBurst &&
          `The first token includes a benchmark's opening burst, after which it takes ${figure(serving.steady_ttft_ms)} ms. `}
        Under each: the range that held 80 % of measurements left out of the fit, and the median error.{" "}
        <button class="link" onClick={() => change({}, "calibration")}>
          How it was checked
        </button>
      </p>
    </section>
  );
}

function Planned({ plan }: { plan: Plan }) {
  const { answer: curves, busy } = useSlowAnswer("curves", useSession().inputs);
  const { servers } = plan.deployment;
  return (
    <>
      <Answer plan={plan} />
      <Warnings answer={plan} />
      <div class="pair">
        <MemoryMap memory={plan.memory} />
        <StepBreakdown plan={plan} />
      </div>
      <div class="stack" aria-busy={busy}>
        {curves && (failed(curves) ? <Problem failure={curves} /> : <CurveCharts plan={plan} curves={curves} />)}
      </div>
      <CommandCard
        commands={plan.commands}
        launch={plan.launch}
        note={
          servers > 1 ? `Run ${servers} such servers, on separate GPUs. Each takes its share of the load.` : undefined
        }
      />
    </>
  );
}

export function PlanView() {
  const { planner, inputs } = useSession();
  const plan = planner.ask("plan", inputs);
  return (
    <>
      <WorkloadBar {...(!failed(plan) && { inForce: plan.workload, longestRequest: plan.deployment.max_model_len })} />
      <Edits />
      {failed(plan) ? <Problem failure={plan} /> : <Planned plan={plan} />}
      {failed(plan) && plan.memory && <MemoryMap memory={plan.memory} />}
    </>
  );
}
