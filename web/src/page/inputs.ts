// Everything that a person can choose. The names are the command line's flags, with underscores.

const model = { model: "text", model_config: "text", weights: "text", weight_only: "flag", kv: "text" } as const;
const hardware = {
  preset: "text",
  gpu: "text",
  gpus: "number",
  boxes: "number",
  link: "text",
  nic: "text",
  nics: "number",
  fabric: "text",
  tp: "number",
  pp: "number",
  dp: "number",
  ep: "flag",
} as const;
const engine = {
  mtp: "number",
  max_model_len: "number",
  gpu_memory_utilization: "number",
  max_num_batched_tokens: "number",
  max_num_seqs: "number",
  cuda_graph_gib: "number",
  engine_version: "text",
  no_enable_prefix_caching: "flag",
  api_server_count: "number",
  stream_interval: "number",
} as const;
const constants = { constants: "text", constants_file: "text" } as const;
const lengths = { input_len: "number", output_len: "number" } as const;
const conversations = {
  turns: "number",
  think_time: "number",
  context_len: "number",
  prefix_len: "number",
  prefix_count: "number",
  burstiness: "number",
} as const;
const prices = { price_per_kwh: "number", price_per_gpu_hour: "number" } as const;
const shared = { ...model, ...engine, ...constants, ...lengths, ...conversations, ...prices, rate: "number" } as const;
const targets = {
  ttft_ms: "number",
  tpot_ms: "number",
  e2e_ms: "number",
  attainment: "number",
  headroom: "number",
} as const;

export const inputTypes = { ...shared, ...hardware, ...targets, concurrency: "number" } as const;

type Types = typeof inputTypes;
type ValueOf = { text: string; number: number; flag: boolean };

export type InputName<Type = keyof ValueOf> = {
  [Name in keyof Types]: Types[Name] extends Type ? Name : never;
}[keyof Types];

/** The inputs that hold a value for each of many names: `--set`, and each GPU's price for an hour. */
export const tableNames = ["set", "prices"] as const;
export type TableName = (typeof tableNames)[number];

/** An input left out has the planner's default. */
export type Inputs = { [Name in keyof Types]?: ValueOf[Types[Name]] } & {
  [Name in TableName]?: Record<string, string>;
};

export const isInputName = (name: string): name is InputName => Object.hasOwn(inputTypes, name);

export const noHardware: Inputs = Object.fromEntries(Object.keys(hardware).map((name) => [name, undefined]));

/** Changes may come straight from an answer of the planner, where null stands for a flag that is not given. */
export function changed(inputs: Inputs, changes: Inputs): Inputs {
  return Object.fromEntries(Object.entries({ ...inputs, ...changes }).filter(([, value]) => (value ?? null) !== null));
}

/** The changes that choose another model. What described the last one must not pass to it. */
export function withModel(inputs: Inputs, model: Pick<Inputs, "model" | "model_config">): Inputs {
  const set = Object.fromEntries(Object.entries(inputs.set ?? {}).filter(([name]) => !name.startsWith("model.")));
  return { model: undefined, model_config: undefined, weights: undefined, mtp: undefined, ...model, set };
}

export const converses = (inputs: Inputs) => (inputs.turns ?? 1) > 1;
export const rateUnit = (inputs: Inputs) => (converses(inputs) ? "conversations/s" : "req/s");

export const example: Inputs = {
  model: "qwen3-32b-fp8",
  gpu: "h100-sxm",
  gpus: 2,
  concurrency: 32,
  input_len: 2048,
  output_len: 256,
};

const deployment = { ...shared, ...hardware, concurrency: "number" };
const taken = {
  plan: deployment,
  curves: deployment,
  compare: { ...shared, concurrency: "number" },
  recommend: { ...shared, ...targets, prices: "table" },
  calibration: constants,
};

/** The inputs that bear on one kind of question. */
export function requestFor(op: keyof typeof taken, inputs: Inputs): Inputs {
  return Object.fromEntries(
    Object.entries(inputs).filter(([name]) => name === "set" || Object.hasOwn(taken[op], name)),
  );
}
