// The links to the tables. The browser fetches those itself, so a failure comes back with the room's state.

import { byId, uniqueId } from "../common.js";
import { addressOf } from "./daemon.js";

/** Returns a function that takes each state of the room. */
export function offerDownloads() {
  const [span, notice] = [byId("span", HTMLSelectElement), byId("download-failure", HTMLElement)];
  /** @type {Map<string, string>} The table that each ticket is for. */
  const tickets = new Map();
  for (const link of byId("downloads", HTMLElement).querySelectorAll("a")) {
    const table = link.dataset.table ?? "";
    /** @param {string | null} ticket */
    const aim = (ticket) =>
      link.setAttribute("href", addressOf("csv", { table, span_s: span.value, ticket }));
    link.onpointerenter = link.onfocus = () => aim(null); // For those who copy its address.
    link.onclick = () => {
      const ticket = uniqueId();
      tickets.set(ticket, table);
      notice.hidden = true;
      aim(ticket);
    };
  }
  return (/** @type {import("../live.js").Room} */ room) => {
    for (const [ticket, table] of tickets) {
      const reason = room.failed_downloads[ticket];
      if (!reason) continue;
      tickets.delete(ticket);
      notice.textContent = `The download of ${table} failed. ${reason}`;
      notice.hidden = false;
    }
  };
}
