// Makes elements. Strings only ever become text nodes, so no text from a cluster can be markup.

/** @typedef {Node | string | number | false | null | undefined | (Node | string | false | undefined)[]} Child */

/**
 * @param {string} name A tag, and perhaps classes: "span.badge".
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
    // The content security policy allows a style to be set this way alone.
    if (key === "style") old.style.cssText = wanted.style.cssText;
    else if (value === null) old.removeAttribute(key);
    else old.setAttribute(key, value);
  }
  show(old, ...wanted.childNodes);
}

/**
 * Gives `parent` these children, keeping the elements that it can: a live update then moves neither
 * the focus nor a selection.
 * @param {Element} parent @param {...Child} children
 */
export function show(parent, ...children) {
  const wanted = [...h("div", {}, ...children).childNodes];
  const old = [...parent.childNodes];
  wanted.forEach((node, index) => (old[index] ? patch(old[index], node) : parent.append(node)));
  old.slice(wanted.length).forEach((node) => node.remove());
}

/** The address of a page, without the parameters that are empty.
 * @param {string} path @param {Record<string, string | number | undefined>} parameters */
export function address(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  return given.length > 0 ? `${path}?${query}` : path;
}
