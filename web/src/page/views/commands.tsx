import { CopyButton } from "../../ui/buttons";
import { Card } from "../../ui/layout";
import type { Commands, Launch, Pools } from "../answers";
import { configName, constantsName, usesConfig, usesConstantsFile } from "../inputs";
import { useSession } from "../session";

function CommandLine({ label, command }: { label: string; command: string }) {
  // A line may break between one flag and the next, never at a flag's own dashes.
  const flags = command.split(/ (?=--)/).flatMap((flag, index) => [index > 0 && " ", <span>{flag}</span>]);
  return (
    <div class="command">
      <p class="note">{label}</p>
      <CopyButton quiet label="Copy" name={`Copy the command: ${label}`} text={() => command} />
      <pre>{flags}</pre>
    </div>
  );
}

/** More than this would push the rest of the page out of sight. */
const mostStepsShown = 3;

function LaunchSteps({ launch }: { launch: Launch }) {
  const severalNodes = launch.some(({ box }) => box > 0);
  const lines = launch.map(({ box, command }) => (
    <CommandLine label={severalNodes ? `Serve it, on node ${box}` : "Serve it"} command={command} />
  ));
  if (launch.length <= mostStepsShown) return <>{lines}</>;
  return (
    <>
      {lines[0]}
      <details>
        <summary>The other {launch.length - 1} commands that serve it</summary>
        <div class="stack">{lines.slice(1)}</div>
      </details>
    </>
  );
}

export function CommandCard(props: {
  commands: Commands;
  launch: Launch;
  pools?: Pools | null;
  note?: string;
  search?: string;
}) {
  const { inputs } = useSession();
  const files = [
    usesConfig(inputs) && `${configName(inputs)} saved as config.json`,
    usesConstantsFile(inputs) && `${constantsName(inputs)} saved as constants.json`,
  ].filter(Boolean);
  const { commands, pools } = props;
  const limits = pools
    ? { "the prefill GPUs": pools.prefill.commands, "the decode GPUs": pools.decode.commands }
    : { "the GPUs": commands };
  const notes = [props.note, files.length > 0 && `Run them beside ${files.join(" and ")}.`];
  return (
    <Card title="Commands" note={notes.filter(Boolean).join(" ")}>
      {Object.entries(limits).map(
        ([gpus, { power_limit }]) =>
          power_limit && <CommandLine label={`Limit the power of ${gpus}`} command={power_limit} />,
      )}
      <LaunchSteps launch={props.launch} />
      <CommandLine label="Measure it" command={props.commands.measure} />
      <CommandLine label="Repeat this in a terminal" command={props.search ?? props.commands.plan} />
    </Card>
  );
}
