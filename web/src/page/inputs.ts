// Everything that a person can choose, one row each. A row gives the link's key, the control's label, and through its
// group the questions that it bears on. The names are the command line's flags, with underscores.

const text = (label: string) => ({ type: "text", label }) as const;
const number = (label: string) => ({ type: "number", label }) as const;
const flag = (label: string) => ({ type: "flag", label }) as const;

const model = {
  model: text("Model"),
  model_config: text("config.json"),
  weights: text("Weights"),
  weight_only: flag("Multiply at 16 bits (weight-only)"),
  kv: text("KV cache"),
};
const parts = {
  preset: text("Preset"),
  gpu: text("GPU"),
  gpus: number("GPUs per node"),
  boxes: number("Nodes"),
  link: text("Link in a node"),
  nic: text("NIC"),
  nics: number("NICs"),
  fabric: text("Fabric"),
};
const layout = {
  tp: number("Tensor"),
  pp: number("Pipeline"),
  dp: number("Data"),
  ep: flag("Expert parallelism"),
  prefill: text("Prefill pool"),
  decode: text("Decode pool"),
};
const engine = {
  engine: text("Engine"),
  power_limit: number("Power limit, W a GPU"),
  mtp: number("MTP depth"),
  max_model_len: number("Max model length"),
  gpu_memory_utilization: number("Memory utilization"),
  max_num_batched_tokens: number("Batched tokens"),
  max_num_seqs: number("Max sequences"),
  cuda_graph_gib: number("CUDA graphs, GiB"),
  engine_version: text("Release"),
  no_enable_prefix_caching: flag("No prefix caching"),
  api_server_count: number("API servers"),
  stream_interval: number("Stream interval"),
};
const constants = { constants: text("Constants"), constants_file: text("Constants file") };
const workload = {
  rate: number("Requests a second"),
  input_len: number("Prompt, tokens"),
  output_len: number("Answer, tokens"),
  turns: number("Turns"),
  think_time: number("Think time, s"),
  context_len: number("Own context, tokens"),
  prefix_len: number("Shared prefix, tokens"),
  prefix_count: number("Shared prefixes"),
  burstiness: number("Burstiness"),
};
const closedLoop = { concurrency: number("Requests at once") };
const prices = { price_per_kwh: number("Per kWh"), price_per_gpu_hour: number("Per GPU-hour") };
const goal = {
  ttft_ms: number("First token, ms"),
  tpot_ms: number("Per token, ms"),
  e2e_ms: number("End to end, ms"),
  attainment: number("Attainment, %"),
  headroom: number("Headroom, %"),
  power_budget: number("Power budget, kW"),
  pue: number("PUE"),
  host_power: number("Host power, W a GPU"),
  all: flag("Size every layout (slower)"),
};

/** What `recommend` may search. Each has a switch of its own, so that a plan's value for it leaves the search alone. */
export const levers = ["engine", "weights", "kv", "mtp", "power_limit", "serving"] as const;
export type Lever = (typeof levers)[number];

/** Not flags, though request.ts turns them into some. */
const indirect = {
  any_engine: flag("Engines"),
  any_weights: flag("Weight formats"),
  any_kv: flag("KV cache formats"),
  any_mtp: flag("MTP"),
  any_power_limit: flag("Power limits"),
  any_serving: flag("Prefill and decode pools"),
  replicas: number("Servers sharing it"),
  config_aside: flag("The config.json is kept, but not in use"),
  constants_aside: flag("The constants file is kept, but not in use"),
};

/** What is on screen, apart from the question. */
const shown = {
  config_name: text("The config.json's name"),
  constants_name: text("The constants file's name"),
  rank: text("Rank by"),
  all_layouts: flag("Layouts shown"),
  pick: text("Deployment"),
  all_options: flag("Deployments shown"),
  kind: text("Kind of part"),
  part: text("Part"),
};

const shared = { ...model, ...engine, ...constants, ...workload, ...prices };
const deployment = { ...shared, ...parts, ...layout, ...closedLoop };

/** The inputs that bear on each kind of question. */
export const taken = {
  plan: deployment,
  curves: deployment,
  compare: { ...shared, ...closedLoop },
  recommend: { ...shared, ...goal },
  calibration: constants,
};

export const rows = { ...deployment, ...goal, ...indirect, ...shown };

type Rows = typeof rows;
type ValueOf = { text: string; number: number; flag: boolean };

export type InputName<Type = keyof ValueOf> = {
  [Name in keyof Rows]: Rows[Name]["type"] extends Type ? Name : never;
}[keyof Rows];

/** The inputs that hold a value for each of many names: `--set`, and each GPU's price for an hour. */
export const tableNames = ["set", "prices"] as const;
export type TableName = (typeof tableNames)[number];

/** An input left out has the planner's default. */
export type Inputs = { [Name in keyof Rows]?: ValueOf[Rows[Name]["type"]] } & {
  [Name in TableName]?: Record<string, string>;
};

export const isInputName = (name: string): name is InputName => Object.hasOwn(rows, name);

const cleared = (group: object): Inputs => Object.fromEntries(Object.keys(group).map((name) => [name, undefined]));

export const noParts = cleared(parts);
export const noHardware: Inputs = { ...noParts, ...cleared(layout), replicas: undefined };

/** Changes may come straight from an answer of the planner, where null stands for a flag that is not given. */
export function changed(inputs: Inputs, changes: Inputs): Inputs {
  return Object.fromEntries(Object.entries({ ...inputs, ...changes }).filter(([, value]) => (value ?? null) !== null));
}

/** The change that gives one name of a table a value, or none. */
export function withEntry(inputs: Inputs, table: TableName, name: string, value?: string): Inputs {
  const entries = Object.entries({ ...inputs[table], [name]: value }).filter(([, held]) => held !== undefined);
  return { [table]: Object.fromEntries(entries) };
}

export const isSearched = (inputs: Inputs, name: string) =>
  levers.some((lever) => lever === name && inputs[`any_${lever}`]);
export const hasPools = (inputs: Inputs) => inputs.prefill !== undefined || inputs.decode !== undefined;
export const usesConfig = (inputs: Inputs) => inputs.model_config !== undefined && !inputs.config_aside;
export const usesConstantsFile = (inputs: Inputs) => inputs.constants_file !== undefined && !inputs.constants_aside;
export const configName = (inputs: Inputs) => inputs.config_name ?? "config.json";
export const constantsName = (inputs: Inputs) => inputs.constants_name ?? "constants.json";

/** The changes that choose a model by name, or with none the loaded file. What described the last must not pass on. */
export function withModel(inputs: Inputs, model?: string): Inputs {
  const set = Object.fromEntries(Object.entries(inputs.set ?? {}).filter(([name]) => !name.startsWith("model.")));
  const config_aside = (model !== undefined && inputs.model_config !== undefined) || undefined;
  return { model: model ?? inputs.model, config_aside, weights: undefined, mtp: undefined, set };
}

export const converses = (inputs: Inputs) => (inputs.turns ?? 1) > 1;
export const rateUnit = (inputs: Inputs) => (converses(inputs) ? "conversations/s" : "req/s");

export const example = {
  model: "qwen3-32b-fp8",
  gpu: "h100-sxm",
  gpus: 2,
  concurrency: 32,
  input_len: 2048,
  output_len: 256,
} satisfies Inputs;
