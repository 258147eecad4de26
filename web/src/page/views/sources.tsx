import { Table } from "../../ui/table";
import type { Entry } from "../catalog";
import { useKind } from "../fields";
import { useSession } from "../session";

/** The host; on a site that holds many people's work, the repository. */
function siteOf(address: string): string {
  const [host = "", ...path] = address.replace(/^https:\/\/(www\.)?/, "").split("/");
  return host === "github.com" || host === "huggingface.co" ? path.slice(0, 2).join("/") : host;
}

/** An entry's source, with each web address as a link. */
export function SourceLinks({ entry }: { entry: Entry }) {
  const parts = (entry.source ?? "").split(/(https:\/\/[^\s,;]+)/);
  return (
    <>
      {parts.map((part) =>
        part.startsWith("https://") ? (
          <a class="source" href={part} title={part} target="_blank" rel="noreferrer">
            {siteOf(part)}
          </a>
        ) : (
          part
        ),
      )}
    </>
  );
}

export function SourcesView() {
  const { entries, version } = useSession().planner.catalog;
  const [kind, kindSwitch] = useKind();
  return (
    <Table
      title="Sources"
      note={`The catalog of tokwatt ${version}, and how each source was read.`}
      controls={kindSwitch}
      stacks
      rows={entries[kind]}
      columns={[
        {
          label: "Part",
          kind: "short",
          value: (entry) => entry.name ?? entry.id,
          show: (entry) => (
            <>
              {entry.name ?? entry.id} {Boolean(entry.not_modelled) && <span class="badge">not modelled</span>}
              <small>{entry.id}</small>
            </>
          ),
        },
        { label: "Note", kind: "long", value: (entry) => [entry.not_modelled, entry.note].filter(Boolean).join(" ") },
        {
          label: "Source",
          kind: "long",
          value: (entry) => entry.source,
          show: (entry) => <SourceLinks entry={entry} />,
        },
      ]}
    />
  );
}
