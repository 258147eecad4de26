// What uPlot does not draw: bands, rules, shaped markers and intervals.
import uPlot from "uplot";
import type { Palette } from "../theme";
import { type ChartSpec, colourName, hasMarkers, markerPath, type Series } from "./spec";

/** The plot's canvas in CSS pixels, with the origin at the plot area's corner. */
interface Sheet {
  pen: CanvasRenderingContext2D;
  palette: Palette;
  width: number;
  height: number;
  x: (value: number) => number;
  y: (value: number) => number;
}

function onSheet(plot: uPlot, palette: Palette, draw: (sheet: Sheet) => void) {
  const { ctx: pen, bbox } = plot;
  const ratio = uPlot.pxRatio;
  pen.save();
  pen.setTransform(ratio, 0, 0, ratio, bbox.left, bbox.top);
  pen.font = "500 11px Inter, sans-serif";
  pen.textAlign = "left";
  pen.textBaseline = "middle";
  pen.lineJoin = "round";
  pen.setLineDash([]);
  const [x, y] = [(value: number) => plot.valToPos(value, "x"), (value: number) => plot.valToPos(value, "y")];
  draw({ pen, palette, width: bbox.width / ratio, height: bbox.height / ratio, x, y });
  pen.restore();
}

function stroke(pen: CanvasRenderingContext2D, colour: string, width: number, points: [number, number][]) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

/** Text with a halo, so that it reads over a line. */
function caption({ pen, palette }: Sheet, text: string, x: number, y: number, colour: string) {
  pen.setLineDash([]);
  pen.strokeStyle = palette("card");
  pen.lineWidth = 4;
  pen.strokeText(text, x, y);
  pen.fillStyle = colour;
  pen.fillText(text, x, y);
}

function drawRules(sheet: Sheet, spec: ChartSpec) {
  const { pen, palette, width, height } = sheet;
  const taken: { left: number; right: number; row: number }[] = [];
  const captions: (() => void)[] = [];
  const upright = (spec.rules ?? []).filter(
    (rule) => rule.axis === "x" && sheet.x(rule.value) >= 0 && sheet.x(rule.value) <= width,
  );
  const crowded = upright.length > 1 && upright.length * 170 > width;
  for (const rule of spec.rules ?? []) {
    const colour = palette(rule.strong ? "ink" : "muted");
    const at = Math.round(sheet[rule.axis](rule.value)) + 0.5;
    if (at < 0 || at > (rule.axis === "x" ? width : height) + 1) continue;
    // In a crowd, "power flat, 60 s" keeps only its figure.
    const label = !rule.strong && crowded ? (rule.label.split(", ").at(-1) ?? "") : rule.label;
    const size = pen.measureText(label).width;
    pen.setLineDash(rule.strong ? [] : [4, 3]);
    if (rule.axis === "y") {
      stroke(pen, colour, 1, [
        [0, at],
        [width, at],
      ]);
      captions.push(() => caption(sheet, label, 4, at - 8, colour));
      continue;
    }
    stroke(pen, colour, 1, [
      [at, 0],
      [at, height],
    ]);
    const left = at + 5 + size > width ? Math.max(at - 5 - size, 0) : at + 5;
    const free = (row: number) => !taken.some((t) => t.row === row && t.left < left + size + 4 && left < t.right + 4);
    const row = (rule.strong ? [0, 1, 2, 3] : [0]).find(free);
    if (row === undefined) continue;
    taken.push({ left, right: left + size, row });
    captions.push(() => caption(sheet, label, left, rule.strong ? 7 + 14 * row : height - 9, colour));
  }
  for (const draw of captions) draw();
  for (const { value, crossing } of spec.rules ?? []) {
    if (crossing !== undefined)
      drawMarkers(sheet, { label: "", x: [value], y: [crossing], style: "dots", colour: "ink" });
  }
}

