import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Answers, Failure } from "./answers";
import type { Inputs, TableName } from "./inputs";
import type { View } from "./link";
import { type Planner, requestText } from "./planner";

/** What every control and view shares. */
export interface Session {
  planner: Planner;
  inputs: Inputs;
  /** An undefined value goes back to the planner's default. */
  change(changes: Inputs, view?: View): void;
  /** As `--set NAME=VALUE` does, or in another table. No value undoes it. */
  set(name: string, value?: string, table?: TableName): void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("a control was drawn outside the page.");
  return session;
}

/** The newest answer that has come from the background, and whether a newer one is on its way. */
export function useSlowAnswer<Op extends keyof Answers>(op: Op, inputs: Inputs) {
  const { planner } = useSession();
  const request = requestText(op, inputs);
  const [last, setLast] = useState<{ request: string; answer: Answers[Op] | Failure }>();
  useEffect(() => planner.askLater(op, inputs, (answer) => setLast({ request, answer })), [request]);
  return { answer: last?.answer, busy: last?.request !== request };
}
