// Numbers and times as people say them.

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${seconds.toFixed(1)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${number(seconds / 3600, 2)} h`;
  return `${number(seconds / 86400, 2)} days`;
}

/** @param {number} value */
export function number(value, digits = 3) {
  return value.toLocaleString("en", { maximumSignificantDigits: digits });
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count || "no"} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/** @param {number} time UTC seconds, which are shown on the browser's clock. */
export function clock(time, seconds = false) {
  return new Date(1000 * time).toLocaleTimeString("en-GB", { timeStyle: seconds ? "medium" : "short" });
}

/** @param {number} time */
export function day(time) {
  return new Date(1000 * time).toLocaleDateString("en-GB", { day: "numeric", month: "short" });
}

/** @param {string} kind A measured behavior, or one that a model has learned. */
export function behaviorName(kind) {
  return kind.replace(/^learned:/, "");
}

/** @param {string} key One of the daemon's own, such as turn_bias. */
export function spaced(key) {
  return key.replaceAll("_", " ");
}
