// A figure against what has been spent: accuracy with its interval, or the count of finds.

import { svg } from "./dom.js";
import { number, percent } from "./format.js";

const [WIDTH, HEIGHT] = [480, 250];
const [LEFT, RIGHT, TOP, BOTTOM] = [46, WIDTH - 26, 10, HEIGHT - 26];
// Steps that read well on a clock, and well enough in money.
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 18000, 36000];

/** `curve` holds { spent, value, low, high }, and `spell` writes an amount spent. */
export function accuracyChart(curve, spell) {
  const last = curve.at(-1);
  const floor = Math.min(0.8, Math.floor(5 * Math.min(...curve.map(({ low }) => low))) / 5);
  const summary = `Accuracy is ${percent(last.value)} after ${spell(last.spent)}`;
  return chart(curve, spell, summary, { floor, ceiling: 1, write: percent });
}

/** `curve` holds { spent, found }. */
export function findsChart(curve, spell) {
  const points = [{ spent: 0, found: 0 }, ...curve].map(({ spent, found }) => ({
    spent,
    value: found,
    low: found,
    high: found,
  }));
  const { spent, value } = points.at(-1);
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(1, value / 4)));
  const ceiling = 4 * magnitude * Math.max(1, Math.ceil(value / 4 / magnitude));
  const summary = `${number(value)} found after ${spell(spent)}`;
  return chart(points, spell, summary, { floor: 0, ceiling, write: number });
}

function chart(curve, spell, summary, { floor, ceiling, write }) {
  const last = curve.at(-1);
  const most = last.spent || 1;
  const x = (spent) => LEFT + ((RIGHT - LEFT) * spent) / most;
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * (value - floor)) / (ceiling - floor);
  const points = (field) => curve.map((point) => `${x(point.spent)},${y(point[field])}`);
  const step = STEPS.find((size) => most / size < 6) ?? 36000 * Math.ceil(most / 180000);
  const levels = [0, 1, 2, 3, 4].map((line) => floor + ((ceiling - floor) * line) / 4);
  const amounts = Array.from({ length: Math.floor(most / step) + 1 }, (_, tick) => tick * step);
  const label = (at, anchor, text) => svg("text", { ...at, "text-anchor": anchor }, text);
  const end = x(last.spent);
  return svg(
    "svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
    levels.map((level) => svg("line.rule", { x1: LEFT, x2: RIGHT, y1: y(level), y2: y(level) })),
    levels.map((level) => label({ x: LEFT - 6, y: y(level) + 4 }, "end", write(level))),
    amounts.map((spent) => label({ x: x(spent), y: HEIGHT - 6 }, "middle", spell(spent))),
    svg("polygon.band", { points: [...points("high"), ...points("low").reverse()].join(" ") }),
    svg("polyline.line", { points: points("value").join(" ") }),
    svg("line.interval", { x1: end, x2: end, y1: y(last.low), y2: y(last.high) }),
    svg("circle", { cx: end, cy: y(last.value), r: 4 }),
  );
}
