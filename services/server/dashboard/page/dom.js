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

/** @param {Node} old @param {Node} wanted */
function patch(old, wanted) {
  if (old.isEqualNode(wanted)) return;
  if (
    !(old instanceof HTMLElement && wanted instanceof HTMLElement) ||
    old.tagName !== wanted.tagName
  ) {
    old.parentNode?.replaceChild(wanted, old);
    return;
  }
  for (const key of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(key);
    // The content security policy forbids setting `style` with setAttribute().
    if (key === "style") old.style.cssText = wanted.style.cssText;
    else if (value === null) old.removeAttribute(key);
    else old.setAttribute(key, value);
  }
  render(old, ...wanted.childNodes);
}

/**
 * Replaces the children of `parent`, reusing existing elements where possible, so that a live
 * update preserves the focus and any selection.
 * @param {Element} parent @param {...Child} children
 */
export function render(parent, ...children) {
  const wanted = [...h("div", {}, ...children).childNodes];
  const old = [...parent.childNodes];
  wanted.forEach((node, index) => (old[index] ? patch(old[index], node) : parent.append(node)));
  old.slice(wanted.length).forEach((node) => node.remove());
}

/** Returns the URL of a page, omitting empty parameters.
 * @param {string} path @param {Record<string, string | number | undefined>} parameters */
export function pageUrl(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  return given.length > 0 ? `${path}?${query}` : path;
}
