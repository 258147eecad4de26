import { Figure, Notice } from "../../ui/layout";
import { exact, figure, percent } from "../../ui/numbers";
import { failed, layoutText, type Plan, type Served, type Warning } from "../answers";
import { engineName } from "../catalog";
import { WorkloadBar } from "../controls/workload";
import { hardwareName } from "../hardware";
import { changed, rateUnit } from "../inputs";
import { inPageWords } from "../messages";
import { useSession, useSlowAnswer } from "../session";
import { MemoryMap, StepBreakdown } from "./breakdowns";
import { CommandCard } from "./commands";
import { CurveCharts } from "./curves";
import { Edits } from "./edits";
import { EvidenceLine } from "./evidence";
import { PoolTable } from "./pools";
import { Problem, Warnings } from "./problems";
import { modelName } from "./subject";

const results: [Served, label: string, unit: string][] = [
  ["output_tokens_per_s", "Total output", "tok/s"],
  ["tpot_ms", "Per token (TPOT)", "ms"],
  ["ttft_ms", "First token (TTFT)", "ms"],
  ["power_w", "GPU power", "W"],
  ["j_per_token", "Energy", "J/token"],
];

/** Those that make the figures doubtful or useless, the gravest first. */
const graveWarnings = [
  "may_not_start",
  "overloaded",
  "simulated",
  "near_capacity",
  "capacity_fragile",
  "queued",
  "cut_to_fit",
  "power_limit_low",
  "power_limit_unused",
  "no_evidence",
  "outside_calibration",
];

function mainWarning({ warnings }: Plan): Warning | undefined {
  return graveWarnings.flatMap((grave) => warnings.filter(({ code }) => code === grave))[0] ?? warnings[0];
}

/** A queue hides how quick the hardware is, which is what its only user wants to know. */
function Alone() {
  const { planner, inputs, go } = useSession();
  const oneUser = { rate: undefined, replicas: undefined, concurrency: 1 };
  const plan = planner.ask("plan", changed(inputs, oneUser));
  if (failed(plan)) return null;
  return (
    <p>
      Alone, a request gets its first token in {figure(plan.serving.ttft_ms)} ms, then{" "}
      {figure(plan.serving.tokens_per_s_per_request)} tok/s.{" "}
      <button class="link" onClick={() => go(oneUser)}>
        Plan for one user
      </button>
    </p>
  );
}

