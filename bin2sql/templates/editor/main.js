// The page as a whole: its header, the list of features, and the keys that work everywhere.

import { addButton, cardLine, cardPane } from "./card.js";
import { dialog, showDialog } from "./dialogs.js";
import { button, focus, h, remembered, render, words } from "./dom.js";
import { featurePane, toggleForm } from "./feature.js";
import { dragged } from "./moving.js";
import { ask, close, drawWith, isBusy, open, openCard, save, set, state, watch } from "./state.js";

const app = document.getElementById("app");
let width = 0;
let isDrawing = false;

function draw() {
  // Removing a field fires its events, which may ask for another drawing.
  if (isDrawing) return queueMicrotask(draw);
  isDrawing = true;
  try {
    render(app, h("div", {}, page()).children);
  } finally {
    isDrawing = false;
  }
  showDialog();
  if (state.overview) document.title = `${state.overview.unsaved ? "• " : ""}${state.overview.file} – bin2sql edit`;
  const room = document.getElementById("pane")?.clientWidth ?? width;
  if (room !== width) {
    width = room;
    draw();
  }
}

function page() {
  const { overview, feature, closed } = state;
  if (closed) return h("p.ended", {}, "The editor is closed. You can close this tab.");
  if (!overview) return h("p.ended", {}, state.message?.error ?? "Counting…");
  return [
    header(overview),
    featureList(overview, state.onCard ? null : state.name, state.filter, state.ranks),
    state.onCard && overview.card
      ? h("main", { key: "" }, h("div", { id: "pane" }, state.card !== undefined && cardPane(state.card, overview.card)))
      : h("main", { key: feature?.name, class: { behind: feature?.name !== state.name && state.waiting } },
        h("div", { id: "pane", inert: feature?.name !== state.name }, feature && featurePane(feature, Math.max(width, 560)))),
    footer(overview),
    dialog(),
    dragged(),
  ];
}

function header(overview) {
  const { undo, redo, changed, canSave } = overview;
  return h("header.bar", {},
    h("h1", {}, overview.file), h("span.quiet.about", { title: overview.about }, overview.about), h("span.gap"),
    h("span.quiet", { id: "unsaved" }, changed.length > 1 ? `${changed.length} changed` : changed.length ? `Changed ${changed[0]}` : "No changes"),
    h("span.joined", {},
      button("Undo", () => ask("undo"), { "aria-disabled": !undo, title: undo && `Undo: ${undo}` }),
      button("Redo", () => ask("redo"), { "aria-disabled": !redo, title: redo && `Redo: ${redo}` })),
    button("Save", () => save(), { class: { chief: canSave } }),
    button("Keys", showKeys), button("Close", () => close(false)));
}

function showKeys() {
  set({ dialog: { kind: "keys" } });
}

const isFound = (own) => own.name.toLowerCase().includes(state.filter.trim().toLowerCase());

function listed() {
  const features = state.overview.features.filter(isFound);
  const { ranks } = state;
  return ranks ? features.sort((one, other) => ranks.get(other.name) - ranks.get(one.name)) : features;
}

