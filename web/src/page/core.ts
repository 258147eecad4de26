import load from "planner-wasm";
import type { Progress } from "./answers";

/** The same C++ planner as the command line's: JSON text in and out. */
export async function loadCore(wasmBinary: ArrayBuffer, onProgress?: (progress: Progress) => void) {
  const core = await load({ wasmBinary, print: (line) => onProgress?.(JSON.parse(line)) });
  return {
    describe: () => core.UTF8ToString(core._describe()),
    answer(request: string): string {
      const address = core.allocateUTF8(request);
      const answer = core.UTF8ToString(core._answer(address));
      core._free(address);
      return answer;
    },
  };
}
