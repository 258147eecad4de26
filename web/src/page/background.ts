import type { Progress } from "./answers";

/** worker.ts, as bundle.js bundled it. */
declare const workerScript: string;

/** After this long, starting a new worker is quicker than waiting for an answer that nobody wants. */
const patience_ms = 200;

interface Job {
  request: string;
  deliver: (answer: string) => void;
  report: (progress: Progress) => void;
}

/** Answers requests in a worker, so that the page stays live. Only the newest request is sure of an answer. */
export function backgroundPlanner(wasm: ArrayBuffer): (job: Job) => void {
  const script = URL.createObjectURL(new Blob([workerScript], { type: "text/javascript" }));
  let worker: Worker | undefined;
  let running: Job | undefined;
  let waiting: Job | undefined;
  let impatience: ReturnType<typeof setTimeout> | undefined;

  function abandon() {
    worker?.terminate();
    worker = undefined;
    startNext();
  }

  function newWorker() {
    const fresh = new Worker(script);
    fresh.onmessage = ({ data }: MessageEvent<string | Progress>) => {
      if (typeof data !== "string") return running?.report(data);
      running?.deliver(data);
      startNext();
    };
    fresh.onerror = ({ message }) => {
      running?.deliver(
        JSON.stringify({ error: { kind: "input", message: `The planner stopped: ${message}` }, warnings: [] }),
      );
      abandon();
    };
    fresh.postMessage(wasm);
    return fresh;
  }

  function startNext() {
    clearTimeout(impatience);
    [running, waiting, impatience] = [waiting, undefined, undefined];
    if (running) (worker ??= newWorker()).postMessage(running.request);
  }

  return (job) => {
    waiting = job;
    if (running) impatience ??= setTimeout(abandon, patience_ms);
    else startNext();
  };
}
