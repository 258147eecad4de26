import { Notice } from "../../ui/layout";
import { exact } from "../../ui/numbers";
import type { Catalog } from "../catalog";
import { constantsName, type Inputs, usesConstantsFile } from "../inputs";
import { useSession } from "../session";

const ceilings = [
  ["usable_gib", "memory_gb", "GB of memory that it has"],
  ["idle_w", "tdp_w", "W that it may draw"],
] as const;

/** Edits that the planner takes, though no GPU could be so. By the key of the edit to blame. */
export function doubtsOf({ entries }: Catalog, { set = {} }: Inputs): Record<string, string> {
  const doubts: Record<string, string> = {};
  for (const gpu of entries.gpus) {
    const value = (field: string) => Number(set[`${gpu.id}.${field}`] ?? gpu[field] ?? NaN);
    for (const [field, ceiling, words] of ceilings) {
      const edited = [field, ceiling].map((name) => `${gpu.id}.${name}`).find((key) => key in set);
      if (edited && value(field) > value(ceiling))
        doubts[edited] =
          `The ${gpu.name}'s ${field} of ${exact(value(field))} is more than the ${exact(value(ceiling))} ${words}.`;
    }
  }
  return doubts;
}

/** Edits and constants change the answers, so each view that gives one says that there are some. */
export function Edits() {
  const { planner, inputs, set, go } = useSession();
  const edits = Object.entries(inputs.set ?? {});
  const constants = usesConstantsFile(inputs) ? constantsName(inputs) : (inputs.constants ?? "default");
  const doubts = Object.values(doubtsOf(planner.catalog, inputs));
  if (edits.length === 0 && constants === "default") return null;
  const constants_aside = inputs.constants_file !== undefined || undefined;
  return (
    <>
      <div class="edits" role="group" aria-label="Your edits">
        <span class="note">Your edits</span>
        {constants !== "default" && (
          <button aria-label={`Stop using ${constants}`} onClick={() => go({ constants: undefined, constants_aside })}>
            Constants: <code>{constants}</code> ×
          </button>
        )}
        {edits.map(([name, value]) => (
          <button key={name} aria-label={`Undo ${name}`} onClick={() => set(name)}>
            <code>
              {name}={value}
            </code>{" "}
            ×
          </button>
        ))}
      </div>
      {doubts.length > 0 && <Notice>{doubts.join(" ")}</Notice>}
    </>
  );
}
