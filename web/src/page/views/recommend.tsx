import { useRef } from "preact/hooks";
import { Card, Notice } from "../../ui/layout";
import { figure } from "../../ui/numbers";
import { Table } from "../../ui/table";
import { type Alternative, failed, type Objective, type Option, type Progress, type Recommendation } from "../answers";
import { nameOf } from "../catalog";
import { PriceCard } from "../controls/prices";
import { Rate, Targets, withDemand } from "../controls/targets";
import { WorkloadBar } from "../controls/workload";
import type { Inputs } from "../inputs";
import { useSession, useSlowAnswer } from "../session";
import { Chosen, saidOfChosen } from "./chosen";
import { CommandCard } from "./commands";
import { Edits } from "./edits";
import { facilityText, Fronts, hardwareOf, keyOf, OptionTable } from "./options";
import { BlockedReason, Problem, Warnings } from "./problems";
import { Subject } from "./subject";

/** With what to say if there is none. An alternative is shown only where it is not one of the picks. */
const picks: [Objective | Alternative, label: string, absent?: string][] = [
  ["fewest_gpus", "Fewest GPUs", ""],
  ["least_energy", "Least energy", "The power of these GPUs is not known."],
  ["least_cost", "Least cost, of those priced", "Enter your prices below."],
  ["checkpoint_precision", "At the checkpoint's precision"],
  ["measured", "Backed by measurements"],
];

function optionNamed(answer: Recommendation, name?: string): Option | undefined {
  const named: Record<string, number | null> = { ...answer.picks, ...answer.alternatives };
  return answer.options.find((option, at) => named[name ?? ""] === at || keyOf(option) === name);
}

function Picks({ answer, chosen }: { answer: Recommendation; chosen: Option }) {
  const { change } = useSession();
  const picked = Object.keys(answer.picks).map((name) => optionNamed(answer, name));
  return (
    <div class="picks-row">
      {picks.map(([name, label, absent]) => {
        const option = optionNamed(answer, name);
        if (absent === undefined && (!option || picked.includes(option))) return null;
        const cost = option?.cost_per_hour;
        return (
          <button
            class="card pick"
            disabled={!option}
            aria-pressed={option === chosen}
            onClick={() => change({ pick: name })}
          >
            <span class="note">{label}</span>
            <b data-pick={name}>{option ? hardwareOf(option) : "–"}</b>
            <span class="note totals">
              {option ? (
                <>
                  <span>{facilityText(option)} kW</span> <span>{figure(option.j_per_token)} J/token</span>
                </>
              ) : (
                absent
              )}{" "}
              {typeof cost === "number" && <span>{figure(cost)} an hour</span>}
            </span>
          </button>
        );
      })}
    </div>
  );
}

function NotTried({ levers }: { levers: Recommendation["not_tried"] }) {
  const { go } = useSession();
  if (levers.length === 0) return null;
  return (
    <Card title="Not tried" note="These may give a better answer. Each makes the search longer.">
      <div class="remedies">
        {levers.map(({ key, message }) => (
          <button onClick={() => go({ [`any_${key}`]: true })}>Try {message}</button>
        ))}
      </div>
    </Card>
  );
}

function Found({ answer, asked }: { answer: Recommendation; asked: Inputs }) {
  const { inputs, change } = useSession();
  const detail = useRef<HTMLDivElement>(null);
  const { options } = answer;
  const chosen = optionNamed(answer, inputs.pick) ?? options[answer.answer ?? 0];
  const others = (
    <>
      <Warnings warnings={answer.warnings.filter(({ code }) => !saidOfChosen.includes(code))} />
      <NotTried levers={answer.not_tried} />
    </>
  );
  if (!chosen) {
    return (
      <>
        <Notice tone="bad">
          Nothing in the catalog meets these targets{asked.power_budget !== undefined && " within this power budget"}.
          The reasons are below.
        </Notice>
        {others}
      </>
    );
  }
  function choose(option: Option) {
    change({ pick: keyOf(option) });
    detail.current?.focus({ preventScroll: true });
    detail.current?.scrollIntoView({ block: "center" });
  }
  return (
    <>
      <Picks answer={answer} chosen={chosen} />
      <div ref={detail} tabIndex={-1}>
        <Chosen option={chosen} answer={answer} asked={asked} />
      </div>
      <CommandCard
        commands={chosen.commands}
        launch={chosen.launch}
        search={answer.command}
        note={chosen.replicas > 1 ? `For each of the ${chosen.replicas} servers.` : undefined}
      />
      {others}
      <PriceCard ids={[...options.map(({ gpu }) => gpu), ...Object.keys(asked.prices ?? {})]} />
      <Fronts answer={answer} chosen={chosen} />
      <OptionTable answer={answer} chosen={chosen} onChoose={choose} />
    </>
  );
}

function Searching({ progress }: { progress?: Progress }) {
  return (
    <div class="card status">
      <label class="searching">
        <progress value={progress?.share ?? 0} /> Searching{progress && `: ${progress.stage}`}…
      </label>
    </div>
  );
}

function Blocked({ rows }: { rows: Recommendation["blocked"] }) {
  const { gpus } = useSession().planner.catalog.entries;
  return (
    <Table
      title="GPUs with no such deployment"
      stacks
      rows={rows}
      rowKey={(row) => row.gpu}
      columns={[
        { label: "GPU", kind: "short", value: (row) => nameOf(gpus, row.gpu) },
        { label: "Reason", kind: "long", value: (row) => row.reason, show: (row) => <BlockedReason {...row} /> },
      ]}
    />
  );
}

export function RecommendView() {
  const { planner, inputs } = useSession();
  const { answer, asked, busy, progress } = useSlowAnswer("recommend", withDemand(inputs));
  // The defaults stay in their boxes while an input is being mended.
  const last = useRef<Recommendation>();
  if (answer && !failed(answer)) last.current = answer;
  return (
    <>
      <WorkloadBar inForce={last.current?.workload}>
        <Rate />
      </WorkloadBar>
      <Targets inForce={last.current?.targets} />
      <Edits />
      <div class="stack" aria-busy={busy}>
        {!answer ? null : failed(answer) ? (
          <Problem failure={answer} />
        ) : (
          <>
            <Subject catalog={planner.catalog} asked={asked} answer={answer} searches />
            <Found answer={answer} asked={asked} />
            {answer.blocked.length > 0 && <Blocked rows={answer.blocked} />}
          </>
        )}
      </div>
      {busy && <Searching progress={progress} />}
    </>
  );
}
