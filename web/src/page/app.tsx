import type { JSX, RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { CopyButton } from "../ui/buttons";
import { Masthead, messageOf, Notice } from "../ui/layout";
import { useAddressState } from "./address";
import { Controls } from "./controls/controls";
import { changesFor } from "./files";
import { withEntry } from "./inputs";
import { fragmentOf, type View, views } from "./link";
import type { Planner } from "./planner";
import { type Session, SessionContext } from "./session";
import { CalibrationView } from "./views/calibration";
import { CompareView } from "./views/compare";
import { PlanView } from "./views/plan";
import { RecommendView } from "./views/recommend";
import { SourcesView } from "./views/sources";
import { SpecsView } from "./views/specs";

const pages: Record<View, [title: string, purpose: string, () => JSX.Element]> = {
  plan: ["Plan", "Whether a model fits your hardware, and how it will run.", PlanView],
  compare: ["Compare", "One model and load on every hardware preset, ranked.", CompareView],
  recommend: ["Recommend", "The hardware that you need for a request rate and latency targets.", RecommendView],
  specs: ["Specs", "The catalog's figures for each part. Fill a missing one, or try another.", SpecsView],
  calibration: ["Calibration", "The fitted constants behind every prediction, and its error.", CalibrationView],
  sources: ["Sources", "Where each figure in the catalog comes from.", SourcesView],
};

/** When the focused control leaves the screen, the results take the focus, so that the keyboard keeps its place. */
function useKeptFocus(results: RefObject<HTMLElement>) {
  useEffect(() => {
    let focused: Element | null = null;
    const remember = () => (focused = document.activeElement);
    const observer = new MutationObserver(() => {
      if (focused?.isConnected === false && document.activeElement === document.body)
        results.current?.focus({ preventScroll: true });
    });
    addEventListener("focusin", remember);
    observer.observe(document.body, { childList: true, subtree: true });
    return () => {
      removeEventListener("focusin", remember);
      observer.disconnect();
    };
  }, []);
}

/** Takes a file dropped anywhere on the page. Gives the reason if the last one was refused. */
function useDrops(session: Session): string | undefined {
  const [refusal, setRefusal] = useState<string>();
  const latest = useRef(session);
  latest.current = session;
  useEffect(() => setRefusal(undefined), [session.inputs]);
  useEffect(() => {
    document.ondragover = (event) => event.preventDefault();
    document.ondrop = (event) => {
      const file = event.dataTransfer?.files[0];
      if (!file) return;
      event.preventDefault();
      changesFor(file, latest.current).then(latest.current.go, (error) => setRefusal(messageOf(error)));
    };
  }, []);
  return refusal;
}

export function App({ planner }: { planner: Planner }) {
  const { state, change, go } = useAddressState();
  const { inputs } = state;
  const set: Session["set"] = (name, value, table = "set") => change(withEntry(inputs, table, name, value));
  const session: Session = { planner, view: state.view, inputs, change, go, set };
  const refusal = useDrops(session);
  const results = useRef<HTMLElement>(null);
  useKeptFocus(results);

  const [title, purpose, Page] = pages[state.view];
  const fragment = fragmentOf(state);
  return (
    <SessionContext.Provider value={session}>
      <button class="skip" onClick={() => results.current?.focus()}>
        Skip to the results
      </button>
      <Masthead name="planner" purpose="Predicts the speed, power and cost of serving a language model on GPUs.">
        <CopyButton
          label={fragment ? "Copy link" : "Too long for a link"}
          disabled={!fragment}
          text={() => new URL(fragment ?? "", location.href).href}
        />
      </Masthead>
      <div class="workspace">
        <nav aria-label="Views">
          {views.map((view) => (
            <button
              aria-current={view === state.view ? "page" : undefined}
              onClick={() => go({ part: undefined }, view)}
            >
              {pages[view][0]}
            </button>
          ))}
        </nav>
        <Controls />
        <main class="stack" ref={results} tabIndex={-1}>
          <h1 class="unseen">{title}</h1>
          <p class="note purpose">{purpose}</p>
          {state.problem && <Notice tone="bad">{state.problem}</Notice>}
          <Page />
          {refusal && (
            <div class="status">
              <Notice tone="bad">{refusal}</Notice>
            </div>
          )}
        </main>
      </div>
    </SessionContext.Provider>
  );
}
