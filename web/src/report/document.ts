// A report as src/report/document_html.cpp writes it.
import type { ChartSpec } from "../ui/chart/spec";
import type { Tone } from "../ui/layout";

export interface Cell {
  text: string;
  value: number | null;
  low: number | null;
  high: number | null;
  detail: string;
  detail_value: number | null;
  tone: Tone;
}

export interface DataTable {
  title: string;
  note: string;
  columns: { label: string; unit: string; kind: "number" | "short" | "long"; detail_label: string }[];
  rows: Cell[][];
  folded: boolean;
}

export interface Stretch {
  from_s: number;
  to_s: number;
  label: string;
}

export interface TimeCharts {
  title: string;
  note: string;
  time_s: number[];
  panels: ChartSpec[];
  levels: Stretch[];
  phases: Stretch[];
}

export interface Verdict {
  tone: Tone;
  word: string;
  title: string;
  note: string;
  figures: { label: string; unit: string; figure: Cell }[];
  findings: { subject: string; detail: string; remedy: string }[];
}

export interface Facts {
  title: string;
  entries: [name: string, value: string][];
  folded: boolean;
}

export type Block =
  | ({ kind: "verdict" } & Verdict)
  | ({ kind: "table" } & DataTable)
  | ({ kind: "chart" } & ChartSpec)
  | ({ kind: "time" } & TimeCharts)
  | ({ kind: "facts" } & Facts)
  | { kind: "remark"; text: string; tone: Tone };

export interface Section {
  title: string;
  blocks: Block[];
}

export interface Report {
  title: string;
  subtitle: string;
  sections: Section[];
  markdown: string;
}
