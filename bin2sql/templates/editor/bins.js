// The table of bins, with all that can be done to one, and the saved version's table.

import { button, choice, field, h, remembered } from "./dom.js";
import { edit } from "./state.js";

const BRIEF = ["share", "rate", "mean", "shrunk", "WoE", "IV"];

/** `dropping` is the bin that something is being dragged over. */
export const binsTable = remembered((feature, dropping) => {
  const { columns, lines, hasValues } = feature.current.table;
  const size = lines.filter((line) => line.id >= 0).length;
  const hasCuts = feature.shape === "intervals", { points, range: hasPoints } = feature.card;
  const ends = { left: ["from", "under"], right: ["over", "up to"] }[feature.closed] ?? ["from", "to"];
  return h("table.bins", { id: "bins" },
    h("thead", {}, h("tr", {},
      h("th", {}, "id"), (hasCuts ? ends : ["holds"]).map((name) => h("th.words", {}, name)),
      h("th.words", {}, "label"), hasValues && h("th.words", {}, "value"),
      columns.map((name) => heading(name)), hasPoints && h("th", {}, "points"), h("th.actions", { "aria-label": "Actions" }))),
    h("tbody", {}, lines.map((line) => {
      const isRegular = line.id >= 0, isSent = line.sentTo !== undefined;
      const takesDrops = !hasCuts && (isRegular ? line.id : line.key === "rare" && "rare");
      return h("tr", {
        key: line.key, "data-bin": takesDrops,
        class: { reserved: !isRegular, sent: isSent, empty: line.empty, dropping: String(takesDrops) === dropping },
      },
        h("th", { scope: "row" }, !isSent && line.id),
        hasCuts && isRegular ? range(feature, line) : holds(line, null, hasCuts ? 2 : 1),
        h("td.words.named", {}, !isRegular && hostChoice(line, lines), !isSent && labelField(line)),
        hasValues && h("td.words", {}, !isSent && valueField(line)),
        columns.map((name) => figure(name, line, feature.current.againstTrend.includes(line.id))),
        hasPoints && h("td", { "data-column": "points" }, !isSent && points?.[line.id]),
        h("td.actions", {}, isRegular ? actions(feature, line, lines, size) : specialAction(feature, line)));
    })));
});

export const savedTable = remembered((table, current, hasCuts, points) => {
  const brief = table.columns.filter((name) => BRIEF.includes(name) || name.startsWith("class "));
  const gist = (line) => JSON.stringify([line.holds, line.figures.rows, line.label, line.value]);
  const staying = new Set(current.lines.map(gist));
  return h("table.bins", { id: "saved-bins", class: { ranges: hasCuts } },
    h("thead", {}, h("tr", {}, h("th", {}, "id"), h("th.words", {}, "holds"), brief.map((name) => h("th", {}, name)), points && h("th", {}, "points"))),
    h("tbody", {}, table.lines.filter((line) => line.sentTo === undefined).map((line) =>
      h("tr", { class: { reserved: line.id < 0, empty: line.empty, gone: !staying.has(gist(line)) } },
        h("th", { scope: "row" }, line.id), holds(line, line.label), brief.map((name) => h("td", {}, line.figures[name])),
        points && h("td", {}, points[line.id])))));
});

function heading(name) {
  return h("th", { "data-heading": name, class: { woe: name === "WoE" }, title: name === "shrunk" && "The rate after shrinking, which the spec holds" }, name);
}

function holds(line, label, colspan) {
  return h("td.words.holds", { colspan }, label ? `${label}: ${line.holds}` : line.holds, guests(line));
}

function range(feature, line) {
  const { cuts } = feature.chart;
  // Where the closed sides differ, the headings cannot give them, so each cut has a sign.
  const sign = (place, signs) => Array.isArray(feature.closed) && signs[feature.closed[place]];
  return [
    h("td.words", {}, sign(line.id - 1, { left: "≥ ", right: "> " }), cuts[line.id - 1]?.text ?? "-inf"),
    h("td.words.edge", {},
      cuts[line.id] ? h("span.signed", {}, sign(line.id, { left: "< ", right: "≤ " }), cutField(feature, line.id)) : h("span.open", {}, "inf"),
      guests(line)),
  ];
}

function guests(line) {
  return (line.guests ?? []).map((key) => [" ", h("span.guest", {}, `+ ${key}`)]);
}

function figure(name, line, isAgainstTrend) {
  const text = line.figures[name] ?? "";
  if (isAgainstTrend && (name === "rate" || name === "mean")) {
    return h("td.against", { "data-column": name, title: "It goes against the trend" }, text);
  }
  if (name !== "WoE") return h("td", { "data-column": name }, text);
  const bar = h("i", { class: { negative: line.woe < 0 }, style: { "--size": Math.abs(line.woe ?? 0) } });
  return h("td.woe", { "data-column": name }, text, h("span.sides", {}, bar));
}

function cutField(feature, place) {
  const { text } = feature.chart.cuts[place];
  const entered = (to) => (to.trim() ? edit("move_cut", { cut: place, to }) : edit("merge_bins", { bins: [place, place + 1] }));
  return field(text, entered, {
    id: `edge-${place}`, "aria-label": `The cut that ends bin ${place}`, style: { "--length": Math.max(text.length, 6) },
  });
}

function labelField(line) {
  return field(line.label ?? "", (text) => edit("label", { bin: line.id, text }), {
    "aria-label": `Label of bin ${line.id}`, class: { label: true }, placeholder: line.label === null && "NULL",
  });
}

function valueField(line) {
  return field(line.value, (text) => edit("value", { bin: line.id, text }), {
    "aria-label": `Value of bin ${line.id}`, style: { "--length": Math.max(line.value.length, 4) }, class: { number: true },
  });
}

function hostChoice(line, lines) {
  const hosts = lines.filter((host) => host.key !== line.key && host.sentTo === undefined);
  const options = hosts.map((host) => [host.id, `into ${host.key}${rateOf(host)}`]);
  const sent = (to) => edit("send", { which: line.key, to: to === "" ? null : Number(to) });
  return choice([["", "apart"], ...options], line.sentTo ?? "", sent, { "aria-label": `Where ${line.key} goes` });
}

function rateOf(line) {
  const rate = line.figures.rate ?? line.figures.mean;
  return rate ? ` (${rate})` : "";
}

function actions(feature, line, lines, size) {
  const merge = line.id < size - 1 && button("Merge", () => edit("merge_bins", { bins: [line.id, line.id + 1] }), {
    "aria-label": `Merge bin ${line.id} with bin ${line.id + 1}`, title: "Merge with the next bin", once: true,
  });
  const split = feature.shape === "intervals" && button("Split", () => edit("split_bin", { bin: line.id }), {
    "aria-label": `Split bin ${line.id}`, title: "Add the best cut within this bin", once: true,
  });
  return [split, merge];
}

function specialAction(feature, line) {
  const special = Number(line.key.match(/^special_(\d+)$/)?.[1] ?? -1);
  return feature.shape === "intervals" && special >= 0 && button("Remove", () => edit("remove_special", { special }), {
    "aria-label": `Remove ${line.key}`, title: "Take these codes for ordinary values", once: true,
  });
}
