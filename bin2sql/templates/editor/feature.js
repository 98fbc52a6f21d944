// The open feature: its figures, its chart or grid, and both versions of its bins and SQL.

import { binsTable, savedTable } from "./bins.js";
import { placeChoice } from "./card.js";
import { categoryList, grid } from "./categories.js";
import { chart } from "./chart.js";
import { button, choice, entry, focus, h, measure, remembered, words } from "./dom.js";
import { ask, edit, look, set, state } from "./state.js";

const SCALES = { steps: "Even steps", rows: "Even rows" };

export function featurePane(feature, width) {
  if (feature.problem) return [h("h2", {}, feature.name), h("p.notice.bad", {}, words(feature.problem))];
  const { saved, current, card } = feature, isGroups = feature.shape === "groups";
  return [
    h("div.head", {},
      h("div.title", {}, h("h2", {}, feature.name), h("p.quiet", {}, feature.about)),
      h("dl.measures", {}, feature.measures.map((own) => strength(own, feature.approximate)), verdicts(feature))),
    tools(feature),
    state.form && methodForm(feature),
    feature.shape === "cross" ? grid(feature) : h("figure", {}, chart(feature, width), legend(feature)),
    feature.remark && h("p.notice", {}, feature.remark),
    h("div.columns", { class: { groups: isGroups } },
      h("section.current", { "aria-label": "Current bins" },
        h("div.bar.caption", {}, h("h3", {}, saved || feature.isNew ? "Now" : "Now, as saved"), inCard(card)),
        h("div.scroll", {}, binsTable(feature, state.drag?.over)),
        current.isShrunk && shrinking(), remarks(current)),
      isGroups && categoryList(feature),
      saved && h("section.saved", { "aria-label": "Saved bins" },
        h("div.bar.caption", {}, h("h3", {}, "Saved")),
        h("div.scroll", {}, savedTable(saved.table, current.table, feature.shape === "intervals", card.savedPoints)), remarks(saved))),
    h("section.note", {}, h("h3", {}, h("label", { for: "note" }, "Note")), h("textarea", {
      id: "note", rows: 2, value: feature.note, placeholder: "Why the bins are as they are. It is saved in the spec.",
      onchange: (event) => edit("note", { text: event.target.value }),
    })),
    sql(feature),
  ];
}

/** Where there is a card, only that says whether a change was for the better. */
function strength(own, approximate) {
  if (own.name === "bins") return measure(own);
  const direction = !state.overview.card?.exists && { up: own.change?.[0] === "+", down: own.change?.[0] === "-" };
  return measure(approximate ? { ...own, value: `≈ ${own.value}` } : own, direction);
}

function inCard(card) {
  const summary = state.overview.card;
  if (!summary?.exists) return null;
  const text = card.range ? `Points from ${card.range}` : `No points${card.why ? `: ${card.why}` : ""}`;
  return [h("span.quiet.standing", { id: "standing", title: text, class: { behind: summary.isBehind } }, text), placeChoice(card)];
}

function shrinking() {
  return h("p.remarks", {}, "The rates are shrunk by as much as chance explains, and the WoE follows the shrunk ones. ",
    button("Use the counted rates", () => edit("unshrink"), { class: { plain: true } }));
}

function verdicts({ current, saved }) {
  const trendChanged = saved && saved.trend !== current.trend, broken = current.broken.length;
  return [
    current.trend && h("div", { "data-measure": "trend" }, h("dt", {}, "trend"),
      h("dd.value.word", { class: { caution: current.trend === "uneven" } }, current.trend),
      h("dd.change", {}, trendChanged && `was ${saved.trend}`)),
    h("div", { "data-measure": "limits", title: current.broken.join("\n") }, h("dt", {}, "limits"),
      h("dd.value.word", { class: { bad: broken } }, `${broken || "none"} broken`), h("dd.change")),
  ];
}

