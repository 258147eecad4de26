/** What Emscripten makes of wasm/bridge.cpp. Numbers are addresses in the module's memory. */
declare module "planner-wasm" {
  export default function load(options: { wasmBinary: ArrayBuffer; print(line: string): void }): Promise<{
    _answer(request: number): number;
    _describe(): number;
    _free(address: number): void;
    allocateUTF8(text: string): number;
    UTF8ToString(address: number): string;
  }>;
}
