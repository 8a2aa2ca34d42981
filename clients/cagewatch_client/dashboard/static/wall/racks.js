// A link to each rack's own wall, in the colour of its state.

import { make } from "../common.js";
import { faultsOf } from "../live/condition.js";

/** @import { Room } from "../live.js" */

/**
 * @param {Room} room
 * @param {(string | null)[]} needy The rack of each cage that needs attention.
 */
export function badgesOf(room, needy) {
  return room.racks.flatMap(({ rack, link }) => {
    if (!rack) return [];
    const count = needy.filter((each) => each === rack).length;
    let [text, tone] = [rack, "good"];
    if (link !== "up" || room.link !== "up") [text, tone] = [`${rack}: not live`, "bad"];
    else if (count) [text, tone] = [`${rack}: ${count}`, "warn"];
    else if (faultsOf(room, rack).length) [text, tone] = [`${rack}: fault`, "warn"];
    return make("a", { className: `badge ${tone}`, href: `/?${new URLSearchParams({ rack })}` }, text);
  });
}
