import { Chart } from "../../ui/chart/chart";
import type { Axis, ChartSpec, Rule, Values } from "../../ui/chart/spec";
import { Card } from "../../ui/layout";
import { figure, tokenCount } from "../../ui/numbers";
import type { Curves, Plan } from "../answers";
import { rateUnit } from "../inputs";
import { useSession } from "../session";

const known = (values?: Values | null): values is Values => Boolean(values?.some((value) => value !== null));

function ContextCharts({ plan, curves: { decode, prefill } }: { plan: Plan; curves: Curves }) {
  const { change } = useSession();
  const { input_len, output_len } = plan.workload;
  const cursor = (contexts: number[], values: Values | undefined, unit: string): Rule[] => {
    const crossing = values?.[contexts.indexOf(input_len)] ?? undefined;
    const label = tokenCount(input_len) + (crossing === undefined ? "" : `: ${figure(crossing)} ${unit}`);
    return [{ axis: "x", value: input_len, label, strong: true, crossing }];
  };
  const own = decode.series.find((series) => series.concurrency === plan.workload.concurrency);
  // The cursor is at a turn's whole prompt, of which each new token may count many times over.
  const { new_input_len, turns } = plan.workload;
  const onPick = (x: number) => {
    const more = (Math.min(x, plan.deployment.max_model_len - output_len) - input_len) / ((turns + 1) / 2);
    change({ input_len: Math.max(Math.round(new_input_len + more), 1) });
  };
  const decodeSpec = (title: string, note: string, field: "per_request" | "total"): ChartSpec => ({
    title,
    note,
    x: { label: "Prompt", unit: "tokens", scale: "tokens" },
    y: { label: "Decode", unit: "tok/s", scale: field === "total" ? "log" : "zero" },
    rules: cursor(decode.contexts, own?.[field], "tok/s"),
    labelEnds: true,
    series: decode.series.map((series, at) => ({
      label: String(series.concurrency),
      x: decode.contexts,
      y: series[field],
      colour: `ramp-${Math.min(at, 8)}`,
    })),
  });
  const prefillSpec = (title: string, note: string, y: Axis, values: Values): ChartSpec => ({
    title,
    note,
    x: { label: "Prompt", unit: "tokens", scale: "tokens" },
    y,
    rules: cursor(prefill.prompt_tokens, values, y.unit),
    series: [{ label: y.label, x: prefill.prompt_tokens, y: values, colour: 0 }],
  });
  const specs = [
    decodeSpec(
      "Decode speed per request",
      "With no prefill between steps, for 1 to 256 requests at once.",
      "per_request",
    ),
    decodeSpec(
      "Decode speed in total",
      "For 1 to 256 requests at once. A line ends where the KV cache is full.",
      "total",
    ),
    prefillSpec(
      "Prefill speed",
      "One prompt, in chunks of the batched tokens.",
      { label: "Prefill", unit: "tok/s" },
      prefill.tokens_per_s,
    ),
    prefillSpec(
      "Time to first token",
      "For a prompt that waits behind no other.",
      { label: "First token", unit: "ms", scale: "log" },
      prefill.ttft_ms,
    ),
  ];
  return (
    <>
      {specs.map((spec) => (
        <Chart spec={spec} onPick={onPick} />
      ))}
    </>
  );
}

function LoadCharts({ plan, curves: { load } }: { plan: Plan; curves: Curves }) {
  const rate = (plan.serving.requests_per_s ?? 0) / plan.workload.turns;
  const unit = rateUnit(useSession().inputs);
  const spec = (title: string, note: string, y: Axis, values: Values, colour: number): ChartSpec => ({
    title,
    note,
    x: { label: "Request rate", unit, scale: "log" },
    y,
    rules: rate ? [{ axis: "x", value: rate, label: `${figure(rate)} ${unit}`, strong: true }] : [],
    series: [{ label: y.label, x: load.rate, y: values, colour }],
  });
  const energy: Axis = { label: "Energy", unit: "J/token", scale: "log" };
  const cost: Axis = { label: "Cost", unit: "per million tokens", scale: "log" };
  return (
    <>
      {known(load.j_per_token) ? (
        <Chart
          spec={spec(
            "Energy against load",
            "Idle power is shared among more tokens as load rises.",
            energy,
            load.j_per_token,
            2,
          )}
        />
      ) : (
        <Card title="Energy against load">
          <p class="empty">This GPU's power is not known. Fill it in under Specs.</p>
        </Card>
      )}
      {known(load.cost_per_million_tokens) ? (
        <Chart
          spec={spec("Cost against load", "Output tokens, at your prices.", cost, load.cost_per_million_tokens, 1)}
        />
      ) : (
        <Card title="Cost against load">
          <p class="empty">
            Under Prices, enter what you pay for a kWh or a GPU-hour to see what a million tokens cost.
          </p>
        </Card>
      )}
    </>
  );
}

export function CurveCharts(props: { plan: Plan; curves: Curves }) {
  return (
    <div class="pair">
      <ContextCharts {...props} />
      <LoadCharts {...props} />
    </div>
  );
}
