// One arena's live picture, which is veiled as soon as it is not live.

import { colourOf, make } from "../common.js";
import { cropOf, drawAnimal, drawFloor, drawPicture, drawTrail, drawWorm } from "./drawing.js";
import { duration } from "./words.js";

/** @import { Preview, Scene } from "../live.js" */

const TRAIL_S = 8;
const STALE_S = 3;
const NAMED_PX = 380;
const SMALL_PX = 400; // A small preview has 320, and may be stretched a little.

export class Picture {
  #canvas = make("canvas", { role: "img" });
  #veil = make("div", { className: "veil" });
  element = make("div", { className: "picture" }, this.#canvas, this.#veil);
  /** @type {{preview: Preview, scene: Scene, takenMs: number} | undefined} */
  latest;
  /** @type {{time: number, scene: Scene}[]} */
  #past = [];
  #box = { width: 0, height: 0 };
  #outage = "";
  /** @type {number | undefined} Width over height, once known. */
  shape;

  /** @param {string} arena */
  constructor(arena) {
    this.#canvas.ariaLabel = `Live picture of ${arena}`;
    new ResizeObserver(([entry]) => {
      this.#box = entry.contentRect;
      this.#draw();
    }).observe(this.element);
    this.#cover();
  }

  /** The size of preview that it needs. */
  get size() {
    if (!this.latest) return this.#box.width > SMALL_PX ? "large" : "small";
    const crop = cropOf(this.latest.preview, this.latest.scene);
    const scale = Math.min(this.#box.width / crop.width, this.#box.height / crop.height);
    return scale * this.latest.preview.width > SMALL_PX ? "large" : "small";
  }

  /**
   * @param {Preview} preview
   * @param {Scene} scene
   */
  show(preview, scene) {
    const broken = (this.#past.at(-1)?.time ?? 0) < preview.time - STALE_S;
    this.#past = broken ? [] : this.#past.filter(({ time }) => Math.abs(preview.time - time) < TRAIL_S);
    this.#past.push({ time: preview.time, scene });
    this.latest = { preview, scene, takenMs: performance.now() - 1000 * preview.age_s };
    const crop = cropOf(preview, scene);
    this.shape = crop.width / crop.height;
    this.#draw();
    this.#cover();
  }

  /** Frees its pixels, of which a thousand cages would hold hundreds of megabytes. */
  forget() {
    if (!this.latest) return;
    [this.latest, this.#past, this.#canvas.width] = [undefined, [], 0];
    this.#cover();
  }

  /** @param {string} outage Why there can be no live picture, if so. Say it at each news of the room. */
  setOutage(outage) {
    this.#outage = outage;
    this.#cover();
  }

  #cover() {
    const ageS = this.latest ? (performance.now() - this.latest.takenMs) / 1000 : Infinity;
    const age = this.latest ? `Picture ${duration(ageS)} old` : "No picture yet";
    const text = [this.#outage, ageS > STALE_S ? age : ""].filter(Boolean).join("\n");
    if (this.#veil.textContent !== text) this.#veil.textContent = text;
    this.element.classList.toggle("stale", text !== "");
  }

  #draw() {
    if (!this.latest || !this.#box.width) return;
    const { preview, scene } = this.latest;
    const { context, pixel } = drawPicture(this.#canvas, preview, scene, this.#box);
    drawFloor(context, scene, pixel, this.#box.width >= NAMED_PX);
    for (const [index, animal] of scene.animals.entries()) {
      const colour = colourOf(animal.animal);
      if (animal.midline_px) {
        drawWorm(context, animal, colour, pixel, this.#box.width >= NAMED_PX);
        continue;
      }
      const places = this.#past.map((then) => placeOf(then.scene.animals[index]));
      drawTrail(context, places, colour, pixel);
      drawAnimal(context, animal, colour, pixel);
    }
  }
}

/**
 * @param {import("../live.js").Body | undefined} body
 * @returns {[number, number] | null}
 */
function placeOf(body) {
  return body && body.x_px !== null && body.y_px !== null ? [body.x_px, body.y_px] : null;
}
