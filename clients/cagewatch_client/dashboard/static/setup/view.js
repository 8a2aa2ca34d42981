// Shows the picture and its animals, zoomed and panned, and turned back to where the camera first looked.

import { colourOf } from "../common.js";
import { drawAnimal } from "../live/drawing.js";

/** @import { Point } from "./shapes.js" */
/**
 * @typedef {object} Picture
 * @property {ImageBitmap} image
 * @property {number} width Of the full picture, which the image may be smaller than.
 * @property {number} height
 * @property {number[]} to_first From its pixels to those of the first picture, row by row.
 * @property {{ animals: any[] }[]} arenas
 */

const MARGIN = 12; // Leaves room for grips on the picture's edge.
const MOST_ZOOM = 16;

export class View {
  /** @type {Picture | undefined} */
  picture;
  zoom = 1;
  /** The middle of the view, from that of the picture. */
  #offset = [0, 0];

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
  }

  /** From pixels of the first picture to those of the canvas's box. */
  get matrix() {
    const { clientWidth: across, clientHeight: down } = this.canvas;
    const { width, height } = this.picture ?? { width: 1, height: 1 };
    return new DOMMatrix()
      .translate(across / 2, down / 2)
      .scale(this.zoom * Math.min((across - 2 * MARGIN) / width, (down - 2 * MARGIN) / height))
      .translate(-width / 2 - this.#offset[0], -height / 2 - this.#offset[1]);
  }

  /**
   * The whole pixel under a pointer.
   * @param {MouseEvent} event
   */
  at({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const { x, y } = this.matrix.inverse().transformPoint({ x: clientX - left, y: clientY - top });
    return [Math.round(x), Math.round(y)];
  }

  /** @param {Point} by */
  pan(by) {
    const sides = [this.picture?.width ?? 0, this.picture?.height ?? 0];
    this.#offset = sides.map((side, axis) => {
      const most = (side / 2) * (1 - 1 / this.zoom);
      return Math.max(-most, Math.min(most, this.#offset[axis] + by[axis]));
    });
  }

  /** @param {number} factor */
  magnify(factor) {
    this.zoom = Math.max(1, Math.min(MOST_ZOOM, this.zoom * factor));
    this.pan([0, 0]);
  }

  paint() {
    const { canvas, picture } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    if (!context || !picture) return;
    const [a, b, c, d, e, f] = picture.to_first;
    const matrix = this.matrix.multiply(new DOMMatrix([a, d, b, e, c, f]));
    context.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(matrix));
    context.drawImage(picture.image, 0, 0, picture.width, picture.height);
    for (const animal of picture.arenas.flatMap((arena) => arena.animals)) {
      drawAnimal(context, animal, colourOf(animal.animal), 1 / this.matrix.a);
    }
  }
}
