// What to say of a cage and of the room, and what needs attention.

import { make } from "../common.js";
import { clock, counted, duration, spaced } from "./words.js";

/**
 * @import { Animal, Arena, Camera, Rack, Room } from "../live.js"
 * @typedef {{level: "bad" | "warn", title: string, detail?: string}} Alert
 * @typedef {{state: string, tone: string, outage: string, alerts: Alert[], maintenance: string}} Condition
 */

const MISSING_S = 60; // An animal is not found until it first moves, which is seldom later.
export const NAMES_IN_A_NOTICE = 8;
const HIDDEN_S = 4 * 3600; // As in the alert rule for Prometheus.
/** @type {Record<string, string>} */
const OUTAGES = {
  starting: "Camera starting",
  down: "Camera down",
  frozen: "Camera frozen",
  ended: "Recording ended",
  stopped: "Daemon stopped",
};
/** @type {Record<string, string>} */
const CAMERA_FAULTS = { video: "Not recording", overload: "Dropping frames" };
/** @type {Record<string, string>} */
const FAULTS = {
  store: "Data is not being stored",
  disk: "The disk is nearly full",
  output: "An output is dead",
  config: "The config was refused",
};

/** @param {Animal} animal */
export function stateOf({ state, behaviors }) {
  if (state === "absent") return "not found";
  if (state === "hidden") return "hidden";
  if (behaviors.includes("sleep")) return "asleep";
  return ["moving", "resting"].find((kind) => behaviors.includes(kind)) ?? "in sight";
}

/**
 * Without a live camera the animals' state is unknown, but their alarms stand.
 * @param {Room} room
 * @param {Camera} camera
 * @param {Arena} arena
 * @returns {Condition}
 */
export function conditionOf(room, camera, arena) {
  const maintenance = arena.maintenance ? `Maintenance until ${clock(arena.maintenance.until)}` : "";
  const alerts = arena.animals.flatMap((animal) => alarmsOf(animal, arena));
  if (room.link !== "up" || camera.link !== "up")
    return { state: "unknown", tone: "unknown", outage: "No data", alerts, maintenance };
  for (const { kind, reason } of camera.faults) {
    if (kind in CAMERA_FAULTS) alerts.push({ level: "warn", title: CAMERA_FAULTS[kind], detail: reason });
  }
  if (camera.state !== "up") {
    const outage = OUTAGES[camera.state] ?? `Camera ${camera.state}`;
    const failed = camera.state === "down" || camera.state === "frozen";
    if (failed) alerts.unshift({ level: "bad", title: outage, detail: camera.reason ?? undefined });
    return { state: outage.toLowerCase(), tone: failed ? "bad" : "unknown", outage, alerts, maintenance };
  }
  if (maintenance) return { state: "not measured", tone: "unknown", outage: "", alerts, maintenance };
  if (arena.species === "worm" && !arena.disturbed) {
    const count = arena.animals.filter(({ state }) => state !== "absent" && state !== "hidden").length;
    const state = counted(count, "worm");
    return { state, tone: count ? "good" : "unknown", outage: "", alerts, maintenance };
  }
  alerts.push(...arena.animals.flatMap((animal) => absenceOf(animal, arena)));
  const states = arena.disturbed ? ["disturbed"] : arena.animals.map(stateOf);
  const distinct = [...new Set(states)];
  const tally = distinct.map((state) =>
    states.length > distinct.length ? `${states.filter((each) => each === state).length} ${state}` : state,
  );
  const tone = states.includes("moving") ? "good" : states.includes("asleep") ? "asleep" : "unknown";
  return { state: tally.join(", ") || "unknown", tone, outage: "", alerts, maintenance };
}

/**
 * @param {Animal} animal
 * @param {Arena} arena
 * @returns {Alert[]}
 */
