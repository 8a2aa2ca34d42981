// Numbers and times as people say them.

// Made once: toLocaleString makes a format at each call, and a chart has thousands of tips.
const [TWO_DIGITS, THREE_DIGITS] = [2, 3].map(
  (digits) => new Intl.NumberFormat("en", { maximumSignificantDigits: digits }),
);
const TO_THE_MINUTE = new Intl.DateTimeFormat("en-GB", { timeStyle: "short" });
const TO_THE_SECOND = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${seconds.toFixed(1)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${number(seconds / 3600, 2)} h`;
  return `${number(seconds / 86400, 2)} days`;
}

/**
 * @param {number} value
 * @param {2 | 3} digits
 */
export function number(value, digits = 3) {
  return (digits === 2 ? TWO_DIGITS : THREE_DIGITS).format(value);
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
  return (seconds ? TO_THE_SECOND : TO_THE_MINUTE).format(1000 * time);
}

/** @param {number} time */
export function day(time) {
  return DAY.format(1000 * time);
}

/** @param {string} kind A measured behavior, or one that a model has learned. */
export function behaviorName(kind) {
  return kind.replace(/^learned:/, "");
}

/** @param {string} key One of the daemon's own, such as turn_bias. */
export function spaced(key) {
  return key.replaceAll("_", " ");
}
