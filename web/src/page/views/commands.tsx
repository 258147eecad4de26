import { CopyButton } from "../../ui/buttons";
import { Card } from "../../ui/layout";
import type { Commands, Launch } from "../answers";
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

export function CommandCard(props: { commands: Commands; launch: Launch; note?: string; search?: string }) {
  const { inputs } = useSession();
  const files = [
    usesConfig(inputs) && `${configName(inputs)} saved as config.json`,
    usesConstantsFile(inputs) && `${constantsName(inputs)} saved as constants.json`,
  ].filter(Boolean);
  const severalNodes = props.launch.some(({ box }) => box > 0);
  const notes = [props.note, files.length > 0 && `Run them beside ${files.join(" and ")}.`];
  return (
    <Card title="Commands" note={notes.filter(Boolean).join(" ")}>
      {props.launch.map(({ box, command }) => (
        <CommandLine label={severalNodes ? `Serve it, on node ${box}` : "Serve it"} command={command} />
      ))}
      <CommandLine label="Measure it" command={props.commands.measure} />
      <CommandLine label="Repeat this in a terminal" command={props.search ?? props.commands.plan} />
    </Card>
  );
}
