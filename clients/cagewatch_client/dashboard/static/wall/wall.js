// The wall: a tile for each cage, always in the same place, under a list of what needs attention.

import { byId, make, refill } from "../common.js";
import { conditionOf, NAMES_IN_A_NOTICE, noticeOf, theRest, troublesOf } from "../live/condition.js";
import { counted } from "../live/words.js";
import { fullName, Live, RACK } from "../live.js";
import { layOut } from "./layout.js";
import { badgesOf } from "./racks.js";
import { pageOf, Tile } from "./tile.js";

/**
 * @import { Alert } from "../live/condition.js"
 * @import { Arena, Camera } from "../live.js"
 */

const FEW_CAGES = 48; // They fit a screen, so need no search.
const GATHER_MS = 20; // Tiles come into view many at a time.
const wall = byId("wall", HTMLElement);
const only = byId("only", HTMLButtonElement);
const find = byId("find", HTMLInputElement);
const byName = new Intl.Collator("en", { numeric: true }).compare;
/** @type {Map<string, Tile>} */
let tiles = new Map();
let arranging = 0;

const live = new Live({
  onRoom,
  onPreview(preview) {
    for (const scene of preview.arenas) {
      const tile = tiles.get(fullName(preview.rack, scene.arena));
      if (tile?.inView) tile.picture.show(preview, scene);
    }
  },
});
addEventListener("resize", arrange);
byId("all", HTMLElement).hidden = !RACK;
find.oninput = arrange;
only.onclick = () => {
  only.ariaPressed = String(only.ariaPressed !== "true");
  arrange();
};

/** @param {import("../live.js").Room} room */
function onRoom(room) {
  const cages = room.cameras
    .flatMap((camera) =>
      camera.arenas.map((arena) => ({
        name: fullName(camera.rack, arena.arena),
        camera,
        arena,
        ...conditionOf(room, camera, arena),
      })),
    )
    .sort((a, b) => byName(a.camera.rack ?? "", b.camera.rack ?? "") || byName(a.name, b.name));
  if (cages.length !== tiles.size || cages.some(({ name }) => !tiles.has(name))) {
    tiles = new Map(
      cages.map(({ name, camera, arena }) => [
        name,
        tiles.get(name) ?? new Tile(camera.rack, arena.arena, arrangeSoon),
      ]),
    );
    wall.replaceChildren(...[...tiles.values()].map((tile) => tile.element));
  }
  for (const cage of cages) {
    const tile = /** @type {Tile} */ (tiles.get(cage.name));
    tile.camera = fullName(cage.camera.rack, cage.camera.camera);
    tile.update(cage, cage.arena.animals);
  }
  const troubles = troublesOf(room);
  refill(byId("notices", HTMLElement), [...troubles.map(noticeOf), ...noticesOf(cages)]);
  const needy = cages.filter(({ alerts }) => alerts.length).map(({ camera }) => camera.rack);
  refill(byId("racks", HTMLElement), badgesOf(room, needy));
  summarise(room, needy.length, troubles.length > 0);
  arrange();
}

/**
 * One for each kind of alert, the gravest first, with links to its cages.
 * @param {{name: string, camera: Camera, arena: Arena, alerts: Alert[]}[]} cages
 */
function noticesOf(cages) {
  const alerts = cages.flatMap((cage) => cage.alerts).sort((a, b) => a.level.localeCompare(b.level));
  return [...new Map(alerts.map(({ title, level }) => [title, level]))].map(([title, level]) => {
    const named = cages.filter((cage) => cage.alerts.some((alert) => alert.title === title));
    const links = named
      .slice(0, NAMES_IN_A_NOTICE)
      .flatMap(({ name, camera, arena }, at) => [
        at ? ", " : " ",
        make("a", { href: pageOf(camera.rack, arena.arena) }, name),
      ]);
    const more = theRest(named.length);
    return make("p", { className: `notice ${level}` }, make("strong", {}, `${title}:`), ...links, more);
  });
}

/**
 * @param {import("../live.js").Room} room
 * @param {number} needy How many cages need attention.
 * @param {boolean} troubled Whether the daemon does.
 */
function summarise(room, needy, troubled) {
  let [text, tone] = ["No alerts", "good"];
  const silent = room.racks.filter(({ link }) => link !== "up").length;
  if (room.link !== "up") [text, tone] = ["Not live", "bad"];
  else if (silent) [text, tone] = [`${silent} of ${room.racks.length} racks not live`, "bad"];
  else if (needy) [text, tone] = [`${needy} ${needy > 1 ? "need" : "needs"} attention`, "bad"];
  else if (troubled) [text, tone] = ["The daemon needs attention", "bad"];
  const summary = byId("summary", HTMLElement);
  refill(summary, [new Text(text)]);
  summary.className = `badge ${tone}`;
  document.title = tone === "good" ? "cagewatch" : `${text} · cagewatch`;
  byId("count", HTMLElement).textContent = census(room);
  byId("setup", HTMLElement).hidden = !room.setup;
  find.hidden = tiles.size <= FEW_CAGES && !find.value;
  only.hidden = !needy || needy === tiles.size;
  if (only.hidden) only.ariaPressed = "false";
}

/**
 * Such as "3 cages, 1 plate".
 * @param {import("../live.js").Room} room
 */
function census(room) {
  const arenas = room.cameras.flatMap((camera) => camera.arenas);
  const plates = arenas.filter(({ species }) => species === "worm").length;
  const counts = [arenas.length - plates, plates];
  return ["cage", "plate"].flatMap((noun, at) => (counts[at] ? counted(counts[at], noun) : [])).join(", ");
}

function arrangeSoon() {
  clearTimeout(arranging);
  arranging = setTimeout(arrange, GATHER_MS);
}

/** Lays out the tiles, and asks for the previews of those in view. */
function arrange() {
  /** @type {Map<string, "small" | "large">} */
  const sizes = new Map();
  const shapes = [];
  const [needyOnly, sought] = [only.ariaPressed === "true", find.value.trim().toLowerCase()];
  for (const [name, { element, picture, camera, level, inView }] of tiles) {
    const hidden = (needyOnly && !level) || !name.toLowerCase().includes(sought);
    if (element.hidden !== hidden) element.hidden = hidden;
    if (!element.hidden) shapes.push(picture.shape);
    if (inView && sizes.get(camera) !== "large") sizes.set(camera, picture.size);
  }
  layOut(wall, shapes);
  live.watch(Object.fromEntries(sizes));
}
