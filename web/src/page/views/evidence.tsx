import type { Evidence } from "../answers";

const supports = {
  measured: ["good", "measured"],
  related: ["plain", "related runs"],
  none: ["warn", "no runs"],
};

export const evidenceWord = ({ support }: Evidence) => supports[support][1];

export const evidenceNote =
  "Evidence: whether the planner was fitted to runs of this setup, to related ones, or to none.";

export function EvidenceBadge({ evidence }: { evidence: Evidence }) {
  return (
    <span class={`badge ${supports[evidence.support][0]}`} title={evidence.summary}>
      {evidenceWord(evidence)}
    </span>
  );
}

export function EvidenceLine({ evidence }: { evidence: Evidence }) {
  return (
    <p class="note" aria-label="Evidence">
      Evidence: <EvidenceBadge evidence={evidence} /> {evidence.summary}
    </p>
  );
}
