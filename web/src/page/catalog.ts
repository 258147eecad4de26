export const kinds = {
  models: "Models",
  gpus: "GPUs",
  boxes: "Nodes",
  links: "Links",
  nics: "NICs",
  fabrics: "Fabrics",
  formats: "Formats",
  presets: "Presets",
};

export type Kind = keyof typeof kinds;

export interface Entry {
  id: string;
  name?: string;
  source?: string;
  note?: string;
  /** Why a field is null. */
  unknown?: Record<string, string>;
  [field: string]: unknown;
}

export interface FieldInfo {
  name: string;
  type: "number" | "count" | "flag" | "text";
  help: string;
}

/** What wasm/bridge.cpp describes. */
export interface Catalog {
  version: string;
  entries: Record<Kind, Entry[]>;
  fields: Record<Kind, FieldInfo[]>;
}

export type Choice = [value: string, label: string];

/** For where a count goes before the name: "8 × GB200", not "8 × GB200 (one GPU)". */
export const plainName = (name: string) => name.replace(" (one GPU)", "").replace(/^(\d+) x /, "$1 × ");

/** By its id, or by an alias. */
export function entryOf(entries: Entry[], name: unknown): Entry | undefined {
  return entries.find(
    ({ id, aliases }) => id === name || (typeof aliases === "string" && aliases.split(", ").includes(name as string)),
  );
}

export const engines: Record<string, { name: string; releases: string[] }> = {
  vllm: { name: "vLLM", releases: ["0.26", "0.19", "0.15", "0.11", "0.10"] },
  sglang: { name: "SGLang", releases: ["1.0", "0.5.12", "0.5.9", "0.5.6", "0.5.1"] },
  trtllm: { name: "TensorRT-LLM", releases: ["1.3", "1.2", "1.1", "1.0"] },
};

export const engineName = (key = "vllm") => engines[key]?.name ?? key;

export function choicesOf(entries: Entry[]): Choice[] {
  return entries.map((entry) => [entry.id, plainName(entry.name ?? entry.id)]);
}

export function nameOf(entries: Entry[], id: string): string {
  return plainName(entryOf(entries, id)?.name ?? id);
}
