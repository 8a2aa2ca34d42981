// Draws what the tracker sees on a canvas whose units are the picture's pixels.

/** @import { Body, Ring, Scene } from "../live.js" */

/** @param {Ring} ring */
export function pathOf(ring) {
  const path = new Path2D();
  for (const [x, y] of ring) path.lineTo(x, y);
  path.closePath();
  return path;
}

/**
 * Its outline, and an arrow for its heading. A place that is only predicted is dashed.
 * @param {CanvasRenderingContext2D} context
 * @param {Body} animal
 * @param {string} colour
 * @param {number} pixel The size of one pixel of the screen.
 */
export function drawAnimal(context, { x_px: x, y_px: y, heading_deg, outline, state }, colour, pixel) {
  if (x === null || y === null) return;
  context.save();
  context.strokeStyle = context.fillStyle = colour;
  context.lineWidth = 1.6 * pixel;
  context.lineJoin = "round";
  if (state === "predicted") context.setLineDash([3 * pixel, 3 * pixel]);
  context.stroke(pathOf(outline));
  const reach = Math.max(0, ...outline.map((point) => Math.hypot(point[0] - x, point[1] - y)));
  const size = Math.min(Math.max(reach / 3.5, 3.5 * pixel), 10 * pixel);
  context.translate(x, y);
  context.beginPath();
  if (heading_deg === null) {
    context.arc(0, 0, size / 2, 0, 2 * Math.PI);
  } else {
    context.rotate((heading_deg * Math.PI) / 180);
    context.moveTo(1.3 * size, 0);
    context.lineTo(-0.8 * size, 0.7 * size);
    context.lineTo(-0.3 * size, 0);
    context.lineTo(-0.8 * size, -0.7 * size);
  }
  context.fill();
  context.restore();
}

/**
 * Its midline, a dot on its head, and its number if there is room.
 * @param {CanvasRenderingContext2D} context
 * @param {Body} worm
 * @param {string} colour
 * @param {number} pixel
 * @param {boolean} named
 */
export function drawWorm(context, { animal, midline_px: midline = [] }, colour, pixel, named) {
  const [x, y] = midline[0];
  context.save();
  context.strokeStyle = context.fillStyle = colour;
  context.lineWidth = 1.6 * pixel;
  context.lineJoin = "round";
  context.beginPath();
  for (const point of midline) context.lineTo(...point);
  context.stroke();
  context.beginPath();
  context.arc(x, y, (named ? 3 : 2) * pixel, 0, 2 * Math.PI);
  context.fill();
  if (named) {
    context.font = `${12 * pixel}px system-ui, sans-serif`;
    context.lineWidth = 2.5 * pixel;
    context.strokeStyle = "#000a";
    context.strokeText(String(animal), x + 5 * pixel, y - 5 * pixel);
    context.fillText(String(animal), x + 5 * pixel, y - 5 * pixel);
  }
  context.restore();
}

/**
 * It fades towards its older end, and breaks where the animal was out of sight.
 * @param {CanvasRenderingContext2D} context
 * @param {([number, number] | null)[]} places
 * @param {string} colour
 * @param {number} pixel
 */
export function drawTrail(context, places, colour, pixel) {
  context.save();
  context.strokeStyle = colour;
  context.lineWidth = 2 * pixel;
  places.forEach((place, index) => {
    if (!place) return;
    const [before, after] = [places[index - 1] ?? place, places[index + 1] ?? place];
    context.globalAlpha = Math.sqrt((index + 1) / places.length);
    context.beginPath();
    context.moveTo((before[0] + place[0]) / 2, (before[1] + place[1]) / 2);
    context.quadraticCurveTo(...place, (after[0] + place[0]) / 2, (after[1] + place[1]) / 2);
    context.stroke();
  });
  context.restore();
}

/**
 * The arena's border, masks and zones.
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 * @param {number} pixel
 * @param {boolean} named Whether there is room for the zones' names.
 */
export function drawFloor(context, scene, pixel, named) {
  context.save();
  context.fillStyle = "#0008";
  for (const ring of scene.exclude) context.fill(pathOf(ring));
  context.strokeStyle = "#fff9";
  context.lineWidth = pixel;
  context.stroke(pathOf(scene.outline ?? []));
  const borders = bordersOf(Object.values(scene.zones));
  context.strokeStyle = "#0006"; // Dark between the dashes, to show on a white floor too.
  context.stroke(borders);
  context.strokeStyle = "#fffc";
  context.setLineDash([5 * pixel, 5 * pixel]);
  context.stroke(borders);
  context.font = `${12 * pixel}px system-ui, sans-serif`;
  context.textBaseline = "top";
  for (const [name, ring] of named ? Object.entries(scene.zones) : []) {
    if (!ring.length) continue;
    const [x, y] = ring.reduce((best, point) => (point[0] + point[1] < best[0] + best[1] ? point : best));
    context.fillStyle = "#0007";
    context.fillRect(x, y, context.measureText(name).width + 8 * pixel, 17 * pixel);
    context.fillStyle = "#fff";
    context.fillText(name, x + 4 * pixel, y + 3 * pixel);
  }
  context.restore();
}

/**
 * Each border once, and without the line there and back that joins a zone to its hole.
 * @param {Ring[]} rings
 */
function bordersOf(rings) {
  const path = new Path2D();
  const drawn = new Set();
  for (const ring of rings) {
    const edges = ring.map((point, at) => [point, ring[(at + 1) % ring.length]]);
    const own = new Set(edges.map(String));
    let pen;
    for (const [from, to] of edges) {
      const [forth, back] = [String([from, to]), String([to, from])];
      if (own.has(back) || drawn.has(forth) || drawn.has(back)) continue;
      if (pen !== from) path.moveTo(...from);
      path.lineTo(...to);
      drawn.add(forth);
      pen = to;
    }
  }
  return path;
}

/**
 * The part of the picture that shows an arena, with a margin.
 * @param {{width: number, height: number}} picture
 * @param {Scene} scene
 */
export function cropOf(picture, scene) {
  if (!scene.outline?.length) return { left: 0, top: 0, width: picture.width, height: picture.height };
  const [xs, ys] = [scene.outline.map(([x]) => x), scene.outline.map(([, y]) => y)];
  const margin = 0.04 * Math.min(Math.max(...xs) - Math.min(...xs), Math.max(...ys) - Math.min(...ys));
  const [left, top] = [Math.max(Math.min(...xs) - margin, 0), Math.max(Math.min(...ys) - margin, 0)];
  const right = Math.min(Math.max(...xs) + margin, picture.width);
  const bottom = Math.min(Math.max(...ys) + margin, picture.height);
  return { left, top, width: Math.max(right - left, 1), height: Math.max(bottom - top, 1) };
}

/**
 * Fills a canvas with an arena's part of a preview, and leaves it set to the picture's pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {import("../live.js").Preview} preview
 * @param {Scene} scene
 * @param {{width: number, height: number}} box The canvas's size on the page.
 */
export function drawPicture(canvas, preview, scene, box) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [crop, density] = [cropOf(preview, scene), Math.min(devicePixelRatio, 2)];
  const [width, height] = [Math.round(box.width * density), Math.round(box.height * density)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const scale = Math.min(width / crop.width, height / crop.height);
  context.reset();
  context.translate((width - scale * crop.width) / 2, (height - scale * crop.height) / 2);
  context.scale(scale, scale);
  context.translate(-crop.left, -crop.top);
  context.rect(crop.left, crop.top, crop.width, crop.height);
  context.clip();
  context.drawImage(preview.image, 0, 0, preview.width, preview.height);
  return { context, pixel: density / scale };
}
