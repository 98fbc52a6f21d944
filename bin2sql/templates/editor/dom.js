// Describing elements, and bringing the page in line with a description.
// Elements stay in place, so focus, typing and a drag all survive an answer from the server.
// Text only ever becomes text nodes and attribute values.

import { state } from "./state.js";

const SVG = "http://www.w3.org/2000/svg";
const PROPERTIES = new Set(["value", "checked", "open"]);

/** `h("td.figure", {title}, ...children)`. A child of false or null keeps its place, unseen. */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const more = Object.keys(props.class ?? {}).filter((name) => props.class[name]);
  return {
    tag,
    props: { ...props, class: [...classes, ...more].join(" ") || null },
    children: children.flat(Infinity).map((child) => (child?.tag ? child : asText(child))),
  };
}

function asText(child) {
  return { tag: "#text", text: child === false || child == null ? "" : String(child) };
}

export function render(parent, children) {
  children.forEach((wanted, place) => {
    let node = parent.childNodes[place];
    if (node?.described.tag !== wanted.tag || node.described.props?.key !== wanted.props?.key) {
      const fresh = create(parent, wanted.tag);
      node ? node.replaceWith(fresh) : parent.append(fresh);
      node = fresh;
    }
    update(node, wanted);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function create(parent, tag) {
  if (tag === "#text") return document.createTextNode("");
  const isDrawn = tag === "svg" || parent.namespaceURI === SVG;
  return isDrawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, wanted) {
  if (node.described === wanted) return;
  const before = node.described?.props ?? {};
  node.described = wanted;
  if (wanted.tag === "#text") {
    if (node.data !== wanted.text) node.data = wanted.text;
    return;
  }
  render(node, wanted.children);
  for (const name of Object.keys({ ...before, ...wanted.props })) {
    const value = wanted.props[name];
    if (name === "key") continue;
    if (name.startsWith("on")) setHandler(node, name, value);
    else if (name === "style") setStyle(node, value ?? {});
    else if (PROPERTIES.has(name)) setProperty(node, name, value, before[name]);
    else if (value !== before[name]) setAttribute(node, name, value);
  }
}

function setHandler(node, name, handle) {
  // The result is dropped, as a handler that returned false would cancel its event.
  node[name] = handle ? (event) => void handle(event) : null;
}

function setStyle(node, style) {
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
}

function setProperty(node, name, value, before) {
  const isTypedIn = node === document.activeElement && name === "value" && node.tagName !== "SELECT";
  if (node[name] !== value && !(isTypedIn && value === before)) node[name] = value ?? "";
}

function setAttribute(node, name, value) {
  if (name.startsWith("aria-") && value != null) node.setAttribute(name, value);
  else if (value === false || value == null) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

/** A description that is made again only when its arguments change, as it may be long. */
export function remembered(describe) {
  let given = [], description;
  return (...now) => {
    if (!description || now.some((argument, place) => argument !== given[place])) description = describe(...now);
    given = now;
    return description;
  };
}

export function focus(id) {
  const node = document.getElementById(id);
  node?.focus();
  node?.select?.();
  return Boolean(node);
}

/** A button that acts `once` takes no notice of a double-click's second click. */
export function button(text, act, { once, ...props } = {}) {
  return h("button", { type: "button", onclick: (event) => !(once && event.detail > 1) && act(), ...props }, text);
}

/** A message, with what it has between backticks as code. */
export function words(message) {
  return (message ?? "").split(/`([^`]+)`/).map((part, place) => (place % 2 ? h("code", {}, part) : part));
}

/** A figure with its change from the saved one. `direction` has the classes that colour that. */
export function measure({ name, value, saved, change }, direction) {
  return h("div", { "data-measure": name }, h("dt", {}, name), h("dd.value", {}, value),
    h("dd.change", {}, change && [h("span", { class: direction || {} }, change), h("span.was", {}, ` from ${saved}`)]));
}

/** A list to choose from, of [value, text] pairs. */
export function choice(options, value, chosen, props = {}) {
  return h("select", { value: String(value), onchange: (e) => chosen(e.target.value), ...props },
    options.map(([own, text]) => h("option", { value: String(own) }, text)));
}

/** A field that is sent on Enter or on leaving it, and then shows what holds. Escape cancels it. */
export function field(value, entered, props = {}) {
  const onkeydown = (event) => {
    if (event.key === "Escape") event.target.value = value;
  };
  const onchange = async ({ target }) => {
    const text = target.value;
    state.refusal = (await entered(text, target)).error;
    if (target.value === text) target.value = target.described.props.value;
  };
  return h("input", { type: "text", value, spellcheck: "false", autocomplete: "off", onkeydown, onchange, ...props });
}

/** A field that does something with its text, and is at once ready for the next. */
export function entry(id, placeholder, label, entered) {
  const take = (text, node) => {
    node.value = "";
    return text.trim() ? entered(text) : {};
  };
  return field("", take, { id, placeholder, "aria-label": label });
}
