// The settings of the chosen figure.

import { make } from "../common.js";
import { aside, button, row } from "./fields.js";
import { AREAS, choose } from "./figures.js";
import { distance } from "./shapes.js";

/** @import { Keys } from "./draft.js" */
/** @import { Fields } from "./fields.js" */
/** @import { Figure } from "./figures.js" */
/** @import { Shape } from "./shapes.js" */
/**
 * Lets the user draw something of the chosen arena, and then picks the figure with this id.
 * @typedef {(id: string, tool: import("./stage.js").Tool) => void} Draw
 */

const SHAPES = ["rectangle", "circle", "polygon"];
const RULERS = ["px_per_cm", "known_length", "floor"];
const PRESETS = {
  "": "None",
  open_field: "Open field",
  plus_maze: "Plus maze",
  y_maze: "Y maze",
  novel_object: "Novel object",
  home_cage: "Home cage",
};
const CORNERS = ["top left", "top right", "bottom right", "bottom left"].map(
  (each) => `the floor's ${each} corner`,
);
const PLUS = ["one open", "the other open", "one closed", "the other closed"].map(
  (each) => `the far end of ${each} arm`,
);
const Y = ["the centre", ...["A", "B", "C"].map((arm) => `the far end of arm ${arm}`)];

/**
 * @param {Figure} figure
 * @param {Fields} fields
 * @param {Draw} draw
 * @returns {Node[]}
 */
export function details(figure, fields, draw) {
  const { arena, zone, role } = figure;
  const { keys } = arena;
  if (zone) {
    const shelter = fields.flag("A shelter: an animal that vanishes here is inside", zone.keys, "shelter");
    return [row(fields.name(zone), fields.by(zone.keys, "centre")), shelter];
  }
  if (role === "mask") return [aside("No animal is looked for here.")];
  /** @param {Shape} shape */
  const redrawn = (shape) => choose(keys, SHAPES, shape);
  const worms = keys.species === "worm";
  return [
    row(
      fields.name(arena),
      fields.number("Animals", keys, "animals", { usual: worms ? "any" : 1, step: "1" }),
    ),
    fields.toggle("They are worms", worms, (on) =>
      on ? Object.assign(keys, { species: "worm" }) : delete keys.species,
    ),
    row(button("Draw its outline", () => draw("", { name: "outline", role: "arena", done: redrawn }))),
    ...grid(keys, fields),
    make("h3", {}, "Calibration"),
    ...calibration(keys, fields, draw),
    make("h3", {}, "Preset"),
    ...preset(keys, fields, draw),
  ];
}

/** @type {(keys: Keys, fields: Fields) => Node[]} */
function grid(keys, fields) {
  if (!(keys.grid || keys.rectangle || keys.polygon?.length === 4)) return [];
  const toggle = fields.toggle("A grid of arenas", Boolean(keys.grid), (on) =>
    choose(keys, ["grid"], on ? { grid: { rows: 2, columns: 2 } } : {}),
  );
  if (!keys.grid) return [toggle];
  const counts = { usual: 1, step: "1" };
  return [
    toggle,
    row(
      fields.number("Rows", keys.grid, "rows", counts),
      fields.number("Columns", keys.grid, "columns", counts),
      fields.number("Gap, 0 to 1", keys.grid, "gap", { usual: 0, step: "0.01" }),
    ),
    fields.flag("Round wells", keys.grid, "wells"),
  ];
}

/** @type {(keys: Keys, fields: Fields, draw: Draw) => Node[]} */
function calibration(keys, fields, draw) {
  /** @type {(label: string, key: string, points: string, marks: string[]) => Node} */
  const marking = (label, key, points, marks) => {
    /** @param {Shape} shape */
    const done = ({ line }) => choose(keys, RULERS, { [key]: { ...keys[key], [points]: line } });
    return button(label, () => draw("ruler", { name: label, role: "ruler", marks, done }));
  };
  const size = { ...keys.floor?.size_cm };
  const set = () =>
    choose(keys.floor, ["size_cm"], 0 in size && 1 in size ? { size_cm: [size[0], size[1]] } : {});
  const numbers = keys.floor
    ? [fields.number("Top edge, cm", size, "0", { set }), fields.number("Left edge, cm", size, "1", { set })]
    : keys.known_length
      ? [fields.number("Length, cm", keys.known_length, "cm")]
      : [fields.number("Or pixels per cm", keys, "px_per_cm", { usual: "not calibrated" })];
  return [
    row(
      marking("Known length", "known_length", "ends", [
        "one end of a known length on the floor",
        "its other end",
      ]),
      marking("Four corners", "floor", "corners", CORNERS),
    ),
    row(...numbers),
    make("p", { id: "size", className: "faint" }),
  ];
}

/** @type {(keys: Keys, fields: Fields, draw: Draw) => Node[]} */
function preset(keys, fields, draw) {
  const names = Object.keys(PRESETS);
  const name = names.find((each) => keys[each]) ?? "";
  /** @type {(id: string, maze: string, marks: string[], table: (points: number[][]) => Keys) => void} */
  const markMaze = (id, maze, marks, table) =>
    draw(id, {
      name: maze,
      role: "preset",
      marks,
      done: ({ line = [] }) => choose(keys, names, { [maze]: table(line) }),
    });
  // The widths are first guesses, from the usual mazes' proportions.
  const choice = fields.choice("Test", PRESETS, name, (chosen) => {
    if (chosen === "plus_maze") {
      markMaze("open", chosen, PLUS, ([a, b, c, d]) => ({
        open: [a, b],
        closed: [c, d],
        width: Math.round(distance(a, b) / 13),
      }));
    } else if (chosen === "y_maze") {
      markMaze("arms", chosen, Y, ([centre, ...arms]) => ({
        centre,
        arms,
        width: Math.round(distance(centre, arms[0]) / 6),
      }));
    } else choose(keys, names, chosen ? { [chosen]: {} } : {});
  });
  const table = keys[name];
  if (!table) return [choice];
  if (name === "open_field")
    return [row(choice, fields.number("Wall band, cm", table, "wall_cm", { usual: "default" }))];
  if (name !== "novel_object" && name !== "home_cage")
    return [row(choice, fields.number("Arm width, px", table, "width"))];
  const areas = AREAS[name].map((area) =>
    button(`Draw ${area}`, () =>
      draw(area, {
        name: `${area} area`,
        role: "preset",
        done: (shape) => choose(table, [], { [area]: shape }),
      }),
    ),
  );
  return [
    choice,
    row(...areas),
    row(fields.number("Reach, cm", table, "reach_cm", { usual: "default" }), fields.by(table, "nose")),
  ];
}
