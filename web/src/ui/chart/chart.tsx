import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type uPlot from "uplot";
import { CsvButton } from "../buttons";
import { type CsvCell, heading } from "../csv";
import { Card } from "../layout";
import { exact, figure } from "../numbers";
import { useTheme } from "../theme";
import { alignedData, createPlot, type PlotProps, structureOf } from "./plot";
import { type ChartSpec, colourName, hasMarkers, markerPath, type Series } from "./spec";
import "./chart.css";

function Swatch({ series }: { series: Series }) {
  const colour = `var(--${colourName(series)})`;
  const { style } = series;
  return (
    <svg class="swatch" width="14" height="10" viewBox="-7 -5 14 10" aria-hidden="true">
      {hasMarkers(series) ? (
        <path d={markerPath(series)} fill={style === "rings" ? "none" : colour} stroke={colour} />
      ) : (
        <path
          d="M-7 0h14"
          stroke={colour}
          stroke-width={style === "area" ? 8 : 2.5}
          stroke-dasharray={style === "dashed" ? "5 4" : undefined}
          opacity={style === "faint" ? 0.35 : 1}
        />
      )}
    </svg>
  );
}

export function Legend({ series }: { series: Series[] }) {
  return (
    <ul class="legend">
      {series
        .filter((one) => one.label && one.x.length > 0)
        .map((one) => (
          <li>
            <Swatch series={one} />
            {one.label}
          </li>
        ))}
    </ul>
  );
}

/** Every value at one x. */
function Readout({ spec, x }: { spec: ChartSpec; x: number }) {
  const line = (series: Series, index: number) => (
    <>
      <span>
        <Swatch series={series} />
        {series.names?.[index] ?? series.label}
      </span>
      <span class="number">
        {figure(series.y[index])}
        {typeof series.low?.[index] === "number" &&
          ` (${figure(series.low[index])} to ${figure(series.high?.[index])})`}{" "}
        {spec.y.unit}
      </span>
    </>
  );
  const lines = spec.series.flatMap((series) =>
    series.x.flatMap((at, index) =>
      at === x && series.label && series.y[index] !== null ? [line(series, index)] : [],
    ),
  );
  return (
    <>
      <strong>
        {exact(x, 4)} {spec.x.unit}
      </strong>
      {lines.slice(0, 12)}
    </>
  );
}

/** Keeps a plot in `frame`. It draws once a frame at most, however often its values change. */
function usePlot(props: PlotProps, onHover: (index?: number) => void) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const latest = useRef(props);
  latest.current = props;
  const structure = useTheme() + structureOf(props);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      const [made, width] = [plot.current, frame.current?.clientWidth];
      if (made && width && width !== made.width) made.setSize({ width, height: made.height });
    });
    if (frame.current) observer.observe(frame.current);
    return () => {
      observer.disconnect();
      plot.current?.destroy();
      plot.current = undefined;
    };
  }, [structure]);
  useLayoutEffect(() => {
    const request = requestAnimationFrame(() => {
      if (plot.current) plot.current.setData(alignedData(props.spec));
      else if (frame.current) plot.current = createPlot(frame.current, () => latest.current, onHover);
    });
    return () => cancelAnimationFrame(request);
  }, [structure, props.spec, props.view]);
  return { frame, plot };
}

/** A plot with a readout, which follows the pointer or the arrow keys. */
export function Plot(props: PlotProps) {
  const { spec, onPick } = props;
  const [index, setIndex] = useState<number>();
  const { frame, plot } = usePlot(props, setIndex);

  const x = index === undefined ? undefined : plot.current?.data[0][index];
  function onKeyDown(event: KeyboardEvent) {
    if (!plot.current) return;
    if (event.key === "Enter" && x !== undefined) onPick?.(x);
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    const [first = 0, last = 0] = plot.current.series[0]?.idxs ?? [];
    const next = index === undefined ? first : index + direction * Math.max(1, Math.floor((last - first) / 60));
    const target = plot.current.data[0][Math.min(last, Math.max(first, next))];
    if (target !== undefined) plot.current.setCursor({ left: Math.max(0, plot.current.valToPos(target, "x")), top: 0 });
  }

  const onLeft = (plot.current?.cursor.left ?? 0) < (plot.current?.width ?? 0) / 2 - 40;
  return (
    <div
      ref={frame}
      class={onPick ? "plot picks" : "plot"}
      style={{ height: props.height ?? 250 }}
      tabIndex={0}
      role="group"
      aria-roledescription="chart"
      aria-label={`${heading(spec.y.label, spec.y.unit)} against ${heading(spec.x.label, spec.x.unit)}. The arrow keys read it.`}
      onKeyDown={onKeyDown}
      onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
    >
      <div class="readout" aria-live="polite" style={onLeft ? { right: 16 } : { left: 70 }}>
        {x !== undefined && <Readout spec={spec} x={x} />}
      </div>
    </div>
  );
}

function chartRows(spec: ChartSpec): CsvCell[][] {
  const intervals = spec.series.some((series) => series.low?.length);
  const named = spec.series.some((series) => series.names?.length);
  const row = (cells: CsvCell[], interval: CsvCell[], name: CsvCell) => [
    ...cells,
    ...(intervals ? interval : []),
    ...(named ? [name] : []),
  ];
  return [
    row(["Series", heading(spec.x.label, spec.x.unit), heading(spec.y.label, spec.y.unit)], ["Low", "High"], "Point"),
    ...spec.series
      .filter((series) => series.label)
      .flatMap(({ label, names, x, y, low, high }) =>
        x.map((at, index) => row([label, at, y[index]], [low?.[index], high?.[index]], names?.[index])),
      ),
  ];
}

export function Chart(props: PlotProps & { actions?: ComponentChildren }) {
  const { spec } = props;
  return (
    <Card
      title={spec.title}
      note={spec.note}
      actions={
        <>
          {props.actions}
          <CsvButton title={spec.title} rows={() => chartRows(spec)} />
        </>
      }
    >
      {!spec.labelEnds && (spec.series.length > 1 || spec.series[0]?.style === "rings") && (
        <Legend series={spec.series} />
      )}
      <Plot {...props} />
    </Card>
  );
}
