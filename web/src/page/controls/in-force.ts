import type { Deployment } from "../answers";

/** What the planner chose for the inputs left empty; unknown while there is no plan. */
export interface InForce {
  deployment?: Deployment;
}