function drawMarkers({ pen, palette, x, y }: Sheet, series: Series) {
  const colour = palette(colourName(series));
  const shape = new Path2D(markerPath(series));
  const points = series.x.flatMap((value, index) => {
    const height = series.y[index];
    return typeof height === "number" ? [{ at: [x(value), y(height)] as [number, number], index }] : [];
  });
  // In the order given: an overloaded server's latency climbs while its throughput falls back.
  if (series.style === "points")
    stroke(
      pen,
      colour,
      1.75,
      points.map((point) => point.at),
    );
  for (const { at, index } of points) {
    const [low, high] = [series.low?.[index], series.high?.[index]];
    if (typeof low === "number" && typeof high === "number") {
      const cap = (value: number): [number, number][] => [0, -6, 6, 0].map((offset) => [at[0] + offset, y(value)]);
      stroke(pen, colour, 1.25, [...cap(low), ...cap(high)]);
    }
    const hollow = series.style === "rings";
    pen.save();
    pen.translate(...at);
    pen.fillStyle = hollow ? palette("card") : colour;
    pen.strokeStyle = hollow ? colour : palette("card");
    pen.lineWidth = hollow ? 1.5 : 1;
    pen.fill(shape);
    pen.stroke(shape);
    pen.restore();
  }
}

/** Writes each point's name beside it, where that covers no other point or name. Later series come first. */
function drawNames(sheet: Sheet, spec: ChartSpec) {
  const points = [...spec.series]
    .reverse()
    .flatMap(({ names, x, y }) =>
      (names ?? []).map((name, at) => ({ name, left: sheet.x(Number(x[at])) - 4, y: sheet.y(y[at] ?? NaN), size: 8 })),
    );
  for (const point of points) {
    const size = sheet.pen.measureText(point.name).width;
    const covers = (left: number, other: typeof point) =>
      other !== point && Math.abs(other.y - point.y) < 10 && other.left < left + size && left < other.left + other.size;
    const left = [point.left + 12, point.left - 4 - size].find(
      (place) => place > 0 && place + size < sheet.width + 14 && !points.some((other) => covers(place, other)),
    );
    if (left === undefined) continue;
    Object.assign(point, { left: Math.min(left, point.left), size: size + 12 });
    caption(sheet, point.name, left, point.y, sheet.palette("muted"));
  }
}

/** From the top down, each label moves clear of the one before. */
function drawEndLabels(sheet: Sheet, spec: ChartSpec) {
  const ends = spec.series.flatMap(({ label, x, y }) => {
    const last = y.reduce<number>((found, value, index) => (value === null ? found : index), -1);
    return last < 0 ? [] : [{ label, x: sheet.x(Number(x[last])) + 4, y: sheet.y(Number(y[last])) }];
  });
  ends.sort((a, b) => a.y - b.y);
  ends.forEach((end, index) => {
    for (const above of ends.slice(0, index)) if (Math.abs(above.x - end.x) < 20) end.y = Math.max(end.y, above.y + 11);
    caption(sheet, end.label, end.x, end.y, sheet.palette("muted"));
  });
}

export function drawBands(plot: uPlot, spec: ChartSpec, palette: Palette) {
  onSheet(plot, palette, ({ pen, width, height, x }) => {
    for (const band of spec.bands ?? []) {
      const [left, right] = [Math.max(0, x(band.from)), Math.min(width, x(band.to))];
      if (right <= left) continue;
      pen.fillStyle = palette(band.colour);
      pen.globalAlpha = 0.09;
      pen.fillRect(left, 0, Math.max(0.5, right - left - 1), height);
      pen.globalAlpha = 1;
      if (!band.label) continue;
      pen.fillRect(left, -3, Math.max(0.5, right - left - 1), 3);
      pen.fillStyle = palette("muted");
      if (pen.measureText(band.label).width < right - left - 3) pen.fillText(band.label, left, -11);
    }
  });
}

export function drawMarks(plot: uPlot, spec: ChartSpec, palette: Palette) {
  onSheet(plot, palette, (sheet) => {
    drawRules(sheet, spec);
    spec.series.filter(hasMarkers).forEach((series, index, all) => {
      // Unjoined points on the same few ticks stand side by side, so that none hides another.
      const shift = spec.x.ticks?.length && series.style !== "points" ? 7 * (index - (all.length - 1) / 2) : 0;
      drawMarkers({ ...sheet, x: (value) => sheet.x(value) + shift }, series);
    });
    if (spec.labelEnds) drawEndLabels(sheet, spec);
    drawNames(sheet, spec);
  });
}
