// Drawing the fine distribution under the bins, and dragging cuts along it.

import { focus, h } from "./dom.js";
import { draggable, isDropping, isSelected, toggle } from "./moving.js";
import { ask, edit, isBusy, set, state } from "./state.js";

const TOP = 30, PLOT = innerHeight < 800 ? 176 : 236, LEFT = 56, RIGHT = 14, RESERVED = 62, CHARACTER = 6.6;
const BAR_SHARE = 0.62; // of the plot's height, for the tallest bar
const MOST_RESERVED = 4, MANY_CUTS = 60;

export function chart(feature, width) {
  const data = feature.chart, isGroups = feature.shape === "groups";
  const reserved = data.reserved.slice(0, MOST_RESERVED);
  const right = width - RIGHT - reserved.length * RESERVED - (reserved.length ? 10 : 0);
  const unit = (right - LEFT) / Math.max(data.bars.length, 1);
  const frame = { right, unit, x: (place) => LEFT + place * unit, y: (up) => TOP + PLOT * (1 - up) };
  const slanted = isGroups && data.marks.some((mark) => mark.text.length * CHARACTER > unit);
  const height = TOP + PLOT + (slanted ? 78 : 36);
  return h("svg.chart", {
    width, height, role: "group", "aria-label": `The rows of ${feature.name} under its bins`,
    onpointermove: (event) => hover(event, frame, data),
    onpointerleave: () => set({ hover: null }),
    ondblclick: (event) => !isGroups && addCut(event, frame, data),
  },
    h("g", {}, data.spans.map((span) => band(span, frame, isGroups))),
    h("g.grid", {}, data.ticks.map((tick) => [
      h("line", { x1: LEFT, x2: width - RIGHT, y1: frame.y(tick.height), y2: frame.y(tick.height) }),
      h("text", { x: LEFT - 7, y: frame.y(tick.height) + 4 }, tick.text)])),
    h("g", {}, data.bars.map((own, place) => bar(own, place, frame, data))),
    h("g.unseen", {},
      data.overall !== null && level("overall", LEFT, width - RIGHT, frame.y(data.overall)),
      h("g", {}, data.bars.map((own, place) => own.rate !== null && dot(own, frame.x(place + 0.5), frame))),
      h("g", {}, data.savedSpans.map((span) => savedStep(span, frame, isGroups))),
      h("g", {}, data.spans.map((span) => step(span, frame, feature.current.againstTrend.includes(span.id)))),
      h("g", {}, reserved.map((own, place) => reservedBin(own, right + 10 + place * RESERVED, frame))),
      h("g.marks", {}, marks(data.marks, frame, slanted, isGroups))),
    h("g", { class: { dense: data.cuts?.length > MANY_CUTS } }, cuts(frame, data)));
}

function level(kind, x1, x2, y) {
  return h(`line.${kind}`, { x1, x2, y1: y, y2: y });
}

function band(span, { x, unit }, isGroups) {
  const width = (span.to - span.from) * unit;
  return h("g", { "data-bin": isGroups && span.id },
    h("rect.band", {
      x: x(span.from), y: TOP, width, height: PLOT,
      class: { odd: span.id % 2, dropping: isDropping(span.id) },
    }),
    h("text.id", { x: x(span.from) + width / 2, y: TOP + 14 }, width > 14 && span.id));
}

function bar(own, place, { x, unit }, data) {
  const height = Math.max(own.height * PLOT * BAR_SHARE, own.height ? 1 : 0);
  const gap = Math.max(Math.min(unit / 8, 1), (unit - 70) / 2), width = unit - 2 * gap;
  const movable = own.item !== undefined;
  const moving = movable && { ...draggable(own.item, data.marks[place].text), onclick: () => toggle(own.item) };
  const home = !data.cuts && data.spans.find((span) => span.to > place).id;
  return h("g", { ...moving, "data-bin": home, "data-item": own.item, class: { movable } },
    h("rect.reach", { x: x(place) + gap, y: TOP + 20, width, height: PLOT - 20 }),
    h("rect.rows", {
      x: x(place) + gap, y: TOP + PLOT - height, width, height,
      class: { selected: movable && isSelected(own.item) && !state.allFound, hovered: state.hover === place },
    }));
}