/** Recommend's pick is several such servers. The rate stays the whole fleet's, so that its question does too. */
function Share() {
  const { inputs, go } = useSession();
  const { rate, replicas = 1 } = inputs;
  if (rate === undefined || replicas === 1) return null;
  return (
    <Notice tone="plain">
      This is one of {replicas} servers that share {exact(rate)} {rateUnit(inputs)}, so it gets{" "}
      {figure(rate / replicas)}.{" "}
      <button class="link" onClick={() => go({ replicas: undefined })}>
        Give it the whole load
      </button>
    </Notice>
  );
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

function errorNote({ error_bands, workload, serving }: Plan, name: Served): string {
  const band = error_bands?.[name];
  if (band) {
    const high = band.high === null ? "overload" : figure(band.high);
    return `likely ${figure(band.low)} to ${high}\ntypical error ${percent(band.median_error)}`;
  }
  if (serving[name] === null) return name === "ttft_ms" ? "grows without bound" : "not known";
  const keepsUp = workload.rate !== null && workload.rate <= serving.max_rate;
  return name === "output_tokens_per_s" && keepsUp ? "set by your load" : "error not measured";
}

function powerLimitText({ deployment, pools }: Plan): string | false {
  const limits = pools ? [pools.prefill.deployment, pools.decode.deployment] : [deployment];
  const [first, last] = [limits[0]?.power_limit_w, limits.at(-1)?.power_limit_w];
  if (first === last) return Boolean(first) && `limited to ${figure(first)} W a GPU`;
  return [first && `prefill limited to ${figure(first)} W`, last && `decode limited to ${figure(last)} W`]
    .filter(Boolean)
    .join(" · ");
}

function Answer({ plan }: { plan: Plan }) {
  const { planner, inputs, go } = useSession();
  const { model, deployment, serving, pools } = plan;
  const billions = (count: number) => `${figure(count / 1e9)} B`;
  const facts = [
    `${billions(model.parameters)} parameters`,
    model.active_parameters < 0.9 * model.parameters && `${billions(model.active_parameters)} active`,
    `${deployment.weights.toUpperCase()} weights`,
    `${deployment.kv.toUpperCase()} cache`,
    pools ? `${pools.prefill.gpus} GPUs for prefill and ${pools.decode.gpus} for decode` : layoutText(deployment),
    `${engineName(deployment.engine)} ${deployment.engine_version}`,
    powerLimitText(plan),
  ];
  const main = mainWarning(plan);
  const hasBurst = Number(serving.ttft_ms) > 1.05 * Number(serving.steady_ttft_ms);
  const cost = serving.cost_per_million_tokens?.total;
  return (
    <section class="card answer" aria-label="Answer">
      <div>
        <h2>
          {modelName(planner.catalog, inputs, model.id)} on {hardwareName(planner.catalog, inputs, plan)}
        </h2>
        <p class="note">
          <span class="badge good">It fits</span> {facts.filter(Boolean).join(" · ")}
        </p>
      </div>
      <dl class="figures">
        {results.map(([name, label, unit]) => (
          <Figure
            label={label}
            text={figure(serving[name])}
            unit={unit}
            note={errorNote(plan, name)}
            result={name}
            value={serving[name]}
          />
        ))}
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
      <Warnings warnings={main ? [main] : []} />
      {plan.warnings.some(({ code }) => code === "queued" || code === "overloaded") && <Alone />}
      <Reuse plan={plan} />
      <p aria-label="Limits">
        It can serve up to {figure(serving.max_rate)} {rateUnit(inputs)}.{" "}
        {plan.limits.map(({ message }) => inPageWords(message)).join(" ")}
      </p>
      <EvidenceLine evidence={plan.evidence} />
      <p class="note">
        These are predicted averages.{" "}
        {hasBurst &&
          `The first token includes a benchmark's opening burst, after which it takes ${figure(serving.steady_ttft_ms)} ms. `}
        Expect a measurement to fall in its likely range about 80 % of the time.{" "}
        <button class="link" onClick={() => go({}, "calibration")}>
          How it was checked
        </button>
      </p>
    </section>
  );
}

function Planned({ plan }: { plan: Plan }) {
  const { inputs } = useSession();
  const { answer: curves, busy } = useSlowAnswer("curves", inputs);
  const { servers } = plan.deployment;
  return (
    <>
      <Answer plan={plan} />
      <CommandCard
        commands={plan.commands}
        launch={plan.launch}
        pools={plan.pools}
        note={
          servers > 1 && !plan.pools
            ? `Run ${servers} such servers, on separate GPUs. Each takes its share of the load.`
            : undefined
        }
      />
      <Warnings warnings={plan.warnings.filter((warning) => warning !== mainWarning(plan))} />
      {plan.pools && <PoolTable pools={plan.pools} unit={rateUnit(inputs)} />}
      <div class="pair">
        <MemoryMap memory={plan.memory} pooled={plan.pools !== null} />
        <StepBreakdown plan={plan} />
      </div>
      <div class="stack" aria-busy={busy}>
        {curves && (failed(curves) ? <Problem failure={curves} /> : <CurveCharts plan={plan} curves={curves} />)}
      </div>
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
      <Share />
      {failed(plan) ? <Problem failure={plan} /> : <Planned plan={plan} />}
      {failed(plan) && plan.memory && <MemoryMap memory={plan.memory} />}
    </>
  );
}
