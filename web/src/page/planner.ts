import { type Answers, failed, type Failure, type Progress } from "./answers";
import { backgroundPlanner } from "./background";
import type { Catalog } from "./catalog";
import { loadCore } from "./core";
import type { Inputs } from "./inputs";
import { requestText } from "./request";

export interface Planner {
  catalog: Catalog;
  ask<Op extends keyof Answers>(op: Op, inputs: Inputs): Answers[Op] | Failure;
  /** For what takes many simulations. A later request may take its place, and it is then never answered. */
  askLater<Op extends keyof Answers>(
    op: Op,
    inputs: Inputs,
    deliver: (answer: Answers[Op] | Failure) => void,
    report: (progress: Progress) => void,
  ): void;
  /** What `askLater` gave for these inputs a short while ago. */
  recall<Op extends keyof Answers>(op: Op, inputs: Inputs): Answers[Op] | undefined;
}

/** Enough for all that one screen asks of a kind, so that a view may ask on every render. */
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
  const known = new Map<keyof Answers, Map<string, never>>();
  function keep(op: keyof Answers, request: string, answer: never) {
    const others = [...(known.get(op) ?? [])].filter(([other]) => other !== request);
    known.set(op, new Map([...others.slice(1 - answersKept), [request, answer]]));
    return answer;
  }
  const recall = (op: keyof Answers, inputs: Inputs) => known.get(op)?.get(requestText(catalog, op, inputs));
  return {
    catalog,
    recall,
    ask(op, inputs) {
      const request = requestText(catalog, op, inputs);
      return keep(op, request, recall(op, inputs) ?? (JSON.parse(core.answer(request)) as never));
    },
    askLater(op, inputs, deliver, report) {
      const request = requestText(catalog, op, inputs);
      const take = (answer: never) => deliver(failed(answer) ? answer : keep(op, request, answer));
      inBackground({ request, deliver: (text) => take(JSON.parse(text) as never), report });
    },
  };
}
