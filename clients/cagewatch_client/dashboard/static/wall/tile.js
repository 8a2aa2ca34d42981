// One cage on the wall.

import { make, refill } from "../common.js";
import { Picture } from "../live/picture.js";
import { fullName } from "../live.js";

/**
 * @import { Condition } from "../live/condition.js"
 * @import { Animal } from "../live.js"
 */

/**
 * @param {string | null} rack
 * @param {string} arena
 */
export function pageOf(rack, arena) {
  return `/cage?${new URLSearchParams(rack ? { rack, arena } : { arena })}`;
}

/** Out of view it only notes its news, so that a wall costs what is on the screen. */
export class Tile {
  #state = make("span");
  #flags = make("div", { className: "flags" });
  /** @type {[Condition, Animal[]] | undefined} */
  #news;
  camera = "";
  level = "";
  inView = false;

  /**
   * @param {string | null} rack
   * @param {string} arena
   * @param {() => void} moved Called when it comes into view, or leaves it.
   */
  constructor(rack, arena, moved) {
    const name = fullName(rack, arena);
    this.picture = new Picture(name);
    const caption = make("div", { className: "caption" }, make("h2", { title: name }, name), this.#state);
    const link = { className: "tile", href: pageOf(rack, arena) };
    this.element = make("a", link, this.picture.element, this.#flags, caption);
    new IntersectionObserver((entries) => {
      this.inView = entries[entries.length - 1].isIntersecting;
      if (!this.inView) this.picture.forget();
      else if (this.#news) this.#draw(...this.#news);
      moved();
    }).observe(this.element);
  }

  /**
   * @param {Condition} condition
   * @param {Animal[]} animals
   */
  update(condition, animals) {
    this.#news = [condition, animals];
    this.level = ["bad", "warn"].find((level) => condition.alerts.some((a) => a.level === level)) ?? "";
    if (this.inView) this.#draw(condition, animals);
  }

  /**
   * @param {Condition} condition
   * @param {Animal[]} animals
   */
  #draw({ state, tone, outage, alerts, maintenance }, animals) {
    this.picture.setOutage(outage);
    refill(this.#state, [new Text(state)]);
    Object.assign(this.#state, { className: `state ${tone}`, title: state });
    const levels = new Map(alerts.map(({ title, level }) => [title, level]));
    this.element.dataset.level = this.level;
    levels.delete(outage); // The veil says it.
    const flags = [...levels].map(([title, level]) => make("span", { className: `badge ${level}` }, title));
    if (maintenance) flags.push(make("span", { className: "badge", title: maintenance }, "Maintenance"));
    for (const name of new Set(outage || maintenance ? [] : animals.map((animal) => animal.class))) {
      if (name) flags.push(make("span", { className: "badge class" }, `Class: ${name}`));
    }
    refill(this.#flags, flags);
  }
}
