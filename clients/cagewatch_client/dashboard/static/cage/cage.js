// A cage's page: what it does now, a note and the maintenance switch, and the panels of its past.

import { ask, byId, dot, make, refill } from "../common.js";
import { conditionOf, noticeOf, stateOf, troublesOf } from "../live/condition.js";
import { Picture } from "../live/picture.js";
import { behaviorName, spaced } from "../live/words.js";
import { fullName, Live, RACK } from "../live.js";
import { ARENA, addressOf, reasonOf } from "./daemon.js";
import { offerDownloads } from "./downloads.js";
import { listEvents } from "./events.js";
import { Panels } from "./panels.js";

/** @import { Animal, Room } from "../live.js" */

const IN_THE_STATE = ["moving", "resting", "immobile", "sleep"];
const [chooser, maintenance] = [byId("animal", HTMLSelectElement), byId("maintenance", HTMLButtonElement)];
const [minutes, text] = [byId("minutes", HTMLSelectElement), byId("note-text", HTMLInputElement)];
const picture = new Picture(ARENA);
let worms = false;
const events = listEvents();
const panels = new Panels(picture);
const showFailure = offerDownloads();
const live = new Live({
  onRoom,
  onPreview(preview) {
    const scene = preview.arenas.find(({ arena }) => arena === ARENA);
    if (!scene) return;
    const first = !picture.latest;
    picture.show(preview, scene);
    if (first) panels.draw();
  },
});

document.title = `${fullName(RACK, ARENA)} · cagewatch`;
byId("name", HTMLElement).textContent = fullName(RACK, ARENA);
byId("picture", HTMLElement).append(picture.element);
byId("note", HTMLFormElement).onsubmit = async (event) => {
  event.preventDefault();
  if (text.readOnly) return;
  text.readOnly = true;
  if (await order("note", { text: text.value }, "The note is stored.")) text.value = "";
  text.readOnly = false;
};
maintenance.onclick = () => order("maintenance", { on: !minutes.hidden, minutes: Number(minutes.value) }, "");

/**
 * Whether the daemon did it.
 * @param {string} what
 * @param {object} fields
 * @param {string} success
 */
async function order(what, fields, success) {
  const outcome = byId("outcome", HTMLElement);
  outcome.textContent = "";
  try {
    await ask(addressOf(what, {}), { arena: ARENA, ...fields });
  } catch (error) {
    Object.assign(outcome, { className: "bad", textContent: reasonOf(error) });
    return false;
  }
  Object.assign(outcome, { className: "good", textContent: success });
  events.showNewest();
  return true;
}

/** @param {Room} room */
function onRoom(room) {
  const notices = troublesOf(room).map(noticeOf);
  const camera = room.cameras.find(
    ({ rack, arenas }) => rack === RACK && arenas.some(({ arena }) => arena === ARENA),
  );
  const arena = camera?.arenas.find(({ arena }) => arena === ARENA);
  const condition = camera && arena && conditionOf(room, camera, arena);
  if (condition) notices.push(...condition.alerts.map(noticeOf));
  else if (room.link === "up")
    notices.push(noticeOf({ level: "warn", title: "The daemon has no such arena now" }));
  if (condition?.maintenance)
    notices.push(
      make("p", { className: "notice serviced" }, `${condition.maintenance}. Nothing is measured.`),
    );
  refill(byId("notices", HTMLElement), notices);

  const state = byId("state", HTMLElement);
  refill(state, [new Text(condition?.state ?? "unknown")]);
  state.className = `badge ${condition?.tone ?? "unknown"}`;
  picture.setOutage(condition?.outage ?? "No data");
  picture.element.style.setProperty("--shape", String(picture.shape ?? 4 / 3));
  live.watch(camera ? { [fullName(RACK, camera.camera)]: "large" } : {});
  panels.age(room.link === "up" && camera ? camera.time : Infinity);
  showFailure(room);
  maintenance.classList.toggle("primary", Boolean(arena?.maintenance));
  refill(maintenance, [new Text(arena?.maintenance ? "End maintenance" : "Start maintenance")]);
  maintenance.disabled = !arena || room.link !== "up";
  minutes.hidden = Boolean(arena?.maintenance);
  const address = `/setup?${new URLSearchParams({ camera: camera?.camera ?? "" })}`;
  Object.assign(byId("setup", HTMLAnchorElement), { hidden: !room.setup || !camera, href: address });
  if (arena) worms = arena.species === "worm";
  byId("panels", HTMLElement).classList.toggle("worms", worms);
  const known = !condition?.outage && !arena?.disturbed && !arena?.maintenance;
  (worms ? showWorms : showAnimals)(arena?.animals ?? [], known);
  events.call(worms ? "worm" : chooser.length > 1 ? "animal" : "");
}

/**
 * There may be hundreds, so they are counted by what they do.
 * @param {Animal[]} animals
 * @param {boolean} known
 */
function showWorms(animals, known) {
  const words = animals.flatMap(({ state, behaviors, zones }) =>
    state === "absent" || state === "hidden"
      ? ["not found"]
      : [...behaviors.map(spaced), ...zones.map((zone) => `in ${zone}`)],
  );
  const counts = [...new Set(known ? words : [])]
    .sort()
    .map((word) => `${words.filter((each) => each === word).length} ${word}`);
  refill(byId("animals", HTMLElement), [new Text(counts.join(" · "))]);
  chooser.replaceChildren();
  chooser.hidden = true;
}

/**
 * @param {Animal[]} animals
 * @param {boolean} known
 */
function showAnimals(animals, known) {
  const lines = animals.map((animal) => {
    const more = animal.behaviors.filter((kind) => !IN_THE_STATE.includes(kind)).map(behaviorName);
    const words = known
      ? [stateOf(animal), ...more, ...animal.zones.map((zone) => `in ${zone}`)]
      : ["unknown"];
    return make("span", {}, dot(animal.animal), `Animal ${animal.animal}: ${words.join(", ")}`);
  });
  refill(byId("animals", HTMLElement), lines);
  if (animals.length && animals.length !== chooser.length) {
    chooser.replaceChildren(...animals.map(({ animal }) => new Option(`Animal ${animal}`, String(animal))));
    chooser.hidden = animals.length < 2;
  }
}