function alarmsOf(animal, arena) {
  const who = nameOf(animal, arena);
  /** @type {Alert[]} */
  const alerts = animal.changes.map((trait) => ({
    level: "warn",
    title: `Change in ${spaced(trait)}`,
    detail: `${who} moves differently from its own past`,
  }));
  if (animal.welfare_low) {
    alerts.unshift({ level: "bad", title: "Low activity", detail: `${who} has moved far less than usual` });
  }
  return alerts;
}

/**
 * @param {Animal} animal
 * @param {Arena} arena
 * @returns {Alert[]}
 */
function absenceOf(animal, arena) {
  const missing = animal.state === "absent";
  if (animal.unseen_s < (missing ? MISSING_S : HIDDEN_S)) return [];
  const detail = `${nameOf(animal, arena)} has not been seen for ${duration(animal.unseen_s)}`;
  return [{ level: "warn", title: missing ? "Animal not found" : "Long out of sight", detail }];
}

/**
 * @param {Animal} animal
 * @param {Arena} arena
 */
function nameOf(animal, arena) {
  return arena.animals.length > 1 ? `Animal ${animal.animal}` : "The animal";
}

/**
 * What is wrong with the link or with whole daemons. What several racks have in common is said once.
 * @param {Room} room
 * @returns {Alert[]}
 */
export function troublesOf(room) {
  if (room.link === "no dashboard") {
    const detail = `${lastNews(room, room.cameras)}Trying again`;
    return [{ level: "bad", title: "No connection to the dashboard", detail }];
  }
  if (!room.racks.length) return [{ level: "warn", title: "There is no such rack" }];
  const troubles = room.racks.flatMap((each) =>
    (each.link === "up" ? faultsOf(room, each.rack) : [silenceOf(room, each)]).map((alert) => ({
      ...alert,
      rack: each.rack,
    })),
  );
  if (!room.racks[0].rack) return troubles;
  return [...new Set(troubles.map(({ title }) => title))].map((title) => {
    const alike = troubles.filter((each) => each.title === title);
    const racks = [...new Set(alike.map(({ rack }) => rack))];
    const names = racks.slice(0, NAMES_IN_A_NOTICE).join(", ") + theRest(racks.length);
    const detail = racks.length > 1 ? undefined : alike.map((each) => each.detail).join("; ");
    return { level: alike[0].level, title: `${names}: ${title}`, detail };
  });
}

/** @param {number} count How many there are, of which a notice names the first. */
export function theRest(count) {
  return count > NAMES_IN_A_NOTICE ? ` and ${count - NAMES_IN_A_NOTICE} more` : "";
}

/**
 * @param {Room} room
 * @param {string | null} rack
 * @returns {Alert[]}
 */
export function faultsOf(room, rack) {
  return (room.cameras.find((camera) => camera.rack === rack)?.faults ?? [])
    .filter(({ kind }) => !(kind in CAMERA_FAULTS))
    .map(({ kind, reason }) => ({ level: "bad", title: FAULTS[kind] ?? spaced(kind), detail: reason }));
}

/**
 * @param {Room} room
 * @param {Rack} rack
 * @returns {Alert}
 */
function silenceOf(room, { rack, endpoint }) {
  const cameras = room.cameras.filter((camera) => camera.rack === rack);
  const detail = `${lastNews(room, cameras)}Listening at ${endpoint}`;
  if (cameras.length) return { level: "bad", title: "The daemon has stopped or cannot be reached", detail };
  return { level: "warn", title: "Waiting for the daemon", detail };
}

/**
 * @param {Room} room
 * @param {Camera[]} cameras
 */
function lastNews(room, cameras) {
  const silentS = Math.min(...cameras.map((camera) => camera.age_s));
  return cameras.length ? `The last news came at ${clock(room.now - silentS)}. ` : "";
}

/** @param {Alert} alert */
export function noticeOf({ level, title, detail }) {
  const rest = detail ? ` ${detail.replace(/\.?$/, ".")}` : "";
  return make("p", { className: `notice ${level}` }, make("strong", {}, `${title}.`), rest);
}
