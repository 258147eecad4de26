// The page's one state, kept in step with the address and the browser's history.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../ui/layout";
import { changed, example, type Inputs } from "./inputs";
import { fragmentOf, type State, stateOf, type View } from "./link";

interface Shown extends State {
  /** From the address, which then stays as it came so that a broken link can be mended; or by an edit or a step. */
  came: "address" | "edit" | "step";
  problem?: string;
}

function fromAddress(): Shown {
  const opening: Shown = { view: "plan", inputs: example, came: "address" };
  try {
    return location.hash.length > 1 ? { ...stateOf(location.hash), came: "address" } : opening;
  } catch (error) {
    return { ...opening, problem: `This link cannot be opened: ${messageOf(error)}. Here is the example instead.` };
  }
}

/** Browsers refuse an address that changes as often as a dragged slider does. */
const pause_ms = 150;

export function useAddressState() {
  const [state, setState] = useState(fromAddress);
  useEffect(() => {
    const listener = () => setState(fromAddress());
    addEventListener("hashchange", listener);
    return () => removeEventListener("hashchange", listener);
  }, []);

  const before = useRef(state);
  const written_ms = useRef(-Infinity);
  useLayoutEffect(() => {
    const left = before.current;
    before.current = state;
    if (state.came === "address") return;
    const address = (shown: State) => fragmentOf(shown) ?? location.pathname;
    const write = (shown: State) => {
      written_ms.current = performance.now();
      history.replaceState(null, "", address(shown));
    };
    if (state.came === "step" && address(left) !== address(state)) {
      write(left);
      history.pushState(null, "", address(state));
      if (left.view !== state.view) scrollTo(0, 0);
      return;
    }
    const wait_ms = written_ms.current + pause_ms - performance.now();
    if (wait_ms <= 0) return write(state);
    const timer = setTimeout(() => write(state), wait_ms);
    return () => clearTimeout(timer);
  }, [state]);

  const apply = (came: Shown["came"], changes: Inputs, view?: View) =>
    setState((old) => ({ came, view: view ?? old.view, inputs: changed(old.inputs, changes) }));
  return {
    state,
    change: (changes: Inputs) => apply("edit", changes),
    go: (changes: Inputs, view?: View) => apply("step", changes, view),
  };
}
