// The list of events, newest first, and the player of their clips.

import { byId, make, refill } from "../common.js";
import { clock, day } from "../live/words.js";
import { addressOf, events, reasonOf } from "./daemon.js";
import { poll } from "./polling.js";
import { ROUTINE, told } from "./telling.js";

/** @import { Happening, Page, Query } from "./daemon.js" */

const PAGE = 50;
const EVERY_S = 3;
/** @type {Record<string, Query>} */
const FILTERS = {
  notable: { without: ["tbof", ...ROUTINE] },
  notes: { kind: "note" },
  all: { without: "tbof" },
};

/**
 * `showNewest` turns to the notable events at once. `call` takes the word for an animal, or nothing if there is
 * only one; the first events may come before that is known.
 */
export function listEvents() {
  const [kinds, older] = [byId("kinds", HTMLSelectElement), byId("older", HTMLButtonElement)];
  const remark = byId("events-remark", HTMLElement);
  /** @type {Page} */
  let list = { events: [], before: null };
  let shown = false;
  let noun = "";
  const draw = () => {
    refill(
      byId("events", HTMLElement),
      list.events.map((event) => rowOf(event, noun)),
    );
    remark.textContent = list.events.length ? "" : list.before ? "None lately." : "None so far.";
    older.hidden = list.before === null;
  };
  /** @param {string} reason */
  const fail = (reason) => remark.replaceChildren(reason);
  const refresh = poll(
    () => events(FILTERS[kinds.value], PAGE),
    (page) => {
      const bare = !shown && !page.events.length;
      shown = true;
      if (bare) {
        kinds.value = "all"; // A new cage has nothing notable yet.
        return 0;
      }
      list = joined(page, list);
      draw();
      return EVERY_S;
    },
    fail,
  );
  const begin = () => {
    [list, shown] = [{ events: [], before: null }, true];
    refresh();
  };
  kinds.onchange = begin;
  older.onclick = async () => {
    const { before } = list;
    try {
      const page = await events(FILTERS[kinds.value], PAGE, before);
      if (list.before === before) list = { events: [...list.events, ...page.events], before: page.before };
      draw();
    } catch (error) {
      fail(reasonOf(error));
    }
  };
  byId("player", HTMLDialogElement).onclose = () => byId("clip", HTMLVideoElement).pause();
  return {
    showNewest() {
      kinds.value = "notable";
      begin();
    },
    /** @param {string} word */
    call(word) {
      const outdated = word !== noun && list.events.length > 0;
      noun = word;
      if (outdated) draw();
    },
  };
}

/**
 * The newest page, and the older events of the list if no event can be missing between them.
 * It grows past a page only when asked to, however long it stays open.
 * @param {Page} page
 * @param {Page} list
 */
function joined(page, list) {
  const { before } = page;
  if (before === null || !list.events.length || list.events[0].id < before) return page;
  const events = [...page.events, ...list.events.filter(({ id }) => id < before)];
  const most = Math.max(list.events.length, PAGE);
  if (events.length > most) return { events: events.slice(0, most), before: events[most - 1].id };
  return { events, before: list.before && Math.min(list.before, before) };
}

/**
 * @param {Happening} event
 * @param {string} noun
 */
function rowOf(event, noun) {
  const { title, detail, tone } = told(event, noun);
  const when = `${day(event.time)} ${clock(event.time, true)}`;
  const button = make("button", { type: "button", onclick: () => play(event, `${title}, ${when}`) }, "Clip");
  return make(
    "tr",
    {},
    make("td", {}, when),
    make("td", {}, make("strong", { className: tone }, title), ` ${detail}`),
    make("td", {}, event.clip ? button : ""),
  );
}

/**
 * @param {Happening} event
 * @param {string} title
 */
async function play({ time }, title) {
  const [video, remark] = [byId("clip", HTMLVideoElement), byId("clip-remark", HTMLElement)];
  const [heading, player] = [byId("clip-title", HTMLElement), byId("player", HTMLDialogElement)];
  [heading.textContent, remark.textContent] = [title, "Fetching the clip…"];
  [video.hidden, remark.hidden] = [true, false];
  player.showModal();
  try {
    const response = await fetch(addressOf("clip", { time }));
    if (!response.ok) throw new Error(await response.text());
    const clip = await response.blob();
    if (heading.textContent !== title || !player.open) return;
    URL.revokeObjectURL(video.src);
    video.src = URL.createObjectURL(clip);
    [video.hidden, remark.hidden] = [false, true];
  } catch (error) {
    remark.textContent = reasonOf(error);
  }
}