/** A bar's rate, or an arrowhead if that lies beyond the axis. */
function dot({ rate, thin }, cx, { y }) {
  if (rate >= 0 && rate <= 1) return h("circle.fine", { cx, cy: y(rate), r: 2.8, class: { thin } });
  const d = rate > 1 ? `M${cx} ${y(1)} l-3.5 6 h7 z` : `M${cx} ${y(0)} l-3.5 -6 h7 z`;
  return h("path.fine", { d, class: { thin } });
}

function step(span, { x, y, unit }, against) {
  if (span.height === null) return h("g");
  const fits = (span.to - span.from) * unit > span.text.length * CHARACTER;
  return h("g", { class: { against } }, level("rate", x(span.from), x(span.to), y(span.height)),
    h("text.rate", { x: x((span.from + span.to) / 2), y: beside(span.height, y) }, fits && span.text));
}

/** Where a rate's text goes: over its line, or under one that is near the bins' ids. */
const beside = (height, y) => y(height) + (height > 0.84 ? 15 : -7);

function savedStep(span, { x, y }, isGroups) {
  return h("g", {},
    span.height !== null && level("saved", x(span.from), x(span.to), y(span.height)),
    !isGroups && span.id > 0 && h("path.saved", { d: `M${x(span.from)} ${TOP + PLOT} l-4 7 h8 z` }));
}

function reservedBin(own, left, { y }) {
  const middle = left + RESERVED / 2;
  return h("g.marks", {},
    h("rect.band.odd", { x: left + 2, y: TOP, width: RESERVED - 4, height: PLOT }),
    own.height !== null && level("rate", left + 6, left + RESERVED - 6, y(own.height)),
    own.height !== null && h("text.rate", { x: middle, y: beside(own.height, y) }, own.text),
    h("text", { x: middle, y: TOP + PLOT + 18 }, own.name.slice(0, 10)),
    h("text", { x: middle, y: TOP + PLOT + 31 }, own.share));
}

/** As many of the axis's labels as have room. */
function marks(all, { x, unit }, slanted, isGroups) {
  const y = TOP + PLOT + 18;
  const room = slanted ? 12 : Math.max(0, ...all.map((mark) => mark.text.length)) * CHARACTER + (isGroups ? 0 : 12);
  const needed = Math.ceil(room / unit - 1e-9);
  const every = [1, 2, 5, 10].find((round) => round >= needed) ?? needed;
  const roundest = all.reduce((best, mark, place) => (digits(mark) < digits(all[best]) ? place : best), 0);
  return all.filter((_, place) => place % every === roundest % every).map((mark) => {
    const text = slanted && mark.text.length > 15 ? `${mark.text.slice(0, 14)}…` : mark.text;
    const turned = slanted && `rotate(-40 ${x(mark.at)} ${y - 6})`;
    return h("text", { x: x(mark.at), y: slanted ? y - 4 : y, transform: turned, class: { slanted } }, text);
  });
}

const digits = (mark) => mark.text.replace(/[0.]+$/, "").length;

/** The cuts. A tag with no room beside the one before is only a knob, until it is pointed at. */
function cuts(frame, data) {
  let taken = -Infinity;
  return (data.cuts ?? []).map((shown, place) => {
    const own = state.drag?.cut === place ? state.drag.stop : shown;
    const x = frame.x(own.at), width = own.text.length * CHARACTER + 12;
    const crowded = x - width / 2 < taken;
    if (!crowded) taken = x + width / 2 + 2;
    return cut(place, { ...own, x, width, crowded }, frame, data);
  });
}

