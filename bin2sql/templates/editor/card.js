// The scorecard: its line at the foot of every page, a feature's place in it, and its own page.

import { button, choice, field, h, measure, words } from "./dom.js";
import { ask, open, openCard, set, state } from "./state.js";

const PLACES = [["", "as the fit says"], ["in", "always in"], ["out", "never in"]];
const WIDTH = 440, HEIGHT = 190, LEFT = 44, TOP = 8, RIGHT = 18, BOTTOM = 22;

/** How the card stands after the changes so far. The first Gini is the fairest test. */
export function cardLine(card) {
  if (!card?.exists && !card?.isNew) return null;
  const gini = ({ name, value, change }, place) => h("span", { "data-gini": name },
    `${name} `, h("b", {}, value), change && h("span", { class: place ? {} : direction(change) }, ` ${change}`));
  return [
    card.problem && h("p.notice", { id: "card-problem" }, words(card.problem)),
    h("div.card-line", { id: "card-line", "aria-busy": card.isBusy },
      button("Card", openCard, { class: { plain: true }, title: "Open the scorecard  ( S )" }),
      !state.onCard && h("span.figures", { class: { behind: card.isBehind } }, card.ginis.map(gini)),
      h("span.changes", { class: { behind: card.isBehind }, title: card.changes.join("\n") }, card.changes.join(" ")),
      card.isBehind && h("span.caution", {}, card.isBusy ? "Fitting…" : "Not fitted to your changes"),
      card.canFit && (card.isBehind || card.problem) && fitButton(card.problem ? "Try again" : "Fit the card")),
  ];
}

const direction = (change) => ({ up: change[0] === "+", down: change[0] === "-" });
const fitButton = (text) => button(text, () => ask("fit_card"));

export function placeChoice({ name, place, isPair }) {
  const places = PLACES.filter(([value]) => !(isPair && value === "in"));
  return place !== null && choice(places, place, (to) => ask("place", { of: name, to }), { "aria-label": `Place of ${name} in the card` });
}

export function addButton({ name, canAdd }) {
  const add = () => ask("add", { column: name }, "Fitting its bins…");
  return canAdd && button("Add", add, { once: true, "aria-label": `Add ${name}`, class: { plain: true } });
}

export function cardPane(page, summary) {
  const newCard = !summary.follows && button(page ? "Fit a new card" : "Fit a card", () => ask("new_card"), { class: { chief: !page } });
  if (!page) {
    const text = summary.follows ? "No card has been fitted yet." : "The spec has no scorecard. One that you fit here follows your changes, and is saved with them.";
    return [h("h2", {}, "Scorecard"), h("p.quiet", {}, text), h("div.bar.tools", {}, newCard)];
  }
  return [
    h("div.head", {},
      h("div.title", {}, h("h2", {}, "Scorecard")),
      h("dl.measures.wide", { class: { behind: summary.isBehind } },
        summary.ginis.map((own, place) => measure(own, !place && own.change && direction(own.change))),
        page.sizes.map((own) => measure(own)))),
    h("p.quiet.lead", {}, page.about),
    newCard && h("div.bar.tools", {}, h("span", {}, "Its points were written, edited or imported, so they do not follow your changes."), newCard),
    page.cautions.map((line) => h("p.notice", {}, words(line))),
    h("div.columns.card", {},
      h("section", { "aria-label": "Points" }, h("h3", {}, "Points"), h("div.scroll", {}, pointsTable(page, summary))),
      h("div.effects", { class: { behind: summary.isBehind } },
        h("section", { "aria-label": "Cut-offs" }, h("h3", {}, "Event rate among the accepted"),
          page.curve ? curve(page.curve) : summary.canFit && !summary.isBehind && fitButton("Count the scores")),
        page.bands && h("section", { "aria-label": "Bands" }, h("h3", {}, `Bands, on the ${page.sample} rows`), bands(page)))),
  ];
}

function pointsTable({ features }, { isBehind }) {
  return h("table.bins", { id: "points" },
    h("thead", {}, h("tr", {},
      h("th.words", {}, "feature"), h("th.words", {}, "place"), h("th", {}, "points"), h("th", {}, "saved"), h("th.words", {}, "reason"))),
    features.map((own) => featureLines(own, isBehind)),
    h("tbody", {}, state.overview.leftOut.map((own) => h("tr.out", { key: own.name },
      h("th.words.subject", { scope: "row" }, own.name), h("td.words", {}, addButton(own)), why(`No bins: ${own.why}`, 3)))));
}

const why = (text, colspan) => h("td.words.why", { colspan }, text);

