import type { Answers, Failure } from "./answers";
import { backgroundPlanner } from "./background";
import type { Catalog } from "./catalog";
import { loadCore } from "./core";
import { type Inputs, requestFor } from "./inputs";

export interface Planner {
  catalog: Catalog;
  ask<Op extends keyof Answers>(op: Op, inputs: Inputs): Answers[Op] | Failure;
  /** For what takes many simulations. A later request may take its place, and it is then never answered. */
  askLater<Op extends keyof Answers>(op: Op, inputs: Inputs, deliver: (answer: Answers[Op] | Failure) => void): void;
}

export const requestText = (op: keyof Answers, inputs: Inputs) => JSON.stringify({ op, ...requestFor(op, inputs) });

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
  // The last answer of each kind, so that a view may ask on every render.
  const last = new Map<string, { request: string; answer: never }>();
  return {
    catalog: JSON.parse(core.describe()),
    ask(op, inputs) {
      const request = requestText(op, inputs);
      const known = last.get(op);
      if (known?.request === request) return known.answer;
      const answer = JSON.parse(core.answer(request)) as never;
      last.set(op, { request, answer });
      return answer;
    },
    askLater: (op, inputs, deliver) =>
      inBackground({ request: requestText(op, inputs), deliver: (text) => deliver(JSON.parse(text)) }),
  };
}
