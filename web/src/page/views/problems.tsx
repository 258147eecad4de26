import { Notice, Prose } from "../../ui/layout";
import { figure } from "../../ui/numbers";
import { failed, type Failure, layoutText, type Nearest, type Warning } from "../answers";
import { nameOf } from "../catalog";
import { TextBox } from "../fields";
import { composed, hasExpertParallelism, poolValues } from "../hardware";
import { changed, type Inputs, usesConfig, withModel } from "../inputs";
import { capitalised, inPageWords, withoutAdvice } from "../messages";
import { type Session, useSession } from "../session";

/** Fills the value that a `missing:` message names. */
function MissingInput({ name }: { name: string }) {
  const { inputs, set } = useSession();
  return (
    <label class="missing">
      <code>{name}</code>
      <TextBox value={inputs.set?.[name]} fallback="value, then Enter" onCommit onChange={(text) => set(name, text)} />
    </label>
  );
}

/** Why a row has no figures, with an input if one value would give it some. */
export function BlockedReason({ reason, set_key }: { reason: string | null; set_key?: string | null }) {
  return (
    <>
      <Prose text={capitalised(inPageWords(withoutAdvice(reason ?? "")))} />
      {set_key && <MissingInput key={set_key} name={set_key} />}
    </>
  );
}

const titles = {
  missing: "A value is missing",
  does_not_fit: "It does not fit",
  refused: "This cannot run",
  input: "This cannot be planned",
};

type Remedy = [label: string, changes: Inputs];

function poolRemedy(role: "prefill" | "decode", pool: string): string {
  const values = poolValues(pool);
  const ways = (name: string) => Number(values.get(name) ?? 1);
  return `${layoutText({ tp: ways("tp"), pp: ways("pp"), dp: ways("dp"), ep: hasExpertParallelism(values) })} for each ${role} worker`;
}

function nearestRemedy({ planner, inputs }: Session, nearest: Nearest): Remedy {
  const { gpus = 1, boxes = 1, max_model_len, max_num_seqs, tp = 1, pp = 1, dp = 1, ep = false } = nearest;
  const pool = nearest.prefill ?? nearest.decode;
  const layout = layoutText({ tp, pp, dp, ep });
  const now = composed(planner.catalog, inputs);
  const added = gpus * boxes - (now.gpus ?? (inputs.tp ?? 1) * (inputs.pp ?? 1) * (inputs.dp ?? 1)) * (now.boxes ?? 1);
  const nodes = boxes > 1 ? ` in ${boxes} nodes` : "";
  const parts = [
    pool
      ? poolRemedy(nearest.prefill ? "prefill" : "decode", pool)
      : added > 0
        ? `${gpus * boxes} GPUs${nodes} (${added} more), as ${layout}`
        : layout,
    max_model_len && `max model length ${figure(max_model_len)}`,
    max_num_seqs && `max sequences ${figure(max_num_seqs)}`,
  ];
  // A mix that grows is spelt out, so that the counts in the heading are the ones that are planned.
  const { gpu } = composed(planner.catalog, changed(inputs, nearest));
  return [`Use ${parts.filter(Boolean).join(", ")}`, { ...nearest, ...(gpu?.includes(",") && { gpu }) }];
}

/** The catalog's narrower checkpoints of this model, or else narrower weights, where they fit as the hardware is. */
function formatRemedies({ planner, inputs }: Session): Remedy[] {
  const { models } = planner.catalog.entries;
  const family = (id = "") => id.replace(/-(fp8|awq|nvfp4)$/, "");
  const checkpoints = models.filter(
    ({ id }) => !usesConfig(inputs) && id !== family(id) && family(id) === family(inputs.model),
  );
  const remedies = [
    ...checkpoints.map(({ id }): Remedy => [`Use ${nameOf(models, id)}`, withModel(inputs, id)]),
    ...["fp8", "int4"]
      .filter((weights) => !checkpoints.some(({ format }) => format === weights))
      .map((weights): Remedy => [`Use ${weights.toUpperCase()} weights`, { weights }]),
  ];
  // The load has no bearing on the fit, and one request is the quickest to simulate.
  const alone = { ...inputs, rate: undefined, concurrency: 1 };
  return remedies.filter(([, changes]) => !failed(planner.ask("plan", changed(alone, changes))));
}

export function Problem({ failure: { error } }: { failure: Failure }) {
  const session = useSession();
  const narrower = error.kind === "does_not_fit" ? formatRemedies(session) : [];
  const remedies = [...narrower, ...(error.nearest ? [nearestRemedy(session, error.nearest)] : [])];
  return (
    <Notice tone="bad">
      <h3>{titles[error.kind]}</h3>
      <p data-message={error.message}>
        <BlockedReason reason={error.message} set_key={error.set_key} />
      </p>
      <div class="remedies">
        {remedies.map(([label, changes]) => (
          <button onClick={() => session.go(changes)}>{label}</button>
        ))}
      </div>
      {narrower.length > 0 && !error.message.includes("quality") && (
        <p>Narrower weights fit on the same GPUs, but may change the model's answers.</p>
      )}
    </Notice>
  );
}

export function Warnings({ warnings }: { warnings: Warning[] }) {
  if (warnings.length === 0) return null;
  return (
    <Notice>
      {warnings.map((warning) => (
        <p>
          <Prose text={inPageWords(warning.message)} />
        </p>
      ))}
    </Notice>
  );
}

export const extrapolatedNote = "*\u00a0Unlike anything measured, so less certain.";

export function Extrapolated({ phrases }: { phrases: string[] }) {
  if (phrases.length === 0) return null;
  return (
    <span class="extrapolated" title={`No measurement has ${phrases.join(", or ")}.`}>
      *
    </span>
  );
}
