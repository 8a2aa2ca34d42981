// Draws figures and their grips as SVG, in the pixels of the screen.

import { makeSvg } from "../common.js";
import { bounds, corners, grips, middle } from "./shapes.js";

/** @import { Figure } from "./figures.js" */
/** @import { Grip, Point, Shape } from "./shapes.js" */
/** @typedef {{ name: string, outline: Point[], zones: Record<string, Point[][]>, size_cm: number[] | null }} Cell */

const GRIP_PX = matchMedia("(pointer: coarse)").matches ? 18 : 10;

export class Overlay {
  /** @type {WeakMap<EventTarget, { figure: Figure, grip?: Grip }>} What each element stands for. */
  targets = new WeakMap();
  #matrix = new DOMMatrix();

  /** @param {SVGSVGElement} svg */
  constructor(svg) {
    this.svg = svg;
  }

  /** @param {DOMMatrix} matrix */
  clear(matrix) {
    this.#matrix = matrix;
    this.svg.replaceChildren();
  }

  /**
   * What the config's code made of an arena: the cells of its grid, and the zones of its preset.
   * @param {Cell[]} cells
   * @param {boolean} isGrid
   * @param {string[]} labelled Names that figures carry already.
   */
  derived(cells, isGrid, labelled) {
    for (const { name, outline, zones } of cells) {
      for (const [zone, rings] of Object.entries(zones).filter(([, each]) => each.length)) {
        this.#path(rings, "preset derived");
        if (isGrid || rings.length > 1 || labelled.includes(zone)) continue;
        this.#text(middle(rings[0]), zone, "preset", "middle", 4);
      }
      if (!isGrid) continue;
      this.#path([outline], "arena derived");
      this.#text(middle(outline), name.slice(name.lastIndexOf("-") + 1), "arena", "middle", 4);
    }
  }

  /**
   * @param {Figure} figure
   * @param {boolean} chosen
   */
  figure(figure, chosen) {
    const { shape, role, label } = figure;
    const points = corners(shape);
    if (!points.length) return;
    const path = this.#path([points], `${role} ${chosen ? "chosen" : ""}`, Boolean(shape.line));
    const shade = this.#path([points], "shade", Boolean(shape.line));
    path.before(shade);
    for (const element of [path, shade]) this.targets.set(element, { figure });
    const [left, top] = bounds(points);
    if (shape.line) this.#text(middle([points[0], points[1]]), label, role, "middle", -8);
    else if (role === "arena" && !shape.circle)
      this.#text([left + 6 / this.#matrix.a, top], label, role, "start", 17);
    else if (role === "arena") this.#text([middle(points)[0], top], label, role, "middle", 22);
    else if (role !== "mask") this.#text(middle(points), label, role, "middle", 4);
  }

  /** @param {Figure} figure */
  grips(figure) {
    for (const grip of grips(
      figure.shape,
      Boolean(figure.shape.polygon && !(figure.role === "arena" && figure.arena.keys.grid)),
    )) {
      this.targets.set(this.#circle(grip.at, GRIP_PX, "grip"), { figure, grip });
      this.#circle(grip.at, grip.adds ? 3 : 5.5, "dot");
    }
  }

  /**
   * A shape that is being drawn.
   * @param {Shape} shape
   * @param {string} role
   */
  sketch(shape, role) {
    this.#path([corners(shape)], role, Boolean(shape.line));
    for (const point of shape.line ?? []) this.#circle(point, 4, "dot");
  }

  /** @type {(rings: Point[][], classes: string, open?: boolean) => SVGElement} */
  #path(rings, classes, open = false) {
    const d = rings.map(
      (ring) => `M${ring.map((point) => this.#onScreen(point)).join(" ")}${open ? "" : "Z"}`,
    );
    return this.#add("path", { d: d.join(""), class: open ? `${classes} line` : classes });
  }

  /** @type {(at: Point, radius: number, classes: string) => SVGElement} */
  #circle(at, r, classes) {
    const [cx, cy] = this.#onScreen(at);
    return this.#add("circle", { cx, cy, r, class: classes });
  }

  /** @type {(at: Point, text: string, role: string, anchor: string, down: number) => void} */
  #text(at, text, role, anchor, dy) {
    const [x, y] = this.#onScreen(at);
    this.#add("text", { x, y, dy, class: role, "text-anchor": anchor }).textContent = text;
  }

  /** @param {Point} point */
  #onScreen([x, y]) {
    const point = this.#matrix.transformPoint({ x, y });
    return [point.x, point.y];
  }

  /** @type {(tag: string, attributes: Record<string, string | number>) => SVGElement} */
  #add(tag, attributes) {
    return this.svg.appendChild(makeSvg(tag, attributes));
  }
}
