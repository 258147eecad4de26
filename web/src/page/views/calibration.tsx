import { Segments } from "../../ui/buttons";
import { Card } from "../../ui/layout";
import { percent } from "../../ui/numbers";
import { type Column, Table } from "../../ui/table";
import { type Calibration, failed } from "../answers";
import { nameOf } from "../catalog";
import { TextBox } from "../fields";
import { FileDrop } from "../files";
import { constantsName, usesConstantsFile } from "../inputs";
import { inPageWords, names } from "../messages";
import { useSession } from "../session";
import { Edits } from "./edits";
import { Problem, Warnings } from "./problems";

function FileFacts({ answer: { coverage, engine, simulated } }: { answer: Calibration }) {
  const { planner, inputs } = useSession();
  const { models, gpus } = planner.catalog.entries;
  return (
    <p>
      <code>{constantsName(inputs)}</code> was fitted to{" "}
      {coverage.models.map((id) => nameOf(models, id)).join(", ") || "many models"} on{" "}
      {coverage.gpus.map((id) => nameOf(gpus, id)).join(", ")}, served by {simulated ? "a simulated server" : engine}.
    </p>
  );
}

function ConstantSets({ answer }: { answer?: Calibration }) {
  const { inputs, go } = useSession();
  const hasFile = inputs.constants_file !== undefined;
  const choices: [string, string][] = [
    ["default", "Fitted to public runs"],
    ["reference", "Reference calculator"],
  ];
  if (hasFile) choices.push(["file", "Your file"]);
  const choose = (constants: string) =>
    go(constants === "file" ? { constants_aside: undefined } : { constants, constants_aside: hasFile || undefined });
  return (
    <Card
      title="Constants in use"
      note="They say how far a real engine falls short of the hardware. Every view uses them."
    >
      <Segments
        label="Constants"
        choices={choices}
        value={usesConstantsFile(inputs) ? "file" : (inputs.constants ?? "default")}
        onChange={choose}
      />
      {answer && usesConstantsFile(inputs) && <FileFacts answer={answer} />}
      <FileDrop kind="constants" label="Drop a constants file from tokwatt calibrate here, or choose one" />
    </Card>
  );
}

const figureNames: Record<string, string> = {
  tpot_ms: "Time per token",
  ttft_ms: "Time to first token",
  itl_median_ms: "Median gap between tokens",
  output_tokens_per_s: "Total output",
  decode_tokens_per_s: "Decode speed",
  prefill_tokens_per_s: "Prefill speed",
  idle_power_w: "Idle power",
  power_w: "Power",
  j_per_token: "Energy per token",
  weights_gib: "Weights",
  kv_pool_gib: "KV cache",
};

function errorColumn<Row>(label: string, error: (row: Row) => number | null, signed = false): Column<Row> {
  const value = (row: Row) => (error(row) === null ? null : 100 * Number(error(row)));
  return { label, unit: "%", value, show: (row) => percent(error(row), signed).replace(/\s%/, "") };
}

function Accuracy({ answer }: { answer: Calibration }) {
  const ofFile = usesConstantsFile(useSession().inputs);
  // Where its runs gave too few points, `calibrate` copies in the shipped constants' error on GPUs that they did not see.
  const isCopied = (name: string) =>
    JSON.stringify(answer.accuracy[name]) === JSON.stringify(answer.accuracy_elsewhere[name]);
  const rows = Object.entries(answer.accuracy).map(([name, errors]) => ({ name, ...errors }));
  if (rows.length === 0) return null;
  type Row = (typeof rows)[number];
  return (
    <Table<Row>
      title="Measured error"
      note="How far predictions were from measurements that the fit had not seen. Your edits do not change this table."
      rows={rows}
      columns={[
        { label: "Figure", kind: "short", value: (row) => figureNames[row.name] ?? row.name },
        errorColumn("Median", (row) => row.median),
        errorColumn("90th percentile", (row) => row.p90),
        { label: "Points", value: (row) => row.points },
        ...(ofFile
          ? [
              {
                label: "From",
                kind: "short" as const,
                value: (row: Row) => (isCopied(row.name) ? "public runs" : "your runs"),
              },
            ]
          : []),
      ]}
    />
  );
}

const pointColumns: Column<Calibration["points"][number]>[] = [
  { label: "Setup", kind: "long", value: (point) => point.name },
  { label: "Measured", unit: "tok/s", value: (point) => point.measured },
  { label: "Modelled", unit: "tok/s", value: (point) => point.modelled },
  errorColumn("Error", (point) => point.error, true),
];

function Constants({
  notes,
  blamed,
  complaint,
}: {
  notes: Calibration["constant_notes"];
  blamed?: string;
  complaint: string;
}) {
  const { inputs, set } = useSession();
  return (
    <Table
      title="Constants"
      note="Change one, and the calibration points and every other view follow."
      stacks
      rows={notes}
      rowKey={(note) => note.name}
      columns={[
        {
          label: "Constant",
          kind: "long",
          value: (note) => note.name,
          show: (note) => (
            <>
              <code>{note.name}</code> <span class="note">{note.unit}</span>
              <small>{note.description}</small>
            </>
          ),
        },
        {
          label: "Value",
          value: (note) => Number(inputs.set?.[note.name] ?? note.value),
          show: ({ name, value }) => (
            <TextBox
              label={name}
              value={inputs.set?.[name]}
              fallback={Number(value.toPrecision(4))}
              complaint={name === blamed ? complaint : undefined}
              onChange={(text) => set(name, text)}
            />
          ),
        },
        { label: "Unit", value: (note) => note.unit, csvOnly: true },
        { label: "Meaning", value: (note) => note.description, csvOnly: true },
      ]}
    />
  );
}

function Points({ answer }: { answer: Calibration }) {
  const ofFile = usesConstantsFile(useSession().inputs);
  const origin = "Thirteen measurements on desktop GPUs, from the vLLM cluster throughput calculator (the reference).";
  return (
    <Table
      key={ofFile}
      title="Calibration points"
      note={
        ofFile
          ? `${origin} They are no test of your file, which was fitted to other runs.`
          : `${origin} Each is modelled with the constants in use.`
      }
      folded={ofFile}
      columns={pointColumns}
      rows={answer.points}
    />
  );
}

/** The constants come first, and from the unedited answer, so that no edit moves its box or takes it away. */
export function CalibrationView() {
  const { planner, inputs } = useSession();
  const unedited = planner.ask("calibration", { ...inputs, set: undefined });
  const answer = planner.ask("calibration", inputs);
  const refusal = failed(answer) ? answer.error.message : "";
  const notes = failed(unedited) ? [] : unedited.constant_notes;
  const blamed = notes.find(({ name }) => inputs.set?.[name] && names(refusal, name))?.name;
  return (
    <>
      <ConstantSets answer={failed(unedited) ? undefined : unedited} />
      <div class="pair">
        <div class="constants">
          {notes.length > 0 && <Constants notes={notes} blamed={blamed} complaint={inPageWords(refusal)} />}
        </div>
        <div class="stack">
          <Edits />
          {failed(answer) ? (
            blamed ? (
              <p class="empty">Mend {blamed}, or undo it, to see the calibration points.</p>
            ) : (
              <Problem failure={answer} />
            )
          ) : (
            <>
              <Warnings warnings={answer.warnings} />
              <Accuracy answer={answer} />
              <Points answer={answer} />
            </>
          )}
        </div>
      </div>
    </>
  );
}
