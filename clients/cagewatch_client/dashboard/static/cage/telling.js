// An event in words.

import { duration, number, percent, spaced } from "../live/words.js";

/** The kinds that come every few seconds. */
export const ROUTINE = [
  ...["moving", "immobile", "freezing", "contact", "following", "rotation"],
  ...["zone_enter", "zone_exit", "bout_start", "bout_end", "pulse_end"],
  ...["lost", "found", "doubtful_split"],
  ...["forward", "reversal", "paused", "omega_turn", "coil", "head_corrected"],
];
const GRAVE = ["camera_down", "scene_lost", "welfare"];
/** @type {Record<string, string>} */
const NOUNS = { forward: "forward run", paused: "pause" };

/** @type {Record<string, (data: Record<string, any>) => [string, string?]>} */
const TELLINGS = {
  note: (data) => ["Note", data.text],
  maintenance: () => ["Maintenance began"],
  maintenance_ended: (data) => [
    "Maintenance ended",
    `${spaced(data.reason)} after ${duration(data.duration_s)}`,
  ],
  camera_down: (data) => ["Camera down", data.reason],
  camera_up: (data) => ["Camera up", `after ${duration(data.down_s)}`],
  scene_started: () => ["New scene", "places count from this picture"],
  scene_found: (data) => ["Scene recognised", `the camera had moved ${number(data.shift_px)} px`],
  scene_lost: () => ["Scene lost", "places may be shifted from here on"],
  found: () => ["In sight"],
  lost: (data) => ["Out of sight", data.state],
  worm_entered: () => ["Came into view"],
  worm_left: () => ["Gone from view"],
  worm_lost: () => ["Track lost"],
  worm_recovered: () => ["Track recovered"],
  head_corrected: () => ["Head and tail swapped", "they had been mistaken"],
  rotation: (data) => ["Rotation", data.direction === "cw" ? "clockwise" : "anticlockwise"],
  lighting: (data) => ["Lighting", data.change],
  zone_enter: (data) => ["Entered", data.zone],
  zone_exit: (data) => ["Left", `${data.zone} after ${duration(data.duration_s)}`],
  welfare: (data) => ["Low activity", `${percent(data.share)} of the usual over ${duration(data.span_s)}`],
  change: (data) => [`Change in ${spaced(data.trait)}`, `by ${percent(data.by)}`],
  disturbed: (data) => (data.active ? ["Disturbed"] : ["Calm again", `after ${duration(data.duration_s)}`]),
};

/**
 * A kind without words of its own shows its fields, so that no event is ever hidden.
 * @param {import("./daemon.js").Happening} event
 * @param {string} noun What to call an animal, or nothing if there is only one.
 */
export function told({ kind, data }, noun) {
  const [title, detail] = TELLINGS[kind]?.(data) ?? plainly(kind, data);
  const others = data.others?.length ? ` with ${data.others.join(" and ")}` : "";
  const who = noun && typeof data.animal === "number" ? `${noun} ${data.animal}${others}` : "";
  const tone = GRAVE.includes(kind) || data.sent === false ? "bad" : kind === "change" ? "warn" : "";
  return { title, detail: [detail, who].filter(Boolean).join(", "), tone };
}

/**
 * @param {string} kind
 * @param {Record<string, any>} data
 */
function plainly(kind, { animal: _, active, ...fields }) {
  const name = (NOUNS[kind] ?? spaced(kind)).replace(/^./, (letter) => letter.toUpperCase());
  if (active === true) return [`${name} began`];
  if (active === false) return [`${name} ended`, `after ${duration(fields.duration_s)}`];
  const pairs = Object.entries(fields).filter(([, value]) => value !== null);
  const words = pairs.map(
    ([key, value]) => `${spaced(key)} ${typeof value === "number" ? number(value) : value}`,
  );
  return [name, words.join(", ")];
}
