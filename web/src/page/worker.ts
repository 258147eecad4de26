// A second planner, off the page's thread. Its first message is the WebAssembly, and each later one a request.
import { loadCore } from "./core";

let core: ReturnType<typeof loadCore> | undefined;

addEventListener("message", ({ data }: MessageEvent<ArrayBuffer | string>) => {
  if (typeof data !== "string") core = loadCore(data, (progress) => postMessage(progress));
  else void core?.then((loaded) => postMessage(loaded.answer(data)), reportError).catch(reportError);
});
