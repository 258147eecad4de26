import { Chart } from "../ui/chart/chart";
import { Card, Figure, Notice, Prose } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import type { Block, Cell, DataTable, Facts, Verdict } from "./document";
import { TimeView } from "./time";

function VerdictView({ tone, word, title, note, figures, findings }: Verdict) {
  return (
    <div class={`card verdict ${tone}`}>
      <h3>
        <span class="badge">{word}</span> {title}
      </h3>
      {figures.length > 0 && (
        <dl class="figures">
          {figures.map(({ label, unit, figure }) => (
            <Figure label={label} text={figure.text} unit={unit} note={figure.detail} value={figure.value} />
          ))}
        </dl>
      )}
      {note && <p class="note">{note}</p>}
      {findings.map(({ subject, detail, remedy }) => (
        <Notice>
          <b>{subject}.</b> {detail}
          <p class="muted">
            <Prose text={remedy} />
          </p>
        </Notice>
      ))}
    </div>
  );
}

function CellView({ cell }: { cell?: Cell }) {
  return (
    <>
      {cell?.tone === "plain" ? cell.text : <span class={`badge ${cell?.tone}`}>{cell?.text}</span>}
      {cell?.detail && <small>{cell.detail}</small>}
    </>
  );
}

function TableView({ title, note, columns, rows, folded }: DataTable) {
  const described = columns.flatMap((column, at): Column<Cell[]>[] => {
    const shown: Column<Cell[]> = {
      ...column,
      // The row's name stays in sight while its figures scroll.
      kind: at === 0 && column.kind === "short" ? "name" : column.kind,
      value: (row) =>
        column.kind === "number" ? row[at]?.value : [row[at]?.text, row[at]?.detail].filter(Boolean).join(" · "),
      show: (row) => <CellView cell={row[at]} />,
    };
    const beside = (label: string, field: "low" | "high" | "detail_value" | "detail"): Column<Cell[]> => ({
      label: `${column.label}, ${label}`,
      unit: field === "low" || field === "high" ? column.unit : undefined,
      value: (row) => row[at]?.[field],
      csvOnly: true,
    });
    const any = (field: "low" | "detail_value") => rows.some((row) => typeof row[at]?.[field] === "number");
    if (any("low")) return [shown, beside("low", "low"), beside("high", "high")];
    if (any("detail_value")) return [shown, beside(column.detail_label, "detail_value")];
    const hasSmallPrint = column.kind === "number" && rows.some((row) => row[at]?.detail);
    return hasSmallPrint ? [shown, beside("note", "detail")] : [shown];
  });
  return <Table title={title} note={note} columns={described} rows={rows} folded={folded} />;
}

function FactsView({ title, entries, folded }: Facts) {
  return (
    <Card title={title} folded={folded}>
      <dl class="facts">
        {entries.map(([name, value]) => (
          <>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </>
        ))}
      </dl>
    </Card>
  );
}

export function BlockView({ block }: { block: Block }) {
  switch (block.kind) {
    case "verdict":
      return <VerdictView {...block} />;
    case "table":
      return <TableView {...block} />;
    case "chart":
      return <Chart spec={block} />;
    case "time":
      return <TimeView {...block} />;
    case "facts":
      return <FactsView {...block} />;
    case "remark":
      return block.tone === "plain" ? (
        <p class="muted">
          <Prose text={block.text} />
        </p>
      ) : (
        <Notice tone={block.tone}>{block.text}</Notice>
      );
  }
}
