import type { ComponentChildren } from "preact";
import { CsvButton } from "../../ui/buttons";
import { Card, Figure } from "../../ui/layout";
import { figure, percent } from "../../ui/numbers";
import type { Limit, Memory, Plan, Rank } from "../answers";
import { type Bar, Bars, type Segment } from "./bars";

const memoryParts: (Segment & { field: keyof Rank })[] = [
  { field: "weights_gib", label: "Weights", colour: "series-0" },
  { field: "activations_gib", label: "Activations", colour: "series-1" },
  { field: "non_torch_gib", label: "Runtime", colour: "series-3" },
  { field: "kv_pool_gib", label: "KV cache", colour: "series-2" },
  { field: "cuda_graph_gib", label: "CUDA graphs", colour: "series-5" },
  { field: "unused_gib", label: "Unused", colour: "line" },
];

const limits: (Segment & { field: Limit })[] = [
  { field: "memory", label: "Memory", colour: "series-0" },
  { field: "compute", label: "Compute", colour: "series-1" },
  { field: "network", label: "Network", colour: "series-2" },
  { field: "overhead", label: "Overhead", colour: "series-3" },
];

function BarCard(props: {
  title: string;
  note?: string;
  segments: Segment[];
  bars: Bar[];
  unit: string;
  children?: ComponentChildren;
}) {
  const { title, segments, bars, unit } = props;
  const rows = () => [
    ["", ...segments.map((segment) => `${segment.label} (${unit})`)],
    ...bars.map((bar) => [bar.label, ...bar.values]),
  ];
  return (
    <Card title={title} note={props.note} actions={<CsvButton title={title} rows={rows} />}>
      <Bars {...props} />
      {props.children}
    </Card>
  );
}

export function MemoryMap({ memory, pooled }: { memory: Memory; pooled?: boolean }) {
  const { ranks, kv_tokens, kv_bytes_per_token, max_concurrency } = memory;
  const bars = ranks.map((rank, at) => ({
    label: ranks.length > 1 ? `Stage ${at + 1}, ${rank.layers} layers` : pooled ? "Each decode GPU" : "Each GPU",
    total: `${figure(memory.total_gib)} GiB`,
    values: memoryParts.map((part) => rank[part.field]),
    limit: memory.total_gib,
  }));
  const note = kv_tokens
    ? "The KV cache takes what is left of the engine's share."
    : "Nothing is left for the KV cache.";
  return (
    <BarCard title="Memory per GPU" note={note} segments={memoryParts} bars={bars} unit="GiB">
      {kv_tokens && kv_bytes_per_token ? (
        <dl class="figures capacity">
          <Figure label="The cache holds" text={figure(kv_tokens)} unit="tokens" result="kv_tokens" value={kv_tokens} />
          <Figure
            label="A token takes"
            text={figure(kv_bytes_per_token / 1024)}
            unit="KiB"
            result="kv_bytes_per_token"
            value={kv_bytes_per_token}
          />
          <Figure
            label="Full-length requests"
            text={figure(max_concurrency)}
            unit="at once"
            result="max_concurrency"
            value={max_concurrency}
          />
        </dl>
      ) : null}
    </BarCard>
  );
}

export function StepBreakdown({ plan: { steps, serving } }: { plan: Plan }) {
  const bars = (["decode", "prefill"] as const).map((phase) => ({
    label: phase === "decode" ? "One decode step" : "One prompt's prefill",
    total: `${figure(steps[phase].total_ms)} ms`,
    values: limits.map((limit) => steps[phase].by_limit_ms[limit.field]),
  }));
  const bound = serving.bound === "memory" ? "memory bandwidth" : serving.bound;
  const note = `Limited by ${bound}, at ${percent(serving.share_of_hardware_limit)} of the hardware's limit.`;
  return <BarCard title="Where the time goes" note={note} segments={limits} bars={bars} unit="ms" />;
}