function cut(place, own, frame, data) {
  const { x, width, crowded } = own;
  return h("g.cut", {
    id: `cut-${place}`, role: "slider", tabindex: 0, transform: `translate(${x})`,
    "aria-label": `Cut between bins ${place} and ${place + 1}`, "aria-valuetext": own.text,
    "aria-valuenow": own.at, "aria-valuemin": 0, "aria-valuemax": data.bars.length,
    class: { crowded },
    onpointerdown: (event) => dragCut(event, place, frame, data),
    onkeydown: (event) => cutKey(event, place),
    ondblclick: (event) => event.stopPropagation(),
  },
    h("rect.reach", { x: -7, y: 4, width: 14, height: TOP + PLOT - 4 }),
    h("line", { y1: crowded ? TOP : 20, y2: TOP + PLOT }),
    h("circle", { cy: TOP, r: 4 }),
    h("g.tag", {}, h("rect", { x: -width / 2, y: 4, width, height: 19, rx: 4 }), h("text", { y: 18 }, own.text)));
}

function placeOf(clientX, svg, { unit }) {
  return (clientX - svg.getBoundingClientRect().left - LEFT) / unit;
}

function nearest(stops, place) {
  return stops.reduce((best, stop) => (Math.abs(stop.at - place) < Math.abs(best.at - place) ? stop : best));
}

function hover(event, frame, data) {
  const place = Math.floor(placeOf(event.clientX, event.currentTarget, frame));
  const over = data.bars[place] ? place : null;
  if (over !== state.hover && !state.drag) set({ hover: over });
}

function addCut(event, frame, data) {
  const place = placeOf(event.clientX, event.currentTarget, frame);
  if (data.stops.length && place < data.bars.length) edit("add_cut", { at: nearest(data.stops, place).text });
}

function dragCut(down, place, frame, data) {
  if (down.button) return;
  down.preventDefault();
  focus(`cut-${place}`);
  const svg = down.currentTarget.ownerSVGElement, start = data.cuts[place];
  const low = data.cuts[place - 1]?.at ?? -1, high = data.cuts[place + 1]?.at ?? Infinity;
  const stops = [start, ...data.stops.filter((stop) => low < stop.at && stop.at < high)];
  const grip = placeOf(down.clientX, svg, frame) - start.at;
  const stopping = new AbortController();
  const listen = (type, handle) => addEventListener(type, handle, { signal: stopping.signal });

  // One preview is under way at a time, and the next is for wherever the cut is by then.
  async function preview() {
    const { stop } = state.drag;
    await ask("preview", { edit: { kind: "move_cut", cut: place, to: stop.text } });
    if (!stopping.signal.aborted && state.drag.stop !== stop) preview();
  }
  async function finish(keep) {
    stopping.abort();
    const { drag } = state;
    if (!drag) return;
    await (keep && drag.stop !== start ? edit("move_cut", { cut: place, to: drag.stop.text }) : ask("view"));
    if (state.drag === drag) set({ drag: null });
  }
  listen("pointermove", (event) => {
    const stop = nearest(stops, placeOf(event.clientX, svg, frame) - grip);
    if (stop === (state.drag?.stop ?? start)) return;
    set({ drag: { cut: place, stop }, hover: null });
    if (!isBusy()) preview();
  });
  listen("pointerup", () => finish(true));
  listen("pointercancel", () => finish(false));
  listen("keydown", (event) => event.key === "Escape" && finish(false));
}

async function cutKey(event, place) {
  const by = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -1, ArrowUp: 1 }[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (by) {
    event.preventDefault();
    if (event.repeat && isBusy()) return; // or the cut would run on after the key is let go
    edit("nudge_cut", { cut: place, by: event.shiftKey ? 10 * by : by, scale: state.feature.chart.scale });
  } else if (event.key === "Delete" || event.key === "Backspace") {
    event.preventDefault();
    await edit("merge_bins", { bins: [place, place + 1] });
    focus(`cut-${place}`) || focus(`cut-${place - 1}`) || focus("new-cut");
  } else if (event.key === "Enter") {
    event.preventDefault();
    focus(`edge-${place}`);
  }
}
