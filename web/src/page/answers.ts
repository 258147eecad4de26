// The planner's answers (src/planner/api), as far as the page reads them.
import type { Values } from "../ui/chart/spec";
import type { Inputs, Lever } from "./inputs";

type Unknowable = number | null;

export interface Warning {
  code: string;
  message: string;
}

interface Warned {
  warnings: Warning[];
}

export interface Rank {
  stage: number;
  layers: number;
  weights_gib: number;
  activations_gib: number;
  non_torch_gib: number;
  cuda_graph_gib: number;
  kv_pool_gib: number;
  unused_gib: number;
}

export interface Memory {
  total_gib: number;
  kv_bytes_per_token: Unknowable;
  kv_tokens: Unknowable;
  max_concurrency: Unknowable;
  ranks: Rank[];
}

export interface Failure extends Warned {
  error: {
    kind: "missing" | "does_not_fit" | "refused" | "input";
    message: string;
    set_key: string | null;
    nearest: Nearest | null;
  };
  memory?: Memory;
}

export const failed = (answer: object): answer is Failure => "error" in answer;

export interface Layout {
  tp: number;
  pp: number;
  dp: number;
  ep: boolean;
}

export function layoutText({ tp, pp, dp, ep }: Layout): string {
  const ways = Object.entries({ TP: tp, PP: pp, DP: dp }).filter(([, count]) => count > 1);
  return (ways.map((way) => way.join(" ")).join(" × ") || "one GPU") + (ep ? " + EP" : "");
}

/** The closest deployment that would start. */
export type Nearest = Pick<
  Inputs,
  keyof Layout | "gpus" | "boxes" | "prefill" | "decode" | "max_model_len" | "max_num_seqs"
>;

export interface Evidence {
  support: "measured" | "related" | "none";
  summary: string;
}

export interface Deployment extends Layout {
  gpu: string;
  gpus: number;
  boxes: number;
  total_gpus: number;
  link: string | null;
  weights: string;
  kv: string;
  mtp: number;
  max_model_len: number;
  gpu_memory_utilization: number;
  max_num_batched_tokens: number;
  max_num_seqs: number;
  servers: number;
  engine: string;
  engine_version: string;
  power_limit_w: Unknowable;
}

export interface Pool {
  workers: number;
  gpus: number;
  deployment: Deployment;
  max_rate: Unknowable;
  utilization: Unknowable;
  power_w: Unknowable;
  j_per_token: Unknowable;
  commands: Pick<Commands, "power_limit">;
}

export interface Pools {
  nodes: number;
  prefill: Pool;
  decode: Pool;
  kv_transfer: { bytes: number; ms: number; via: string; max_rate: Unknowable; utilization: Unknowable };
  limited_by: "prefill" | "decode" | "kv_transfer";
}

export type Limit = "memory" | "compute" | "network" | "overhead";

export interface Step {
  total_ms: number;
  by_limit_ms: Record<Limit, number>;
}

export type Served = "output_tokens_per_s" | "tpot_ms" | "ttft_ms" | "power_w" | "j_per_token";

export type Commands = { plan: string; measure: string; power_limit: string | null };

export type Launch = { box: number; command: string }[];

export interface Workload {
  concurrency: Unknowable;
  rate: Unknowable;
  input_len: number;
  new_input_len: number;
  turns: number;
  output_len: number;
}

export interface Plan extends Warned {
  model: { id: string; parameters: number; active_parameters: number };
  /** With pools, of one decode worker but for `total_gpus`; and so is `memory`. */
  deployment: Deployment;
  pools: Pools | null;
  evidence: Evidence;
  workload: Workload;
  memory: Memory;
  serving: Record<Served, Unknowable> & {
    steady_ttft_ms: Unknowable;
    tokens_per_s_per_request: Unknowable;
    requests_per_s: Unknowable;
    running: Unknowable;
    max_rate: number;
    cached_share: number;
    first_ttft_ms: Unknowable;
    later_ttft_ms: Unknowable;
    j_per_request: Unknowable;
    cost_per_million_tokens: { total: Unknowable } | null;
    share_of_hardware_limit: Unknowable;
    bound: Limit;
  };
  error_bands: Partial<Record<Served, { low: number; high: Unknowable; median_error: number } | null>> | null;
  limits: { code: string; message: string }[];
  steps: { decode: Step; prefill: Step };
  commands: Commands;
  launch: Launch;
}

