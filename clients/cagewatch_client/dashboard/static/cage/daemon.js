// Asks the daemon about this page's arena. docs/protocol.md has the answers' fields.

import { ask } from "../common.js";
import { RACK } from "../live.js";

/**
 * @typedef {{days: string[], bin_s: number, rates: (number | null)[][], dark: boolean[]}} Actogram
 * @typedef {{animal: number, distance: (number | null)[], observed_s: number[], hidden_s: number[],
 *   absent_s: number[], disturbed_s: number[], behaviors: Record<string, number[]>,
 *   zones: Record<string, {seconds: number, entries: number}>, rhythm: Record<string, number | null>,
 *   actogram: Actogram}} Past
 * @typedef {{left: number, top: number, cell_px: number, share: number[][], sampled: number}} Heat
 * @typedef {{start: number, stop: number, bin_s: number, unit: string, dark: [number, number][],
 *   gaps: {start: number, stop: number | null, cause: string}[], heat: Heat | null, animals: Past[]}} History
 * @typedef {{id: number, time: number, kind: string, data: Record<string, any>, clip: boolean}} Happening
 * @typedef {{events: Happening[], before: number | null}} Page
 * @typedef {Record<string, string | number | string[] | null>} Query
 */

const MOST_PAGES = 10;
export const ARENA = new URLSearchParams(location.search).get("arena") ?? "";

/**
 * @param {string} what
 * @param {Query} query
 */
export function addressOf(what, query) {
  const pairs = Object.entries({ rack: RACK, arena: ARENA, ...query }).flatMap(([key, value]) =>
    [value ?? []].flat().map((each) => [key, String(each)]),
  );
  return `/cage/${what}?${new URLSearchParams(pairs)}`;
}

/**
 * @param {number} spanS
 * @param {"yes" | "no"} heat Whether to make the heat map, which is most of the cost.
 * @returns {Promise<History>}
 */
export function history(spanS, heat) {
  return ask(addressOf("history", { span_s: spanS, heat }));
}

/**
 * Newest first. The daemon's pages may be short, so it asks for several.
 * @param {Query} filter
 * @param {number} limit
 * @param {number | null} before
 * @returns {Promise<Page>}
 */
export async function events(filter, limit, before = null) {
  const events = [];
  for (let count = 0; count < MOST_PAGES; count++) {
    /** @type {Page} */
    const page = await ask(addressOf("events", { ...filter, before, limit: limit - events.length }));
    events.push(...page.events);
    before = page.before;
    if (before === null || events.length >= limit) break;
  }
  return { events, before };
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof TypeError ? "The dashboard does not answer." : /** @type {Error} */ (error).message;
}
