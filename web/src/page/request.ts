// From the page's state to what the planner is asked.
import type { Answers } from "./answers";
import { type Catalog, entryOf } from "./catalog";
import { composed, gpuIds } from "./hardware";
import { type Inputs, isSearched, levers, taken, usesConfig, usesConstantsFile } from "./inputs";

/**
 * The mean price of an hour of these GPUs: each one's own, or else the general one.
 * Null if one has no price beside others that have, since it is not free. That is `recommend`'s rule too.
 */
export function hourlyPrice(catalog: Catalog, inputs: Inputs, hardware: Inputs): number | null | undefined {
  const named = Object.entries(inputs.prices ?? {});
  const own = Object.fromEntries(named.map(([gpu, price]) => [entryOf(catalog.entries.gpus, gpu)?.id ?? gpu, price]));
  if (named.length === 0) return inputs.price_per_gpu_hour;
  const each = gpuIds(composed(catalog, hardware)).map((id) => Number(own[id] ?? inputs.price_per_gpu_hour));
  const mean = each.reduce((sum, price) => sum + price, 0) / each.length;
  return Number.isNaN(mean) ? null : mean;
}

function forOneServer(catalog: Catalog, inputs: Inputs): Inputs {
  const price = hourlyPrice(catalog, inputs, inputs);
  return {
    rate: inputs.rate && inputs.rate / (inputs.replicas ?? 1),
    price_per_gpu_hour: price ?? undefined,
    price_per_kwh: price === null ? undefined : inputs.price_per_kwh,
  };
}

export function requestText(catalog: Catalog, op: keyof Answers, inputs: Inputs): string {
  const inForce: Inputs = {
    ...inputs,
    ...(usesConfig(inputs) ? { model: undefined } : { model_config: undefined }),
    ...(usesConstantsFile(inputs) ? { constants: undefined } : { constants_file: undefined }),
    ...((op === "plan" || op === "curves") && forOneServer(catalog, inputs)),
    // At a price of 1, each row's own price is a factor, and a new price needs no new simulation.
    ...(op === "compare" && { price_per_gpu_hour: 1 }),
    // A release is one engine's.
    ...(op === "recommend" && isSearched(inputs, "engine") && { engine_version: undefined }),
  };
  const searched = levers.filter((lever) => op === "recommend" && isSearched(inputs, lever));
  const tables = { set: inputs.set, prices: op === "recommend" ? inputs.prices : undefined };
  const flags = Object.entries(inForce).filter(([name]) => Object.hasOwn(taken[op], name));
  const entries = Object.entries({
    op,
    ...Object.fromEntries([...flags, ...searched.map((lever) => [lever, "any"])]),
    ...tables,
  });
  // In one order, so that the same question is known again however it was arrived at.
  return JSON.stringify(Object.fromEntries(entries.sort(([a], [b]) => a.localeCompare(b))));
}
