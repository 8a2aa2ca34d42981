// Activity and the ethogram, on one axis of time. What was not watched is hatched.

import { behaviorName, clock, day, duration, number, percent, spaced } from "../live/words.js";
import { box, chart, label, runs } from "./chart.js";

/** @import { History, Past } from "./daemon.js" */

/** In place of an animal's number: all the worms together. */
export const POOLED = -1;
const LEFT_PX = 72;
const AXIS_PX = 20;
const ROW_PX = 24;
const BARS_PX = 170;
const TICK_PX = 60;
const TICKS_MIN = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 7200, 14400];
const LONGEST_NAME = 11;

/**
 * The seconds of a bin in which it was known whether the animal moved.
 * @param {Past} past
 * @param {number} bin
 */
export function watchedS(past, bin) {
  return past.distance[bin] === null ? 0 : past.observed_s[bin] + past.hidden_s[bin];
}

/**
 * Distance for each watched minute, so that a bin that was watched in part is not taken for a quiet one.
 * @param {History} history
 * @param {Past} past
 * @param {number} width
 */
export function activity(history, past, width) {
  const [x, step] = scaleOf(history, width);
  const rates = past.distance.map((far, bin) =>
    watchedS(past, bin) ? (60 * (far ?? 0)) / watchedS(past, bin) : null,
  );
  const most = Number(Math.max(1, ...rates.map((rate) => 1.06 * (rate ?? 0))).toPrecision(2));
  const [top, unit] = [18, `${history.unit}/min`];
  const bars = rates.flatMap((rate, bin) => {
    if (rate === null) return [];
    const [time, height] = [history.start + bin * history.bin_s, Math.max((BARS_PX * rate) / most, 1)];
    const tip = `${day(time)} ${clock(time)}: ${number(rate)} ${unit}, ${duration(watchedS(past, bin))} watched`;
    const opacity = watchedS(past, bin) < history.bin_s / 2 ? 0.5 : 1;
    return box([x(time), top + BARS_PX - height, step - Number(step > 6), height], "bar", { tip, opacity });
  });
  return chart("Activity", width, top + BARS_PX + AXIS_PX, [
    ...backdrop(
      history,
      width,
      top,
      BARS_PX,
      rates.map((rate) => rate === null),
    ),
    ...[0, 0.5, 1].flatMap((share) => [
      box([LEFT_PX, top + BARS_PX * (1 - share), width - LEFT_PX, 1], "rule"),
      label(LEFT_PX - 6, top + BARS_PX * (1 - share), number(most * share), "end"),
    ]),
    label(LEFT_PX - 6, 3, unit, "end"),
    ...bars,
    ...history.gaps
      .filter((gap) => gap.cause === "maintenance")
      .map(({ start, stop }) =>
        box([x(start), top - 6, Math.max(x(stop ?? history.stop) - x(start), 2), 4], "serviced", {
          tip: "Maintenance",
        }),
      ),
    ...axis(history, width, top + BARS_PX),
  ]);
}

/**
 * A row for each behavior, filled by its share of the time in which the camera worked.
 * @param {History} history
 * @param {Past} past
 * @param {number} width
 */
export function ethogram(history, past, width) {
  const [x, step] = scaleOf(history, width);
  const unseen = { hidden: past.hidden_s, "not found": past.absent_s, disturbed: past.disturbed_s };
  const filmed = past.observed_s.map((seconds, bin) =>
    Object.values(unseen).reduce((sum, row) => sum + row[bin], seconds),
  );
  const rows = [
    ...Object.entries(past.behaviors).map(([kind, seconds]) => ({ kind, seconds, look: "bar" })),
    ...Object.entries(unseen).map(([kind, seconds]) => ({ kind, seconds, look: "unseen" })),
  ].filter(({ seconds, look }) => look === "bar" || seconds.some(Boolean));
  const shapes = rows.flatMap(({ kind, seconds, look }, row) => {
    const [name, top, height] = [
      kind.startsWith("learned:") ? behaviorName(kind) : spaced(kind),
      row * ROW_PX,
      ROW_PX - 4,
    ];
    const short = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
    const full =
      past.animal === POOLED ? Math.max(...seconds.map((spent, bin) => spent / filmed[bin] || 0)) : 1;
    const bars = seconds.flatMap((spent, bin) => {
      if (!spent || !filmed[bin]) return [];
      const [time, share] = [history.start + bin * history.bin_s, Math.min(spent / filmed[bin], 1)];
      const tip = `${day(time)} ${clock(time)}: ${name} for ${duration(spent)} (${percent(share)})`;
      const filled = Math.max((height * share) / Math.min(full, 1), 1);
      return box([x(time), top + height - filled, step - Number(step > 6), filled], look, { tip });
    });
    const unknown = filmed.map((total) => !total);
    return [
      label(LEFT_PX - 6, top + height / 2, short, "end"),
      ...backdrop(history, width, top, height, unknown),
      ...bars,
    ];
  });
  const bottom = rows.length * ROW_PX - 4;
  return chart("Ethogram", width, bottom + AXIS_PX, [...shapes, ...axis(history, width, bottom)]);
}

/**
 * From a time to a place, and the width of a bin.
 * @param {History} history
 * @param {number} width
 * @returns {[(time: number) => number, number]}
 */
function scaleOf({ start, stop, bin_s }, width) {
  const perS = (width - LEFT_PX) / (stop - start);
  return [(time) => LEFT_PX + perS * (Math.min(Math.max(time, start), stop) - start), perS * bin_s];
}

/**
 * @param {History} history
 * @param {number} width
 * @param {number} top
 * @param {number} height
 * @param {boolean[]} unknown By bin.
 */
function backdrop(history, width, top, height, unknown) {
  const [x, step] = scaleOf(history, width);
  return [
    box([LEFT_PX, top, width - LEFT_PX, height], "floor"),
    ...history.dark.map(([from, to]) => box([x(from), top, x(to) - x(from), height], "dark")),
    ...runs(unknown).map(([first, end]) =>
      box([LEFT_PX + first * step, top, (end - first) * step, height], "unwatched", { tip: "Not watched" }),
    ),
  ];
}

/**
 * @param {History} history
 * @param {number} width
 * @param {number} top
 */
function axis(history, width, top) {
  const [x] = scaleOf(history, width);
  const leastMin = ((history.stop - history.start) / 60) * (TICK_PX / (width - LEFT_PX));
  const everyMin = TICKS_MIN.find((minutes) => minutes >= leastMin) ?? Math.max(...TICKS_MIN);
  const tick = new Date(1000 * history.start);
  const shapes = [];
  for (
    tick.setHours(0, 0, 0, 0);
    +tick / 1000 < history.stop;
    tick.setMinutes(tick.getMinutes() + everyMin)
  ) {
    const time = +tick / 1000;
    if (time < history.start || x(time) > width - 10) continue;
    const text = tick.getHours() || tick.getMinutes() ? clock(time) : day(time);
    shapes.push(box([x(time), top, 1, 4], "unseen"), label(x(time), top + 12, text, "middle"));
  }
  return shapes;
}
