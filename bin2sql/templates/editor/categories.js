// The list in which categories are found and chosen, and the grid of a cross's combinations.

import { button, choice, entry, field, focus, h } from "./dom.js";
import { clearSelection, draggable, isSelected, moveBar, moveByKey, toggle } from "./moving.js";
import { answered, edit, look, set, state } from "./state.js";

export function categoryList(feature) {
  const list = feature.categories, { outlook } = state;
  const bins = feature.current.table.lines.filter((line) => line.key !== "missing");
  const within = [["", "every bin"], ...bins.map((line) => [line.id, line.id >= 0 ? `bin ${line.id}` : line.key])];
  return h("section.categories", { "aria-label": "Categories" },
    h("div.bar", {},
      h("input", {
        id: "search", type: "search", placeholder: "Search categories  ( / )", "aria-label": "Search the categories",
        value: outlook.search, oninput: (event) => relist({ search: event.target.value }), onkeydown: intoTheList,
        onfocus: showBins,
      }),
      choice(within, outlook.within ?? "", (id) => relist({ within: id === "" ? null : Number(id) }), { "aria-label": "The bin to list" })),
    moveBar(feature),
    h("div.scroll", {}, h("table", { id: "categories" },
      h("thead", {}, h("tr", {},
        h("th.tick", {}, h("input", {
          type: "checkbox", checked: state.allFound, "aria-label": "Select all that were found",
          onchange: () => (state.allFound ? clearSelection() : set({ allFound: true })), onkeydown: (event) => listKey(event, -1),
          id: "category--1",
        })),
        sorter("name", "category", true), h("th.words", {}, "bin"), sorter("rows", "rows"),
        feature.chart.rateName && sorter("rate", feature.chart.rateName.replace("event ", "")))),
      h("tbody", {}, list.lines.map((line, place) => categoryLine(feature, line, place))))),
    h("div.bar.pages", {},
      h("span.quiet", {}, list.range || "None found"),
      (list.page > 0 || !list.isLast) && [
        button("‹", () => list.page > 0 && relist({ page: list.page - 1 }), { "aria-label": "Previous page", "aria-disabled": !list.page }),
        button("›", () => relist({ page: list.page + 1 }), { "aria-label": "Next page", "aria-disabled": list.isLast }),
      ]),
    list.withheld && h("p.quiet", {}, list.withheld));
}

/** Bring the list into view together with the bins that its categories move between. */
function showBins({ target }) {
  if (!target.matches(":hover")) target.closest(".columns").scrollIntoView({ block: "start" });
}

/** List other categories. The selection ends, so that none moves while it cannot be seen. */
function relist(changes) {
  clearSelection();
  return look(changes);
}

function categoryLine(feature, line, place) {
  const onclick = (event) => event.target.type !== "checkbox" && toggle(line.item);
  return h("tr.movable", { ...draggable(line.item, line.name), onclick, class: { selected: isSelected(line.item) } },
    h("td.tick", {}, h("input", {
      id: `category-${place}`, type: "checkbox", checked: isSelected(line.item), "aria-label": line.name, tabindex: place ? -1 : 0,
      onchange: () => toggle(line.item), onkeydown: (event) => listKey(event, place, line.item),
    })),
    h("td.words.holds", {}, line.name),
    h("td.words", {}, line.bin, line.savedBin && h("span.quiet", {}, ` was ${line.savedBin}`)),
    h("td", {}, line.rows), feature.chart.rateName && h("td", {}, line.rate));
}

function sorter(order, text, isWords = false) {
  const { outlook } = state, isOn = outlook.order === order;
  const ascending = isOn ? !outlook.ascending : isWords;
  return h("th", { class: { words: isWords }, "aria-sort": isOn ? (outlook.ascending ? "ascending" : "descending") : null },
    button(text, () => relist({ order, ascending })));
}

/** Down goes to the first category that the search finds, and Enter also selects them all. */
async function intoTheList(event) {
  if (event.key !== "ArrowDown" && event.key !== "Enter") return;
  event.preventDefault();
  // The focus leaves at once, so that a digit that follows is no part of the search.
  if (event.key === "Enter" && state.outlook.search.trim()) set({ allFound: true });
  focus("category--1");
  await answered();
  focus("category-0") || focus("search");
}

function listKey(event, place, item) {
  const down = { ArrowDown: 1, ArrowUp: -1 }[event.key], turn = { PageDown: 1, PageUp: -1 }[event.key];
  if (down || turn) event.preventDefault();
  if (down) focus(place + down < -1 ? "search" : `category-${place + down}`);
  else if (turn) relist({ page: state.feature.categories.page + turn }).then(() => focus("category-0"));
  else moveByKey(event, item);
}

export function grid(feature) {
  const { down, across, layers, cuts } = feature.grid;
  return h("section.cross", { "aria-label": "Combinations" },
    h("div", {}, cuts.map(axisCuts)),
    moveBar(feature),
    h("div.layers", {}, layers.map((layer) => h("table.grid", {},
      h("caption", {}, layer.title),
      h("thead", {},
        h("tr", {}, h("td"), h("th.axis", { colspan: across.labels.length }, across.name)),
        h("tr", {}, h("th.axis", {}, down.name), across.labels.map((label) => h("th", { scope: "col" }, label)))),
      h("tbody", {}, layer.lines.map((line, row) => h("tr", {},
        h("th", { scope: "row" }, down.labels[row]),
        line.map((own, column) => combination(own, `${layer.title} ${down.labels[row]} by ${across.labels[column]}`.trim(), {
          width: line.length,
          top: layer.lines[row - 1]?.[column].id !== own.id,
          left: line[column - 1]?.id !== own.id,
        })))))))));
}

function axisCuts({ axis, name, texts }) {
  return h("div.bar.axis-cuts", {}, h("span.quiet", {}, `Cuts of ${name}`),
    entry(`new-cut-${axis}`, "Add", `Add a cut of ${name}`, (to) => edit("cut_axis", { axis, to })),
    texts.map((text, cut) => field(text, (to) => edit("cut_axis", { axis, cut, to }), {
      "aria-label": `Cut ${cut} of ${name}`, title: "Empty it to remove the cut", style: { "--length": Math.max(text.length, 4) },
    })));
}

function combination(own, name, { width, top, left }) {
  const onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width }[event.key];
    if (!step) return moveByKey(event, own.item);
    event.preventDefault();
    focus(`combination-${own.item + step}`);
  };
  return h("td", { "data-bin": own.id, class: { top, left } },
    button([h("b", {}, own.id), h("span", {}, own.rate), h("small", {}, own.rows)], () => toggle(own.item), {
      ...draggable(own.item, name), id: `combination-${own.item}`, onkeydown, tabindex: own.item ? -1 : 0,
      "aria-pressed": isSelected(own.item), "aria-label": `${name}: bin ${own.id}, ${own.rows || 0} rows ${own.rate}`.trim(),
      style: { "--shade": own.shade }, class: { vacant: !own.rows, moved: own.moved },
    }));
}