function tools(feature) {
  const hasCuts = feature.shape === "intervals", scales = feature.chart?.scales ?? [];
  const { classes, measure: ranked } = state.overview, differs = feature.saved || feature.isNew;
  return h("div.bar.tools", {},
    hasCuts && entry("new-cut", "Add a cut at  ( A )", "Add a cut at", (at) => edit("add_cut", { at })),
    hasCuts && entry("new-special", "Add a special code", "Add a special code", (codes) => edit("add_special", { codes })),
    button("Run a method…", toggleForm, { id: "run", "aria-expanded": Boolean(state.form) }),
    !hasCuts && ranked && !classes.length && button("Number by rate", () => edit("sort_bins")),
    button(feature.isNew ? "Remove it again" : "Back to saved", () => differs && ask("revert"), { once: true, "aria-disabled": !differs }),
    h("span.gap"),
    classes.length > 0 && choice(classes.map((name, place) => [place, `share of ${name}`]), state.outlook.class ?? 0,
      (place) => look({ class: Number(place) }), { "aria-label": "The class to draw" }),
    scales.length > 1 && h("span.joined", {}, Object.entries(SCALES).map(([scale, text]) =>
      button(text, () => look({ scale }), { "aria-pressed": scale === feature.chart.scale }))));
}

function legend({ chart: data, shape, saved }) {
  const hint = shape === "intervals" ? "Drag a cut, or double-click to add one." : "Drag a category to another bin.";
  const key = (kind, text) => h("span", {}, h(`i.${kind}`), text);
  return h("figcaption", {},
    key("rows", "rows"),
    data.rateName && [key("fine", data.rateName), key("rate", "of each bin"), key("overall", "overall")],
    saved && key("saved", "saved"),
    h("span.readout", { class: { quiet: state.hover === null } }, data.bars[state.hover]?.text ?? hint));
}

function remarks({ broken, cautions, notes }) {
  return h("ul.remarks", {},
    broken.map((line) => h("li.bad", {}, words(`Breaks ${line}`))),
    cautions.map((line) => h("li.caution", {}, words(line))),
    notes.map((line) => h("li", {}, words(line))));
}

const sql = remembered((feature) => {
  const versions = [["Now", feature.current.sql, feature.saved?.sql], ["Saved", feature.saved?.sql, feature.current.sql]];
  return h("section", { "aria-label": "SQL" },
    h("div.bar", {}, h("h3", {}, "SQL"),
      choice(state.overview.dialects.map((name) => [name, name]), feature.dialect,
        (dialect) => look({ dialect, page: state.outlook.page }), { "aria-label": "Dialect" })),
    h("div.sql", {}, versions.filter(([, text]) => text).map(([name, text, other]) => {
      const shared = new Set((other ?? text).split("\n"));
      return h("div", {}, h("h4", {}, feature.saved && name),
        h("pre", { id: `sql-${name.toLowerCase()}`, tabindex: 0 }, text.split("\n").map((line) =>
          h("span", { class: { differs: !shared.has(line) } }, `${line}\n`))));
    })));
});

export function toggleForm() {
  const method = state.feature.methods?.chosen;
  if (!method || state.onCard) return;
  set({ form: state.form ? null : formFor(method) });
  focus(state.form ? "method" : "run");
}

function formFor(method) {
  const { fields } = state.feature.methods.forms[method];
  return { method, settings: Object.fromEntries(fields.map(({ key, value }) => [key, value])) };
}

function methodForm({ methods: { forms } }) {
  const { method, settings } = state.form;
  const onsubmit = (event) => {
    event.preventDefault();
    edit("refit", { method, settings });
  };
  const input = ({ key, default: usual, choices }) => {
    const given = (text) => (settings[key] = text);
    const others = choices.filter((word) => word !== usual).map((word) => [word, word]);
    return choices.length
      ? choice([["", usual || "none"], ...others], settings[key], given)
      : h("input", { type: "text", value: settings[key], placeholder: usual, oninput: (event) => given(event.target.value) });
  };
  return h("form.method", { onsubmit, onkeydown: (event) => event.key === "Escape" && toggleForm(), "aria-label": "Run a method" },
    h("label", { title: forms[method].about }, "method",
      choice(Object.keys(forms).map((name) => [name, name]), method, (name) => set({ form: formFor(name) }), { id: "method" })),
    h("div.fields", { key: method }, forms[method].fields.map((own) => h("label", { title: own.about }, own.key, input(own)))),
    h("button.chief", { type: "submit" }, "Run"),
    h("p.quiet", {}, words(forms[method].about)));
}
