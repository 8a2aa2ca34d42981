// The few shapes that the charts are made of, as SVG in the page's pixels.

import { make, makeSvg } from "../common.js";

/**
 * @param {string} label For those who cannot see it.
 * @param {number} width
 * @param {number} height
 * @param {Node[]} children
 */
export function chart(label, width, height, children) {
  const lines = { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse" };
  const hatch = makeSvg("pattern", { ...lines, patternTransform: "rotate(45)" }, box([0, 0, 1, 6], "hatch"));
  return makeSvg("svg", { width, height, role: "img", "aria-label": label }, hatch, ...children);
}

/**
 * @param {[number, number, number, number]} place Left, top, width and height.
 * @param {string} kind A class in cage.css.
 * @param {{tip?: string, opacity?: number, colour?: string}} options
 */
export function box([x, y, width, height], kind, { tip, opacity, colour } = {}) {
  const rect = makeSvg("rect", { x, y, width: Math.max(width, 0), height, class: kind });
  if (tip) rect.append(makeSvg("title", {}, tip));
  if (opacity !== undefined) rect.setAttribute("opacity", String(opacity));
  if (colour) rect.style.fill = colour;
  return rect;
}

/**
 * @param {number} x
 * @param {number} y
 * @param {string} text
 * @param {"start" | "middle" | "end"} anchor
 */
export function label(x, y, text, anchor = "start") {
  return makeSvg("text", { x, y, "text-anchor": anchor, "dominant-baseline": "central" }, text);
}

/**
 * The first and the end of each stretch of true values.
 * @param {boolean[]} flags
 */
export function runs(flags) {
  return flags.flatMap((flag, at) => {
    if (!flag || flags[at - 1]) return [];
    const end = flags.indexOf(false, at);
    return [[at, end < 0 ? flags.length : end]];
  });
}

/** @param {string} text */
export function remark(text) {
  return make("p", { className: "faint" }, text);
}
