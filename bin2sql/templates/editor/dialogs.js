// The questions that must be answered before anything else, and the list of keys.

import { button, h, words } from "./dom.js";
import { close, save, set, state } from "./state.js";

const KEYS = [
  ["J, K", "The next feature, or the one before"],
  ["F", "Find a feature"],
  ["S", "The scorecard, or back to the feature"],
  ["C", "Go to the cuts, the categories or the combinations"],
  ["← →", "Move the cut. With Shift, by ten stops"],
  ["Enter, Delete", "Type the cut's value, or remove it"],
  ["A", "Add a cut"],
  ["/", "Search the categories. Enter selects all that are found"],
  ["Arrows, Space", "Go through categories or combinations, and select them"],
  ["0 to 9, N, R", "Move them to that bin, to a new bin, or to rare"],
  ["M", "Run a method"],
  ["Ctrl+Z, Ctrl+Shift+Z", "Undo, redo"],
  ["Ctrl+S", "Save"],
  ["Escape", "Cancel a drag, or leave a field"],
];

const dismiss = () => set({ dialog: null });

export function dialog() {
  const content = state.dialog && { conflict, failure, leaving, keys }[state.dialog.kind](state.dialog);
  return h("dialog", { id: "dialog", oncancel: dismiss, "aria-labelledby": "question" },
    content && h("div", { key: state.dialog.kind }, content));
}

/** Open or close the element, which only a method call can do. */
export function showDialog() {
  const node = document.getElementById("dialog");
  if (node && node.open !== Boolean(state.dialog)) node.open ? node.close() : node.showModal();
}

function question(text) {
  return h("h2", { id: "question" }, text);
}

function names(features) {
  return features.slice(0, 12).join(", ") + (features.length > 12 ? " and others" : "");
}

function conflict({ changed, byBoth, obstacle }) {
  const { file } = state.overview;
  const outcome = byBoth.length
    ? `You changed ${names(byBoth)} too. Combining keeps your version of that, and first copies the file as it now is.`
    : "Combining keeps all that the file now has, and adds your changes.";
  return [
    question(`${file} changed while you were editing`),
    h("p", {}, "Nothing has been written."),
    obstacle
      ? h("p", {}, words(`Your changes cannot join it: ${obstacle}`))
      : h("p", {}, changed.length ? `The file has other changes to ${names(changed)}. ` : "None of its bins changed. ", outcome),
    h("div.bar", {},
      !obstacle && button("Combine and save", () => save({ combine: true }), { class: { chief: true } }),
      button("Save mine to another file", () => save({}, "save_copy")),
      button("Cancel", dismiss)),
  ];
}

function failure({ error }) {
  return [
    question(`${state.overview.file} was not saved`),
    h("p", {}, words(error)),
    h("p", {}, "Your changes are still here."),
    h("div.bar", {},
      state.overview.card?.isBehind && button("Save without a new card", () => save({ binsAlone: true })),
      button("Save mine to another file", () => save({}, "save_copy")), button("Cancel", dismiss)),
  ];
}

function leaving() {
  return [
    question("Save before closing?"),
    h("p", {}, `You have unsaved changes to ${names(state.overview.changed)}.`),
    h("div.bar", {},
      button("Save and close", async () => (await save()) && close(false), { class: { chief: true } }),
      button("Discard and close", () => close(true)),
      button("Cancel", dismiss)),
  ];
}

function keys() {
  return [
    question("Keys"),
    h("table", {}, h("tbody", {}, KEYS.map(([key, effect]) =>
      h("tr", {}, h("th.words", {}, h("kbd", {}, key)), h("td.words", {}, effect))))),
    h("div.bar", {}, button("Back", dismiss)),
  ];
}