export interface Curves extends Warned {
  decode: { contexts: number[]; series: { concurrency: number; per_request: Values; total: Values }[] };
  prefill: { prompt_tokens: number[]; tokens_per_s: Values; ttft_ms: Values };
  load: { rate: number[]; power_w: Values; j_per_token: Values; cost_per_million_tokens: Values | null };
}

export interface CompareRow extends Record<Served, Unknowable> {
  preset: string;
  name: string;
  status: "ok" | "missing" | "does_not_fit" | "refused";
  layout: Layout | null;
  total_gpus: number;
  kv_tokens: Unknowable;
  max_model_len: Unknowable;
  evidence: Evidence | null;
  context_lowered: boolean | null;
  overloaded: boolean | null;
  cost_per_million_tokens: { energy: Unknowable; hardware: number } | null;
  outside_calibration: string[];
  best: boolean;
  reason: string | null;
  set_key: string | null;
}

export interface Option {
  gpu: string;
  gpu_name: string;
  total_gpus: number;
  replicas: number;
  layout: Layout;
  pools: Record<"prefill" | "decode", { workers: number; layout: Layout }> | null;
  engine: string;
  weights: string;
  kv: string;
  mtp: number;
  power_limit_w: Unknowable;
  lower_precision: boolean;
  evidence: Evidence;
  handicaps: string[];
  facility_w: Unknowable;
  peak_facility_w: Unknowable;
  facility_basis: "nodes" | "gpus" | null;
  frontier: boolean;
  best: boolean;
  max_rate: number;
  max_rate_band: { low: number; high: number } | null;
  limited_by: "ttft" | "tpot" | "e2e" | "throughput";
  ttft_ms: { tail: Unknowable };
  tpot_ms: { tail: Unknowable };
  power_w: Unknowable;
  j_per_token: Unknowable;
  cost_per_hour: Unknowable;
  cost_per_million_tokens: Unknowable;
  outside_calibration: string[];
  /** The inputs of one replica. */
  plan: Inputs;
  commands: Commands;
  launch: Launch;
}

export type Objective = "fewest_gpus" | "least_energy" | "least_cost";

export type Alternative = "checkpoint_precision" | "measured";

export interface Progress {
  stage: string;
  share: number;
}

export interface Recommendation extends Warned {
  model: { id: string };
  targets: { attainment: number; headroom: number; pue: number; power_budget_w: Unknowable };
  workload: Workload;
  command: string;
  picks: Record<Objective, number | null>;
  /** Like the picks and the alternatives, an index of `options`. */
  answer: number | null;
  alternatives: Record<Alternative, number | null>;
  search: { candidates: number; simulated: number };
  not_tried: { key: Lever; message: string }[];
  options: Option[];
  blocked: { gpu: string; reason: string; set_key?: string | null }[];
}

type Accuracy = Record<string, { median: number; p90: number; low: number; high: number; points: number }>;

export interface Calibration extends Warned {
  engine: string;
  simulated: boolean;
  coverage: { gpus: string[]; models: string[] };
  points: { name: string; measured: number; modelled: Unknowable; error: Unknowable; unit: string }[];
  constant_notes: { name: string; value: number; unit: string; description: string; fitted: boolean }[];
  accuracy: Accuracy;
  accuracy_elsewhere: Accuracy;
}

export interface Answers {
  plan: Plan;
  curves: Curves;
  compare: Warned & { model: { id: string }; workload: Workload; rows: CompareRow[] };
  recommend: Recommendation;
  calibration: Calibration;
}