const featureList = remembered((overview, name, filter, ranks) => {
  // The order is that of the moment when it was asked for, so that an edit moves nothing.
  const rank = () => set({ ranks: ranks ? null : new Map(overview.features.map((own) => [own.name, own.bar])) });
  const onkeydown = (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    step(by);
  };
  const features = listed(), leftOut = filter.trim() ? overview.leftOut.filter(isFound) : [];
  const reachable = features.some((own) => own.name === name) ? name : features[0]?.name;
  return h("nav", { "aria-label": "Features", onkeydown },
    h("div.bar", {},
      h("input", {
        id: "filter", type: "search", placeholder: "Find  ( F )", "aria-label": "Find a feature", value: filter,
        oninput: (event) => set({ filter: event.target.value }), onkeydown: openFirst,
      }),
      overview.measure && button(overview.measure, rank, { "aria-pressed": Boolean(ranks), title: "Strongest first" })),
    overview.card && button("Scorecard", openCard, { "aria-current": name === null, class: { entry: true } }),
    h("ul", {}, features.map((own) => h("li", {},
      button([
        h("span.name", {}, own.name), own.inCard && h("span.guest", { title: "In the scorecard" }, "card"),
        own.edited && h("span.dot", { role: "img", "aria-label": "changed" }),
        h("span.quiet", {}, own.strength), h("i", { style: { "--size": own.bar } }),
      ], () => open(own.name), {
        "aria-current": own.name === name, tabindex: own.name === reachable ? 0 : -1, title: own.name, class: { entry: true },
      }))),
    leftOut.map((own) => h("li.left-out", {}, h("span.name", {}, own.name), addButton(own), h("p.quiet", {}, `Left out: ${own.why}.`))),
    !features.length && !leftOut.length && h("li.left-out.quiet", {}, "The data has no such column.")));
});

function openFirst(event) {
  const [first] = listed();
  if (event.key !== "Enter") return;
  event.preventDefault();
  if (!first) return document.querySelector("nav .left-out button")?.focus();
  open(first.name);
  showCurrent();
}

function step(by) {
  const features = listed();
  const next = features[features.findIndex((own) => own.name === state.name && !state.onCard) + by];
  if (next) open(next.name);
  else if (by < 0) openCard();
  showCurrent();
}

function showCurrent() {
  document.querySelector('nav [aria-current="true"]')?.focus();
}

function footer({ card, file, fileChanged }) {
  const { error, said, notes = [] } = state.message ?? {};
  return h("footer", {},
    fileChanged && h("p.notice", { id: "changed" }, `${file} has changed since it was read. `, button("Load it, and keep my changes", () => ask("load"))),
    !state.onCard && state.feature?.approximate && h("p.notice", { id: "approximate" }, state.feature.approximate),
    h("div", {}, cardLine(card)),
    h("p", { role: "status", class: { bad: error && !state.waiting } },
      state.waiting ?? [words(error ?? said), notes.map((note) => h("span.caution", {}, " ", words(note)))]));
}

/** Send what is typed in a field, as leaving it would. */
function commitTyping() {
  const field = document.activeElement;
  field?.blur();
  field?.focus();
}

const COMMANDS = { s: () => save(), z: () => ask("undo"), Z: () => ask("redo"), y: () => ask("redo") };
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  f: () => focus("filter"),
  a: () => focus("new-cut"),
  "/": () => focus("search") || focus("filter"),
  c: () => ["cut-0", "new-cut", "category-0", "combination-0"].some(focus),
  m: toggleForm,
  s: () => (state.onCard ? open(state.name) : openCard()),
  "?": showKeys,
};

function isTyping(node) {
  return node.matches?.("textarea, input:not([type=checkbox], [type=range])");
}

addEventListener("keydown", (event) => {
  if (!state.overview || state.closed || state.dialog || state.drag || event.defaultPrevented || event.altKey) return;
  const { target } = event;
  let action = isTyping(target) || target.tagName === "SELECT" ? null : KEYS[event.key];
  if (event.ctrlKey || event.metaKey) {
    const key = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
    // While a field holds text that has not been sent, undo belongs to the field.
    const isUnsent = isTyping(target) && target.value !== (target.described.props.value ?? "");
    action = key === "s" || !isUnsent ? COMMANDS[key] : null;
    if (action) commitTyping();
  } else if (event.key === "Escape" && (isTyping(target) || target.tagName === "SELECT")) {
    target.blur();
  }
  if (!action) return;
  event.preventDefault();
  action();
});

addEventListener("beforeunload", (event) => {
  commitTyping();
  if (!state.closed && state.overview && (state.overview.unsaved || isBusy())) event.preventDefault();
});
addEventListener("resize", draw);

drawWith(draw);
watch();
ask("view").then(() => document.querySelector('nav [aria-current="true"]')?.scrollIntoView({ block: "nearest" }));
