// DOM helpers. Strings are only ever inserted as text nodes, so text from a cluster cannot inject
// markup.

/** @typedef {Node | string | number | false | null | undefined | (Node | string | false | undefined)[]} Child */

/**
 * @param {string} name A tag with optional classes: "span.badge".
 * @param {Record<string, string | false | undefined>} attributes
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "string") element.setAttribute(key, value);
  }
  for (const child of children.flat()) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/** Returns the node that is now in the place of `old`. @param {ChildNode} old @param {ChildNode} wanted */
function patch(old, wanted) {
  if (old.isEqualNode(wanted)) return old;
  if (
    !(old instanceof HTMLElement && wanted instanceof HTMLElement) ||
    old.tagName !== wanted.tagName
  ) {
    old.replaceWith(wanted);
    return wanted;
  }
  for (const key of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(key);
    // Whether a `details` is open is up to the reader.
    if (key === "open") continue;
    // The content security policy forbids setting `style` with setAttribute().
    if (key === "style") old.style.cssText = wanted.style.cssText;
    else if (value === null) old.removeAttribute(key);
    else if (value !== old.getAttribute(key)) old.setAttribute(key, value);
  }
  render(old, ...wanted.childNodes);
  return old;
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof HTMLElement ? node.dataset.key : undefined);

/**
 * Replaces the children of `parent`, reusing existing elements where possible, so that a live
 * update preserves the focus and any selection. An element with a `data-key` is reused for the same
 * key wherever that has moved to. The others are reused in order.
 * @param {Element} parent @param {...Child} children
 */
export function render(parent, ...children) {
  /** @type {Map<string | undefined, ChildNode[]>} */
  const unused = new Map();
  for (const node of parent.childNodes) {
    if (!unused.get(keyOf(node))?.push(node)) unused.set(keyOf(node), [node]);
  }
  const nodes = [...h("div", {}, ...children).childNodes].map((wanted) => {
    const old = unused.get(keyOf(wanted))?.shift();
    return old ? patch(old, wanted) : wanted;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    // Moving an element takes the focus from it, so the others move around it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** Returns the URL of a page, omitting empty parameters.
 * @param {string} path @param {Record<string, string | number | undefined>} parameters */
export function pageUrl(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  return given.length > 0 ? `${path}?${query}` : path;
}

/** The current URL with these parameters changed. @param {Record<string, string>} changes */
export const currentUrlWith = (changes) =>
  pageUrl(location.pathname, {
    ...Object.fromEntries(new URLSearchParams(location.search)),
    ...changes,
  });
