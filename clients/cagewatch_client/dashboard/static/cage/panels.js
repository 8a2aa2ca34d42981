// Loads the cage's past and keeps its panels drawn, for the chosen span and animal.

import { byId } from "../common.js";
import { clock } from "../live/words.js";
import { actogram } from "./actogram.js";
import { remark } from "./chart.js";
import { events, history } from "./daemon.js";
import { heatMap, zoneTotals } from "./places.js";
import { poll } from "./polling.js";
import { tbof, WINDOWS } from "./tbof.js";
import { activity, ethogram, POOLED, watchedS } from "./timeline.js";

/** @import { Happening, History } from "./daemon.js" */

const ACTOGRAM_S = 14 * 86400;
const SOONEST_S = 5;
const [ACTOGRAM_EVERY_S, FIRST_DAY_EVERY_S] = [300, 60];
const RENEWALS_IN_A_SPAN = 720; // Twice in each of its 360 bins.
const NOTHING = "Nothing was watched in this time.";
const [span, animal] = [byId("span", HTMLSelectElement), byId("animal", HTMLSelectElement)];

/**
 * @param {string} id
 * @param {(width: number) => Node | Node[]} draw
 */
function fill(id, draw) {
  const panel = byId(id, HTMLElement);
  if (panel.clientWidth) panel.replaceChildren(...[draw(panel.clientWidth)].flat());
}

export class Panels {
  /** @type {History | undefined} */
  #recent;
  /** @type {History | undefined} */
  #weeks;
  /** @type {Happening[] | undefined} */
  #windows;
  #spanChosen = false;
  #picture;

  /** @param {import("../live/picture.js").Picture} picture It lies under the heat map. */
  constructor(picture) {
    this.#picture = picture;
    const refresh = poll(
      () => history(Number(span.value), "yes"),
      (answer) => this.#take(answer),
      (reason) => this.#mark(`${reason} This is not up to date.`),
    );
    poll(
      () => events({ kind: "tbof" }, WINDOWS * Math.max(animal.length, 1)),
      ({ events }) => {
        this.#windows = events;
        this.#drawWindows();
        return SOONEST_S;
      },
      (reason) => this.#windows || fill("tbof", () => remark(reason)),
    );
    const refreshWeeks = poll(
      () => history(Math.max(Number(span.value), ACTOGRAM_S), "no"),
      (answer) => {
        this.#weeks = answer;
        this.#drawWeeks();
        const past = pastOf(answer);
        if (!past) return SOONEST_S;
        return past.actogram.days.length > 1 ? ACTOGRAM_EVERY_S : FIRST_DAY_EVERY_S;
      },
      (reason) => this.#weeks || fill("actogram", () => remark(reason)),
    );
    span.onchange = () => {
      this.#spanChosen = true;
      refresh();
      refreshWeeks();
    };
    animal.onchange = () => this.draw();
    addEventListener("resize", () => this.draw());
  }

  draw() {
    this.#drawRecent();
    this.#drawWeeks();
    this.#drawWindows();
  }

  /** @param {number} now The daemon's time, by which an old window is dimmed. */
  age(now) {
    const newest = this.#windows?.[0];
    const old = newest !== undefined && now - newest.time > 2 * newest.data.settings.chunk_s + 2 * SOONEST_S;
    byId("tbof", HTMLElement).classList.toggle("outdated", old);
  }

  /** @param {History} answer */
  #take(answer) {
    this.#recent = answer;
    this.#mark("");
    this.#drawRecent();
    const past = pastOf(answer);
    if (past && !this.#spanChosen) {
      // A new cage opens on the shortest span that shows all of it.
      const knownS =
        answer.stop - answer.start - answer.bin_s * past.distance.findIndex((far) => far !== null);
      const fitting = [...span.options].find(({ value }) => Number(value) >= knownS);
      this.#spanChosen = true;
      if (fitting && fitting.index < span.selectedIndex) {
        fitting.selected = true;
        return 0;
      }
    }
    return past ? Math.max(Number(span.value) / RENEWALS_IN_A_SPAN, SOONEST_S) : SOONEST_S;
  }

  /** @param {string} trouble */
  #mark(trouble) {
    const loaded = byId("loaded", HTMLElement);
    loaded.textContent = trouble || `As of ${clock(Date.now() / 1000, true)}`;
    loaded.className = trouble ? "bad" : "faint";
    byId("panels", HTMLElement).classList.toggle("outdated", trouble !== "");
  }

  #drawRecent() {
    const recent = this.#recent;
    if (!recent) return;
    const past = pastOf(recent);
    fill("activity", (width) => (past ? activity(recent, past, width) : remark(NOTHING)));
    fill("ethogram", (width) => (past ? ethogram(recent, past, width) : remark(NOTHING)));
    fill("zones", () => (past ? zoneTotals(past) : remark(NOTHING)));
    fill("heat", (width) =>
      recent.heat ? heatMap(recent.heat, this.#picture.latest, width) : remark(NOTHING),
    );
    const key = [
      "Hatched: not watched. Pale bar: less than half watched.",
      past?.animal === POOLED
        ? "All worms together: their times are summed, and each row is scaled to its peak."
        : "",
      recent.dark.length ? "Shaded: lights off." : "",
      recent.gaps.some((gap) => gap.cause === "maintenance") ? "Amber line: maintenance." : "",
    ];
    byId("key", HTMLElement).textContent = past ? key.join(" ") : "";
  }

  #drawWeeks() {
    const weeks = this.#weeks;
    if (!weeks) return;
    const past = pastOf(weeks);
    fill("actogram", (width) => (past ? actogram(past, weeks.unit, width) : remark(NOTHING)));
  }

  #drawWindows() {
    const own = this.#windows?.filter(({ data }) => data.animal === Number(animal.value));
    if (own) fill("tbof", (width) => tbof(own, width));
  }
}

/**
 * The chosen animal's, or that of all worms, if it was watched at all.
 * @param {History} history
 */
function pastOf(history) {
  const past = history.animals.find((each) => [POOLED, Number(animal.value)].includes(each.animal));
  return past?.distance.some((_, bin) => watchedS(past, bin)) ? past : undefined;
}
