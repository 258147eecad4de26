import type { Answers, Failure } from "./answers";
import { backgroundPlanner } from "./background";
import type { Catalog } from "./catalog";
import { loadCore } from "./core";
import type { Inputs } from "./inputs";
import { requestText } from "./request";

export interface Planner {
  catalog: Catalog;
  ask<Op extends keyof Answers>(op: Op, inputs: Inputs): Answers[Op] | Failure;
  /** For what takes many simulations. A later request may take its place, and it is then never answered. */
  askLater<Op extends keyof Answers>(op: Op, inputs: Inputs, deliver: (answer: Answers[Op] | Failure) => void): void;
}

/** Enough for all that one screen asks, so that a view may ask on every render. */
const answersKept = 12;

async function unpack(base64: string): Promise<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

/** Starts the same C++ planner as the command line's, from the page's gzipped WebAssembly. */
export async function loadPlanner(payload: string): Promise<Planner> {
  const wasm = await unpack(payload);
  const core = await loadCore(wasm);
  const inBackground = backgroundPlanner(wasm);
  const catalog: Catalog = JSON.parse(core.describe());
  const known = new Map<string, never>();
  return {
    catalog,
    ask(op, inputs) {
      const request = requestText(catalog, op, inputs);
      const answer = known.get(request) ?? (JSON.parse(core.answer(request)) as never);
      known.delete(request);
      known.set(request, answer);
      for (const old of [...known.keys()].slice(0, -answersKept)) known.delete(old);
      return answer;
    },
    askLater: (op, inputs, deliver) =>
      inBackground({ request: requestText(catalog, op, inputs), deliver: (text) => deliver(JSON.parse(text)) }),
  };
}
