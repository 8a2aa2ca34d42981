// The room's state and the cameras' previews, from the dashboard's WebSocket. docs/protocol.md has the fields.

import { ask } from "./common.js";

/**
 * @typedef {[number, number][]} Ring
 * @typedef {{animal: number, state: string, x_px: number | null, y_px: number | null,
 *   heading_deg: number | null, outline: Ring, midline_px?: Ring}} Body
 * @typedef {{arena: string, outline: Ring | null, exclude: Ring[], zones: Record<string, Ring>,
 *   disturbed: boolean, animals: Body[]}} Scene
 * @typedef {{rack: string | null, camera: string, run: string, frame: number, time: number, age_s: number,
 *   width: number, height: number, to_first: number[], arenas: Scene[], image: ImageBitmap}} Preview
 * @typedef {{animal: number, state: string, unseen_s: number, behaviors: string[], zones: string[],
 *   welfare_low: boolean, changes: string[], class: string | null}} Animal
 * @typedef {{arena: string, disturbed: boolean, maintenance: {since: number, until: number} | null,
 *   species?: string, animals: Animal[]}} Arena
 * @typedef {{camera: string, state: string, reason: string | null, time: number, age_s: number, fps: number,
 *   recording: boolean, faults: {kind: string, reason: string}[], arenas: Arena[], rack: string | null,
 *   link: string}} Camera
 * @typedef {{rack: string | null, endpoint: string, link: "up" | "no daemon"}} Rack
 * @typedef {{link: "up" | "no daemon" | "no dashboard", now: number, cameras: Camera[], racks: Rack[],
 *   setup: boolean, failed_downloads: Record<string, string>}} Room
 * @typedef {Record<string, "small" | "large">} Sizes
 * @typedef {{onPreview?: (preview: Preview) => void, onRoom?: (room: Room) => void}} Listeners
 */

const SILENCE_MS = 4000;
const RETRY_MS = 1000;
/** The one rack that this page is about, if any. */
export const RACK = new URLSearchParams(location.search).get("rack");

/**
 * What tells a camera or an arena from one of the same name on another rack.
 * @param {string | null} rack
 * @param {string} name
 */
export function fullName(rack, name) {
  return rack ? `${rack}/${name}` : name;
}

/** It reconnects by itself, and asks for no previews while the page is hidden. */
export class Live {
  /** @type {Sizes} */
  #sizes = {};
  /** @type {Room} */
  #room = { link: "no dashboard", now: 0, cameras: [], racks: [], setup: false, failed_downloads: {} };
  #roomMs = 0;
  #listeners;
  #askIfOpen = () => {};

  /** @param {Listeners} listeners */
  constructor(listeners) {
    this.#listeners = listeners;
    this.#connect();
  }

  /** @param {Sizes} sizes The cameras to get previews of, by their full names, in place of those before. */
  watch(sizes) {
    if (JSON.stringify(sizes) === JSON.stringify(this.#sizes)) return;
    this.#sizes = sizes;
    this.#askIfOpen(); // The wish that is under way may wait half a second for its answer.
  }

  #connect() {
    const query = RACK ? `?${new URLSearchParams({ rack: RACK })}` : "";
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/live${query}`);
    let unanswered = 0;
    this.#askIfOpen = () => {
      if (socket.readyState !== WebSocket.OPEN) return;
      unanswered++;
      socket.send(JSON.stringify({ watch: document.hidden ? {} : this.#sizes }));
    };
    const giveUp = () => {
      clearTimeout(watchdog);
      socket.onmessage = socket.onclose = null;
      socket.close();
      this.#lost();
    };
    let watchdog = setTimeout(giveUp, SILENCE_MS);
    /** @type {Promise<void>[]} */
    const decoding = [];
    socket.binaryType = "arraybuffer";
    socket.onopen = this.#askIfOpen;
    socket.onclose = giveUp;
    socket.onmessage = async ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(giveUp, SILENCE_MS);
      if (data instanceof ArrayBuffer) {
        decoding.push(this.#show(data).catch(reportError));
        return;
      }
      await Promise.all(decoding.splice(0));
      if (socket.readyState !== WebSocket.OPEN) return;
      if (--unanswered === 0) this.#askIfOpen();
      const room = JSON.parse(data);
      if (!room) return;
      [this.#room, this.#roomMs] = [room, performance.now()];
      this.#listeners.onRoom?.(room);
    };
  }

  /** @param {ArrayBuffer} data */
  async #show(data) {
    const length = new DataView(data).getUint32(0);
    const fields = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, length)));
    const image = await createImageBitmap(new Blob([new Uint8Array(data, 4 + length)]));
    this.#listeners.onPreview?.({ ...fields, image });
  }

  #lost() {
    setTimeout(() => this.#connect(), RETRY_MS);
    // A WebSocket does not say why it failed. If the login has run out, this leads to its page.
    ask("/room").catch(() => {});
    const lostS = (performance.now() - this.#roomMs) / 1000;
    const cameras = this.#room.cameras.map((camera) => ({ ...camera, age_s: camera.age_s + lostS }));
    this.#listeners.onRoom?.({ ...this.#room, link: "no dashboard", now: this.#room.now + lostS, cameras });
  }
}