function featureLines(feature, isBehind) {
  const { name, range, savedRange, bins } = feature;
  const isOpen = state.unfolded.has(name), isFeature = state.overview.features.some((own) => own.name === name);
  const toggle = () => {
    isOpen ? state.unfolded.delete(name) : state.unfolded.add(name);
    set({});
  };
  const points = (now, saved) => [
    h("td", { "data-column": "points", class: { differs: now !== saved, behind: isBehind } }, now),
    h("td.quiet", { "data-column": "saved" }, saved),
  ];
  const reason = (text, holds, label) => field(text, (code) => ask("reason", { of: name, holds, text: code }), { "aria-label": `Reason of ${label}` });
  const heading = h("tr", { "data-feature": name, class: { out: !range } },
    h("th.words.subject", { scope: "row" },
      bins.length > 0 && button(isOpen ? "▾" : "▸", toggle, { "aria-expanded": isOpen, "aria-label": `Bins of ${name}`, class: { fold: true } }),
      isFeature ? button(name, () => open(name), { title: "Open its bins" }) : name),
    h("td.words", {}, placeChoice(feature)),
    range || savedRange ? points(range || "out", savedRange || "out") : why(feature.why, 3),
    (range || savedRange) && h("td.words.named", {}, range && reason(feature.reason, "", name)));
  const departure = !range && savedRange && feature.why && h("tr.bin", {}, h("td"), why(feature.why, 4));
  return h("tbody", { key: name }, heading, departure, isOpen && bins.map((line) => h("tr.bin", { class: { out: line.points === null } },
    h("td.words.subject", {}, line.label),
    h("td.words.quiet", {}, [line.share, line.rate && `rate ${line.rate}`].filter(Boolean).join(", ")),
    points(line.points, line.saved),
    h("td.words.named", {}, line.holds !== null && reason(line.reason, line.holds, `${name} ${line.label}`)))));
}

function curve({ about, ticks, now, saved }) {
  const x = (share) => LEFT + (share * (WIDTH - LEFT - RIGHT)) / 100;
  const y = (height) => TOP + ((100 - height) * (HEIGHT - TOP - BOTTOM)) / 100;
  const versions = [["now", now], ["saved", saved]].filter(([, points]) => points);
  const step = 100 / now.length, chosen = Math.round(state.accepted / step) - 1;
  const onpointermove = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const share = (100 * (((event.clientX - box.left) * WIDTH) / box.width - LEFT)) / (WIDTH - LEFT - RIGHT);
    const accepted = Math.min(Math.max(Math.round(share / step) * step, step), 100);
    if (accepted !== state.accepted) set({ accepted });
  };
  return [
    h("svg.chart.curve", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The event rate against the share that is accepted", onpointermove },
      h("g.grid", {}, ticks.map((tick) => [
        h("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(tick.y), y2: y(tick.y) }), h("text", { x: LEFT - 7, y: y(tick.y) + 4 }, tick.text)])),
      [0, 25, 50, 75, 100].map((share) => h("text", { x: x(share), y: HEIGHT - 6 }, `${share}%`)),
      versions.toReversed().map(([name, points]) => h(`g.${name}`, {},
        h("polyline", { points: points.map((own) => `${x(own.x)},${y(own.y)}`).join(" ") }),
        h("circle", { cx: x(points[chosen].x), cy: y(points[chosen].y), r: 4 })))),
    h("input.accepted", {
      type: "range", min: step, max: 100, step, value: String(state.accepted), "aria-label": "The share to accept, in percent",
      oninput: (event) => set({ accepted: Number(event.target.value) }),
    }),
    h("table", { id: "cutoffs" },
      h("thead", {}, h("tr", {}, h("td"), ["cut-off", "accepted", "their rate", "events avoided"].map((name) => h("th", {}, name)))),
      h("tbody", {}, versions.map(([name, points]) => h("tr", {},
        h("th.words.key", { scope: "row" }, h(`i.${name === "now" ? "rate" : name}`), name), points[chosen].figures.map((text) => h("td", {}, text)))))),
    h("p.quiet.lead", {}, about),
  ];
}

function bands({ bands: now, savedBands: saved }) {
  const table = (id, { columns, lines }, shown) => h("table", { id },
    h("thead", {}, h("tr", {}, columns.slice(0, shown).map((name, place) =>
      h("th", { class: { words: !place } }, !place && id === "saved-bands" ? "saved band" : name)))),
    h("tbody", {}, lines.map((line) => h("tr", {}, line.slice(0, shown).map((text, place) => h("td", { class: { words: !place } }, text))))));
  return h("div.scroll.bands", {}, table("bands", now), saved && table("saved-bands", saved, 3));
}
