// The controls for playing and for positions, and the line that says what playing will do.

import { byId, dot, make } from "../common.js";
import { change, clock } from "./api.js";

const SPEEDS = [0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8];
const FOLLOWING_SPEED = 0.5;
const PAGE_FRAMES = 30;
/** @type {[import("./recorder.js").Mode, string, string][]} Each with its key and what it does. */
const MODES = [
  [
    "watch",
    "w",
    "Space plays, ← and → step, ↑ and ↓ change the speed. Hold Shift to correct with the pointer.",
  ],
  [
    "place",
    "f",
    "Keep the pointer on the animal: each frame that you play or step through takes its position.",
  ],
  ["hide", "h", "The animal is marked as out of sight in each frame that you play or step through."],
  ["restore", "e", "Your positions are erased in each frame that you play or step through."],
];
/** @type {Record<string, string>} */
const DEEDS = {
  place: "positions",
  hide: "out of sight",
  restore: "erasing",
  swap: "a swap",
  label: "a bout",
  unlabel: "deleting a bout",
  watch: "a labelled stretch",
};

export class Positions {
  #speed = byId("speed", HTMLSelectElement);
  #other = byId("other", HTMLSelectElement);
  #frame = byId("frame", HTMLInputElement);

  /** @param {import("./desk.js").Desk} desk */
  constructor(desk) {
    this.desk = desk;
    this.#offerPlaying();
    const { state, player, recorder, stage } = desk;
    for (const [mode, key] of MODES) {
      desk.control(mode, key, () => {
        recorder.chosen = recorder.chosen === mode ? "watch" : mode;
        recorder.newStep();
        if (recorder.mode !== "place" && player.frame >= 0) recorder.mark(player.frame);
      });
    }
    stage.element.onclick = () => {
      if (recorder.mode !== "place" || player.playing || player.frame < 0) return;
      recorder.newStep();
      recorder.mark(player.frame);
      desk.draw();
    };
    const animals = byId("animals", HTMLElement);
    state.animals.forEach((name, animal) => {
      animals.append(
        make("button", { onclick: () => this.#choose(animal), title: "A takes the next" }, dot(animal), name),
      );
    });
    animals.hidden = byId("swapping", HTMLElement).hidden = state.animals.length < 2;
    desk.keys.set("a", () => this.#choose((recorder.animal + 1) % state.animals.length));
    desk.control("swap", "s", () => {
      if (!this.#other.value || player.frame < 0) return;
      desk.edit({
        kind: "swap",
        first: player.frame,
        animal: recorder.animal,
        other: Number(this.#other.value),
      });
      desk.tell(`Swapped from frame ${player.frame} on.`);
    });
    desk.control("undo", "z", () => this.#revert("undo", "Undone"));
    desk.control("redo", "y", () => this.#revert("redo", "Redone"));
    // Work that is opened again is first looked at, and must not be overwritten by that.
    if (state.blank && !state.resume) recorder.chosen = "place";
    this.#setSpeed(SPEEDS.indexOf(state.blank ? FOLLOWING_SPEED : 1));
    this.#choose(0);
  }

  /** Returns the line that says what playing will do. */
  draw() {
    const { state, player, recorder, stage, reel } = this.desk;
    byId("play", HTMLElement).textContent = player.playing ? "Pause" : "Play";
    if (document.activeElement !== this.#frame)
      this.#frame.value = player.frame < 0 ? "" : String(player.frame);
    const last = `${state.read ? "" : "about "}${Math.max(state.expected - 1, 0)}`;
    byId("time", HTMLElement).textContent =
      `of ${last} · ${clock(reel.pictures.at(player.frame)?.time_s ?? 0)}`;
    for (const [mode] of MODES) byId(mode, HTMLElement).ariaPressed = String(mode === recorder.mode);
    [...byId("animals", HTMLElement).children].forEach((button, animal) => {
      button.ariaPressed = String(animal === recorder.animal);
    });
    stage.element.classList.toggle("following", recorder.mode === "place");
    stage.element.classList.toggle("recording", recorder.mode !== "watch");
    if ((player.awaited ?? -1) >= state.frames && !state.read) return "Reading the video up to that frame…";
    if (player.playing && !this.desk.ready())
      return "Rest the pointer on the animal, and the video plays on.";
    return MODES.find(([mode]) => mode === recorder.mode)?.[2] ?? "";
  }

  #offerPlaying() {
    const { desk } = this;
    const { player, recorder, stage } = desk;
    desk.control("play", " ", () => {
      recorder.newStep();
      stage.settled = Boolean(stage.pointer());
      player.play(!player.playing);
    });
    desk.control("forward", "arrowright", (held) => {
      if (!held) recorder.newStep();
      player.step(held);
    });
    desk.control("back", "arrowleft", () => player.skip(-1));
    desk.keys.set("pageup", () => player.skip(-PAGE_FRAMES));
    desk.keys.set("pagedown", () => player.skip(PAGE_FRAMES));
    desk.keys.set("arrowup", () => this.#setSpeed(this.#speed.selectedIndex + 1));
    desk.keys.set("arrowdown", () => this.#setSpeed(this.#speed.selectedIndex - 1));
    this.#speed.append(...SPEEDS.map((speed) => new Option(`${speed}×`, String(speed))));
    this.#speed.onchange = () => this.#setSpeed(this.#speed.selectedIndex);
    this.#frame.onchange = () => {
      if (this.#frame.value) player.go(this.#frame.valueAsNumber);
      this.#frame.blur();
    };
  }

  /** @param {number} index */
  #setSpeed(index) {
    if (!SPEEDS[index]) return;
    this.#speed.selectedIndex = index;
    this.desk.player.speed = SPEEDS[index];
  }

  /** @param {number} chosen */
  #choose(chosen) {
    const { state, recorder, player } = this.desk;
    const others = state.animals.map((name, animal) => new Option(name, String(animal)));
    this.#other.replaceChildren(...others.toSpliced(chosen, 1));
    recorder.animal = chosen;
    recorder.newStep();
    if (recorder.mode !== "watch") player.playing = false; // The pointer is still on the last animal.
    requestAnimationFrame(() => this.desk.draw());
  }

  /**
   * @param {string} what
   * @param {string} done
   */
  #revert(what, done) {
    const { desk } = this;
    desk.player.play(false);
    desk.recorder.closeBouts();
    desk.attempt(async () => {
      const edit = await change(what);
      desk.reel.refetch();
      if (edit) desk.player.go(edit.first);
      desk.tell(
        edit ? `${done}: ${DEEDS[edit.kind]} from frame ${edit.first}.` : `There is nothing to ${what}.`,
      );
    });
  }
}
