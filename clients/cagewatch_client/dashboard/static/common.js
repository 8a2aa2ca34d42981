// What every page needs: elements whose content is always text, and requests that fail with a readable reason.

/** Okabe and Ito's colours, which colour-blind people tell apart, and two more. By animal. */
export const COLOURS = [
  "#56b4e9",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#f0e442",
  "#d55e00",
  "#0072b2",
  "#ffffff",
  "#a6d854",
  "#b39ddb",
];

/** @param {number} index Of an animal or a class. */
export function colourOf(index) {
  return COLOURS[index % COLOURS.length];
}

/**
 * A new element. Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Like `make`, for SVG.
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {number} index Of an animal or a class. */
export function dot(index) {
  const element = make("span", { className: "dot" });
  element.style.background = colourOf(index);
  return element;
}

/**
 * Replaces an element's children only if the new ones differ, so that a click or a selection is not lost.
 * @param {Element} element
 * @param {Node[]} children
 */
export function refill(element, children) {
  const old = element.childNodes;
  const same = old.length === children.length && children.every((child, at) => child.isEqualNode(old[at]));
  if (!same) element.replaceChildren(...children);
}

/**
 * The page's element with this id.
 * @template {Element} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`The page has no ${kind.name} #${id}.`);
  return element;
}

/**
 * Gets JSON, or with a body posts it. A refusal is thrown with the server's own words.
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function ask(path, body) {
  const post = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(path, body === undefined ? {} : post);
  if (response.status === 401) location.assign("/login");
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** `crypto.randomUUID` needs HTTPS or localhost. */
export function uniqueId() {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
}
