// DOM and text helpers. Strings only become text nodes or attribute values, never markup.

/** MLflow shows the page in a sandboxed frame, which blocks navigation and downloads. */
const isInFrame = window.parent !== window;

/** Sets the attributes of `element`, appends the truthy `children`, and returns it. */
function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** Returns a new HTML element. */
function createHtml(tag, attributes = {}, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

/** Returns a new SVG element. */
function createSvg(tag, attributes = {}, ...children) {
  return populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Returns the parsed content of the JSON script element inside `container`. */
function readJson(container) {
  return JSON.parse(container.querySelector("script").textContent);
}

/** Returns `count` with thousands separators. */
function formatCount(count) {
  return count.toLocaleString("en");
}

/** Returns `text` with at most `maxLength` code points, ending in an ellipsis if truncated. */
function truncateText(text, maxLength) {
  const characters = [...text];
  return characters.length > maxLength ? characters.slice(0, maxLength - 1).join("") + "…" : text;
}

const measuringContext = document.createElement("canvas").getContext("2d");
measuringContext.font = `12px ${getComputedStyle(document.body).fontFamily}`;

/** Returns the width in pixels of the widest of `texts` as an SVG label, or 0 if there are none. */
function measureMaxWidth(texts) {
  return texts.reduce((width, text) => Math.max(width, measuringContext.measureText(text).width), 0);
}
