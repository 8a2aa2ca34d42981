// Sends edits to the server as they are made, in order, and again until it has them.

import { uniqueId } from "../common.js";
import { address, change } from "./api.js";

const GATHER_MS = 150;
const RETRY_MS = 1000;

/** @typedef {import("./api.js").Edit & {id: string, step: string}} Sent */

/**
 * Edits on one topic must keep their order.
 * @param {import("./api.js").Edit} edit
 */
const topic = (edit) => edit.behavior ?? edit.kind === "watch";

export class Saver {
  /** @type {Sent[]} */
  #waiting = [];
  /** How many of those may have reached the server, and so must stay as they are. */
  #sent = 0;
  #step = uniqueId();
  #timer = 0;
  #queue = Promise.resolve();
  /** @type {unknown} Why the last attempt failed. */
  fault = null;

  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = changed;
    addEventListener("pagehide", () => {
      if (this.busy) navigator.sendBeacon(address("edits"), JSON.stringify(this.#waiting));
    });
    addEventListener("beforeunload", (event) => {
      if (this.fault) event.preventDefault();
    });
  }

  get busy() {
    return this.#waiting.length > 0;
  }

  /** What comes next is undone apart from what came before. */
  newStep() {
    this.#step = uniqueId();
  }

  /** @param {import("./api.js").Edit} edit */
  add(edit) {
    const last = this.#waiting.slice(this.#sent).findLast((each) => topic(each) === topic(edit));
    if (
      last?.step === this.#step &&
      last.kind === edit.kind &&
      last.stop === edit.first &&
      last.animal === edit.animal
    ) {
      last.stop = edit.stop;
      last.points?.push(...(edit.points ?? []));
    } else {
      this.#waiting.push({ ...edit, id: uniqueId(), step: this.#step });
    }
    this.#later(GATHER_MS);
    this.changed();
  }

  /** Resolves when all that was added is on the disk. */
  flush() {
    const sending = this.#queue.then(() => this.#send());
    this.#queue = sending.catch(() => this.#later(RETRY_MS));
    return sending;
  }

  async #send() {
    if (!this.busy) return;
    this.#sent = this.#waiting.length;
    try {
      await change("edits", this.#waiting);
      this.#waiting.splice(0, this.#sent);
      this.#sent = 0;
      this.fault = null;
    } catch (error) {
      this.fault = error;
      throw error;
    } finally {
      this.changed();
    }
  }

  /** @param {number} ms */
  #later(ms) {
    this.#timer ||= setTimeout(() => {
      this.#timer = 0;
      this.flush();
    }, ms);
  }
}
