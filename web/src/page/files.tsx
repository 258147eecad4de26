import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../ui/layout";
import { failed } from "./answers";
import { example, type Inputs, withModel } from "./inputs";
import { inPageWords } from "./messages";
import { type Session, useSession } from "./session";

const limitBytes = 2 ** 20;

/** Throws for a file too large to be a config, or to go into a link. */
async function textOf(file: File): Promise<string> {
  if (file.size > limitBytes) throw new Error(`${file.name} is larger than the limit of 1 MiB. Is it the right file?`);
  if (file.size === 0) throw new Error(`${file.name} is empty.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  // Windows PowerShell saves UTF-16, after a byte-order mark.
  const text = new TextDecoder({ 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0] ?? 0]).decode(bytes);
  if (text.includes("\0")) throw new Error(`${file.name} is not text. Is it the right file?`);
  return text;
}

type FileKind = "model" | "constants";

/**
 * The changes that put a file to use. A constants file says what it is, and any other is `otherwise`.
 * Throws if the planner cannot read it, so that a wrong file never replaces a good one.
 */
export async function changesFor(file: File, { planner, inputs }: Session, otherwise: FileKind = "model") {
  const text = await textOf(file);
  const refusal = (message: string, standIn: string) =>
    new Error(inPageWords(message).replace(standIn, () => file.name));
  if (otherwise === "constants" || text.includes('"tokwatt-constants"')) {
    const answer = planner.ask("calibration", { constants_file: text });
    if (failed(answer)) throw refusal(answer.error.message, "constants.json");
    return { constants_file: text, constants_name: file.name, constants_aside: undefined } satisfies Inputs;
  }
  const answer = planner.ask("plan", { model_config: text, gpu: example.gpu, input_len: 1, output_len: 1 });
  if (failed(answer) && answer.error.kind === "input") {
    const { message } = answer.error;
    const isUnrelated = message.includes("has no field") && !/"(layers|hidden|parameters)"\s*:/.test(text);
    if (isUnrelated) throw new Error(`${file.name} is not a model's config.json: it has no model_type.`);
    throw refusal(message, "config.json");
  }
  return { ...withModel(inputs), model_config: text, config_name: file.name } satisfies Inputs;
}

/** Takes a JSON file by a click, the keyboard or a drop. */
export function FileDrop({ label, kind }: { label: string; kind: FileKind }) {
  const session = useSession();
  const [problem, setProblem] = useState("");
  useEffect(() => setProblem(""), [session.inputs]);
  async function take(file?: File) {
    try {
      if (file) session.go(await changesFor(file, session, kind));
    } catch (error) {
      setProblem(messageOf(error));
    }
  }
  return (
    <div class="wide">
      <label
        class="drop"
        onDrop={(event) => {
          event.preventDefault();
          event.stopPropagation();
          void take(event.dataTransfer?.files[0]);
        }}
      >
        {label}
        <input
          class="unseen"
          type="file"
          accept=".json,application/json"
          onChange={async ({ currentTarget: input }) => {
            await take(input.files?.[0]);
            input.value = "";
          }}
        />
      </label>
      {problem && (
        <small class="complaint" role="alert">
          {problem} Nothing was changed.
        </small>
      )}
    </div>
  );
}
