// Choosing categories, or a cross's combinations, and moving them to a bin.

import { button, choice, h } from "./dom.js";
import { edit, set, state } from "./state.js";

const DRAG_PIXELS = 5;

export const isSelected = (item) => state.allFound || state.selected.has(item);

export function toggle(item) {
  if (state.allFound) return clearSelection();
  state.selected.has(item) ? state.selected.delete(item) : state.selected.add(item);
  set({});
}

export function clearSelection() {
  set({ selected: new Set(), allFound: false });
}

/** Move the selection, or else just one item. `to` is a bin's id, "new" or "rare". */
export async function move(to, item) {
  const { search, within } = state.outlook;
  const alone = item !== undefined && !isSelected(item);
  const items = alone ? [item] : [...state.selected];
  const what = state.allFound ? { matching: { search, within } } : { items };
  if (!state.allFound && !items.length) return;
  const answer = await edit("move", { to: String(to), ...what });
  if (!answer.error) clearSelection();
}

/** A digit, N or R moves the selection, or with none the item that has the focus. */
export function moveByKey(event, item) {
  const to = /^\d$/.test(event.key) ? event.key : { n: "new", r: "rare" }[event.key];
  if (!to || event.ctrlKey || event.metaKey || event.altKey) return;
  if (to === "rare" && state.feature.shape === "cross") return;
  event.preventDefault();
  move(to, state.selected.size || state.allFound ? undefined : item);
}

/** Properties for an item that can be dragged to anything with a `data-bin`. */
export function draggable(item, name) {
  const onpointerdown = (down) => {
    if (down.button) return;
    const stopping = new AbortController();
    const listen = (type, handle) => addEventListener(type, handle, { signal: stopping.signal });
    const stop = () => {
      stopping.abort();
      if (state.drag) set({ drag: null });
    };
    listen("pointermove", ({ clientX: x, clientY: y }) => {
      if (!state.drag && Math.hypot(x - down.clientX, y - down.clientY) < DRAG_PIXELS) return;
      const over = document.elementFromPoint(x, y)?.closest("[data-bin]")?.dataset.bin;
      set({ drag: { name: isSelected(item) ? `${selectedCount()} selected` : name, x, y, over } });
    });
    listen("pointerup", () => {
      const over = state.drag?.over;
      if (state.drag) swallowClick();
      stop();
      if (over !== undefined) move(over, item);
    });
    listen("pointercancel", stop);
    listen("keydown", (event) => event.key === "Escape" && stop());
  };
  return { onpointerdown };
}

/** The click that ends a drag must not also select something. */
function swallowClick() {
  const swallow = (event) => {
    event.stopPropagation();
    event.preventDefault();
  };
  addEventListener("click", swallow, { capture: true });
  setTimeout(() => removeEventListener("click", swallow, { capture: true }));
}

export const isDropping = (bin) => state.drag?.over === String(bin);

export function dragged() {
  const { drag } = state;
  const style = { left: `${drag?.x + 12}px`, top: `${drag?.y + 12}px` };
  return drag?.name !== undefined && h("div.dragged", { style }, drag.name);
}

function selectedCount() {
  return (state.allFound ? state.feature.categories.found : state.selected.size).toLocaleString("en");
}

export function moveBar(feature) {
  const hasSelection = state.allFound || state.selected.size > 0;
  const bins = feature.current.table.lines.filter((line) => line.id >= 0);
  const options = bins.map((line) => [line.id, `${line.id}: ${line.label || line.holds}`]);
  const goal = bins.some((line) => String(line.id) === state.goal) ? state.goal : "0";
  const target = (bin, text) => button(text, () => move(bin), {
    once: true, "data-bin": bin, "aria-disabled": !hasSelection, class: { dropping: isDropping(bin) },
  });
  return h("div.bar.moves", { role: "group", "aria-label": "Move the selection" },
    h("span.count", {}, hasSelection ? `${selectedCount()} selected` : "None selected"),
    button("Move to", () => move(goal), { once: true, "aria-disabled": !hasSelection }),
    choice(options, goal, (chosen) => set({ goal: chosen }), { "aria-label": "The bin to move to" }),
    target("new", "To a new bin"),
    feature.shape === "groups" && target("rare", "To rare"),
    hasSelection && button("Clear", clearSelection, { class: { plain: true } }));
}
