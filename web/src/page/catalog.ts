export const kinds = {
  models: "Models",
  gpus: "GPUs",
  boxes: "Boxes",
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

export function choicesOf(entries: Entry[]): Choice[] {
  return entries.map((entry) => [entry.id, entry.name ?? entry.id]);
}

export function nameOf(entries: Entry[], id: string): string {
  return entries.find((entry) => entry.id === id)?.name ?? id;
}
