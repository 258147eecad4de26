// What hardware the inputs describe, whether or not it can be planned, and what to call hardware that was planned.
import type { Plan } from "./answers";
import { type Catalog, entryOf, nameOf } from "./catalog";
import { changed, type Inputs, noParts } from "./inputs";

export type Part = [id: string, count: number];

/** One id, or for mixed GPUs each one's, as in `--gpu a,a,b`. */
export const gpuIds = ({ gpu = "" }: Inputs) => gpu.split(/[,+]/).map((id) => id.trim());

const partsOnly = (source: object = {}): Inputs =>
  changed({}, Object.fromEntries(Object.entries(source).filter(([name]) => Object.hasOwn(noParts, name))));

/** Of a pool in the command line's form: "workers=2,dp=16,ep". */
export const poolValues = (pool = "") =>
  new Map(
    pool
      .split(",")
      .filter(Boolean)
      .map((item) => item.split("=") as [string, string | undefined]),
  );

export const hasExpertParallelism = (pool: Map<string, string | undefined>) =>
  pool.has("ep") && pool.get("ep") !== "false";

export const maxMixed = 72;

/** The same hardware as separate parts, with no preset and no alias. */
export function composed(catalog: Catalog, inputs: Inputs): Inputs {
  const { entries } = catalog;
  const preset = entryOf(entries.presets, inputs.preset);
  const node = entryOf(entries.boxes, preset?.box);
  // A GPU's usual node gives it its network anyway.
  const isUsual = node && entryOf(entries.gpus, node.gpu)?.box === node.id;
  const fromNode = isUsual ? { gpu: node.gpu, gpus: node.gpus } : node;
  const parts = { ...partsOnly(fromNode), ...partsOnly(preset), ...partsOnly(inputs), preset: undefined };
  if (parts.gpu === undefined) return parts;
  const ids = gpuIds(parts).map((id) => entryOf(entries.gpus, id)?.id ?? id);
  // A mix that is shorter than its node is planned as filling it.
  const length = ids.length > 1 ? Math.max(ids.length, Math.min(parts.gpus ?? 0, maxMixed)) : 1;
  return { ...parts, gpu: Array.from({ length }, (_, at) => ids[at % ids.length]).join(",") };
}

export function partsOf(hardware: Inputs): Part[] {
  const ids = gpuIds(hardware);
  if (ids.length === 1) return [[hardware.gpu ?? "", hardware.gpus ?? 1]];
  return [...new Set(ids)].map((id) => [id, ids.filter((other) => other === id).length]);
}

/** The preset that is exactly this hardware, the chosen one first. */
export function presetOf(catalog: Catalog, inputs: Inputs): string | undefined {
  const identity = (hardware: Inputs) => {
    const { gpu, gpus = 1, boxes = 1, link, nic, nics, fabric } = composed(catalog, hardware);
    return JSON.stringify([gpu, gpus, boxes, link, nic, nics, fabric]);
  };
  const wanted = identity(inputs);
  const ids = [inputs.preset, ...catalog.entries.presets.map(({ id }) => id)];
  return ids.find((preset) => preset !== undefined && identity({ preset }) === wanted);
}

/** The count and the kinds come from what was planned. The inputs only say how a mix divides. */
export function hardwareName(catalog: Catalog, inputs: Inputs, { deployment, pools }: Plan): string {
  const { gpu, total_gpus } = deployment;
  const boxes = pools?.nodes ?? deployment.boxes;
  const name = (id: string) => nameOf(catalog.entries.gpus, id);
  const nodes = boxes > 1 ? ` in ${boxes} nodes` : "";
  if (!gpu.includes("+")) return `${total_gpus} × ${name(gpu)}${nodes}`;
  const mix = composed(catalog, inputs);
  const copies = total_gpus / gpuIds(mix).length;
  return Number.isInteger(copies)
    ? partsOf(mix)
        .map(([id, count]) => `${count * copies} × ${name(id)}`)
        .join(" + ") + nodes
    : `${total_gpus} × ${gpu.split("+").map(name).join(" or ")}${nodes}`;
}
