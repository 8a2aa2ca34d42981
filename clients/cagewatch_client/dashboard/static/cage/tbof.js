// The newest window's Temporal Bag-of-Features, and what a model made of it and of those before.

import { colourOf, dot, make } from "../common.js";
import { clock, duration, number, percent, spaced } from "../live/words.js";
import { box, chart, label, remark } from "./chart.js";

/** @import { Happening } from "./daemon.js" */

export const WINDOWS = 60;
const CUE_PX = 76;
/** @type {Record<string, string>} */
const WITHHELD = {
  low_coverage: "too little of the window was observed",
  inactive: "the animal was still",
  unfamiliar: "this is unlike what the model was trained on",
};

/**
 * @param {Happening[]} windows One animal's, newest first.
 * @param {number} width
 */
export function tbof(windows, width) {
  if (!windows.length) return [remark("No window has been completed yet.")];
  const { time, data } = windows[0];
  const { histograms, settings } = data;
  const across = width < 480 ? 2 : 4;
  const each = Math.floor((width - 12 * (across - 1)) / across);
  const unit = settings.unit === "body" ? "bodies" : settings.unit;
  const cues = [
    bars("Step length", histograms.distance, settings.distance_bin, ` ${unit}`, each),
    bars("Change of step", histograms.distance_rate, settings.distance_rate_bin, ` ${unit}`, each),
    bars("Turn", histograms.pose_rate, settings.pose_rate_bin_deg, "°", each),
    pairs(histograms.pose_bigrams, settings.bigram_bins, each),
  ];
  const shift = ["pace", "turning", "turn_bias"]
    .filter((trait) => typeof data.shift?.[trait] === "number")
    .map((trait) => `${spaced(trait)} ${data.shift[trait] > 0 ? "+" : ""}${percent(data.shift[trait])}`);
  return [
    ...("trained_on" in data ? classes(windows, width) : []),
    make("div", { className: "cues" }, ...cues),
    remark(
      [
        `The ${duration(data.window_s)} up to ${clock(time, true)}, with ${duration(data.observed_s)} observed.`,
        shift.length ? `Against its own past: ${shift.join(", ")}.` : "",
        "trained_on" in data
          ? `The model was trained on ${data.trained_on}, and makes no diagnostic claim.`
          : "This arena has no model, so there is no class.",
      ].join(" "),
    ),
  ];
}

/**
 * The verdict, and each window's probabilities at its time. Where there are none, the hatching shows.
 * @param {Happening[]} windows
 * @param {number} width
 */
function classes(windows, width) {
  const { time: stop, data } = windows[0];
  const verdict = data.class
    ? `${data.class} (p = ${data.probabilities[data.class].toFixed(2)})`
    : `No class: ${WITHHELD[data.withheld] ?? "the model cannot tell"}`;
  const names = [...new Set(windows.flatMap((each) => Object.keys(each.data.probabilities ?? {})))].sort();
  const [spanS, height] = [WINDOWS * data.settings.chunk_s, 44];
  const columns = windows.flatMap(({ time, data: { probabilities } }) => {
    const left = width * (1 - (stop - time) / spanS - 1 / WINDOWS);
    if (!probabilities || left < -1) return [];
    let top = height;
    return names.map((name, index) => {
      const share = probabilities[name] ?? 0;
      top -= height * share;
      const look = {
        colour: colourOf(index),
        tip: `${clock(time, true)}: ${name} ${percent(share)}`,
      };
      return box([left, top, width / WINDOWS + 0.5, height * share], "bar", look);
    });
  });
  const key = names.map((name, index) => make("span", { className: "faint" }, dot(index), name));
  return [
    make(
      "div",
      { className: "row" },
      make("strong", { id: "verdict" }, verdict),
      make("span", { className: "push" }),
      ...key,
    ),
    chart("Classes over time", width, height + 16, [
      box([0, 0, width, height], "floor"),
      box([0, 0, width, height], "unwatched"),
      ...columns,
      label(0, height + 9, clock(stop - spanS)),
      label(width, height + 9, clock(stop), "end"),
    ]),
  ];
}

/**
 * @param {string} title
 * @param {number[]} counts The last bin takes all beyond it.
 * @param {number} bin
 * @param {string} unit
 * @param {number} width
 */
function bars(title, counts, bin, unit, width) {
  const [step, most] = [width / counts.length, Math.max(1, ...counts)];
  return cue(
    title,
    width,
    "0",
    `${number(bin * (counts.length - 1))}+${unit}`,
    counts.map((count, at) => {
      const height = (CUE_PX * count) / most;
      const tip = `From ${number(at * bin)}${unit}: ${count}`;
      return box([at * step, 16 + CUE_PX - height, step - Number(step > 4), height], "bar", { tip });
    }),
  );
}

/**
 * A turn across, and the next one upwards.
 * @param {number[]} counts
 * @param {number} bins
 * @param {number} width
 */
function pairs(counts, bins, width) {
  const [across, up, most] = [width / bins, CUE_PX / bins, Math.max(1, ...counts)];
  return cue(
    "Turn and next turn",
    width,
    "−180°",
    "180°",
    counts.flatMap((count, at) => {
      const [left, top] = [Math.floor(at / bins) * across, 16 + CUE_PX - ((at % bins) + 1) * up];
      return count ? box([left, top, across, up], "bar", { opacity: Math.sqrt(count / most) }) : [];
    }),
  );
}

/** @type {(title: string, width: number, from: string, to: string, shapes: Node[]) => Node} */
const cue = (title, width, from, to, shapes) =>
  chart(title, width, CUE_PX + 32, [
    label(0, 6, title),
    box([0, 16, width, CUE_PX], "floor"),
    ...shapes,
    label(0, CUE_PX + 25, from),
    label(width, CUE_PX + 25, to, "end"),
  ]);
