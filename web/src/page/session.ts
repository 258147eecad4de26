import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Answers, Failure, Progress } from "./answers";
import type { Inputs, TableName } from "./inputs";
import type { View } from "./link";
import type { Planner } from "./planner";
import { requestText } from "./request";

/** What every control and view shares. */
export interface Session {
  planner: Planner;
  view: View;
  inputs: Inputs;
  /** An undefined value goes back to the planner's default. */
  change(changes: Inputs): void;
  /** The same, as a step that the browser's Back undoes. */
  go(changes: Inputs, view?: View): void;
  /** As `--set NAME=VALUE` does, or in another table. No value undoes it. */
  set(name: string, value?: string, table?: TableName): void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("a control was drawn outside the page.");
  return session;
}

/** The newest answer that has come from the background, what it answers, and whether a newer one is on its way. */
export function useSlowAnswer<Op extends keyof Answers>(op: Op, inputs: Inputs) {
  const { planner } = useSession();
  const request = requestText(planner.catalog, op, inputs);
  const known = planner.recall(op, inputs);
  const [last, setLast] = useState<{ request: string; asked: Inputs; answer: Answers[Op] | Failure }>();
  const [progress, setProgress] = useState<Progress & { request: string }>();
  useEffect(() => {
    const deliver = (answer: Answers[Op] | Failure) => setLast({ request, asked: inputs, answer });
    if (known) deliver(known);
    else planner.askLater(op, inputs, deliver, (reached) => setProgress({ ...reached, request }));
  }, [request]);
  const busy = !known && last?.request !== request;
  return {
    answer: known ?? last?.answer,
    asked: busy && last ? last.asked : inputs,
    busy,
    progress: busy && progress?.request === request ? progress : undefined,
  };
}
