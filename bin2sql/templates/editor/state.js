// What the page knows, and its requests. They go one at a time, in the order in which they were made.

const FRESH_OUTLOOK = { scale: null, search: "", within: null, order: "rows", ascending: false, page: 0 };
const SLOW_MS = 250;
const TICK_MS = 50, QUIET_TICKS = 20; // between looks for news: while the card is fitted, and otherwise
const address = new URLSearchParams(location.hash.slice(1));

export const state = {
  overview: null,
  feature: null, // as the server last showed it
  name: address.get("feature"), // of the feature that is wanted
  onCard: address.has("card"), // whether the card's page is wanted in its place
  card: undefined, // that page, as the server last showed it
  unfolded: new Set(), // the features whose bins it lists
  accepted: 80, // the percentage at which its cut-offs are compared
  outlook: { ...FRESH_OUTLOOK },
  selected: new Set(), // categories, or a cross's combinations
  allFound: false, // whether the selection is all that the search finds
  drag: null,
  hover: null,
  form: null, // of the method to run, while it is open
  dialog: null,
  message: null,
  refusal: null, // why the last text that was typed in a field was not taken
  waiting: null, // words for a slow request
  filter: "",
  ranks: null, // by name, while the strongest features are listed first
  goal: "0", // the bin that "Move to" moves to
  closed: false,
};

let draw = () => {};
let last = Promise.resolve();
let unanswered = 0;

export function drawWith(drawing) {
  draw = drawing;
}

export function set(changes) {
  Object.assign(state, changes);
  draw();
}

export const isBusy = () => unanswered > 0;

/** Resolves once every request so far has been answered. */
export const answered = () => last;

/** Ask the server. `fields` may be a function, which is called once earlier requests are answered. */
export function ask(action, fields = {}, waiting = "Counting…") {
  const feature = state.name;
  unanswered += 1;
  document.body.setAttribute("aria-busy", true);
  last = last.then(async () => {
    const timer = setTimeout(() => set({ waiting }), SLOW_MS);
    try {
      const given = typeof fields === "function" ? fields() : fields;
      return given ? take(action, feature, await post(action, { feature, ...given })) : {};
    } catch (error) {
      state.message = { error: error.message };
      return { error: error.message };
    } finally {
      clearTimeout(timer);
      unanswered -= 1;
      set({ waiting: null });
      document.body.setAttribute("aria-busy", isBusy());
    }
  });
  return last;
}

async function post(action, fields) {
  const body = JSON.stringify({ revision: state.overview?.revision, outlook: state.outlook, onCard: state.onCard, ...fields });
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`do/${action}`, { method: "POST", headers, body }).catch(() => {
    throw new Error("The editor has stopped. The terminal says where it kept any unsaved changes.");
  });
  if (!response.ok) throw new Error(`The editor failed (${response.status}). See the terminal.`);
  return response.json();
}

function take(action, askedFor, answer) {
  const { overview, feature, error, said, notes } = answer;
  // A cross's combinations are known by their numbers, which a change to an axis shifts.
  if (feature.grid && overview.revision !== state.overview?.revision) state.selected = new Set();
  state.overview = overview;
  if (!overview.card) state.onCard = false;
  if ("card" in answer) state.card = answer.card;
  if (action !== "view" && action !== "preview") state.refusal = null;
  if (state.name === askedFor) {
    if (feature.name !== state.name) turnTo(feature.name);
    state.feature = feature;
  }
  if (action !== "preview" && (error || said || notes.length)) state.message = { error, said, notes };
  return answer;
}

function turnTo(name) {
  Object.assign(state.outlook, FRESH_OUTLOOK);
  Object.assign(state, { name, selected: new Set(), allFound: false, form: null, hover: null });
  showAddress();
}

function showAddress() {
  history.replaceState(null, "", state.onCard ? "#card" : `#${new URLSearchParams({ feature: state.name })}`);
}

export function open(name) {
  state.onCard = false;
  turnTo(name);
  set({ message: null });
  // A feature that was only passed on the way to another is not counted.
  return ask("view", () => state.name === name && {});
}

export function openCard() {
  if (!state.overview.card || state.onCard) return;
  set({ onCard: true, card: undefined, message: null });
  showAddress();
  ask("view");
}

/** Keep looking for a card that has been fitted, and for changes by the file or another tab. */
export async function watch() {
  const isFree = () => state.overview && !state.closed && !state.drag && !isBusy() && !document.hidden;
  for (let tick = 1; !state.closed; tick += 1) {
    await new Promise((resolve) => setTimeout(resolve, TICK_MS));
    if (!isFree() || (tick % QUIET_TICKS && !state.overview.card?.isBusy)) continue;
    try {
      const { stamp } = await post("poll", {});
      if (stamp !== state.overview.stamp && isFree()) await ask("view");
    } catch (error) {
      return set({ message: { error: error.message } });
    }
  }
}

/** Change how the feature is looked at. Of several quick changes, only the last is asked for. */
export function look(changes) {
  const outlook = { ...state.outlook, page: 0, ...changes };
  set({ outlook });
  return ask("view", () => state.outlook === outlook && {});
}

export function edit(kind, fields = {}) {
  return ask("edit", { edit: { kind, ...fields } }, "Working…");
}

/** A save stops once for a text that was refused, so that nobody takes that for saved. */
export async function save(fields = {}, action = "save") {
  await answered();
  if (state.refusal) return set({ message: { error: `Not saved. ${state.refusal}` }, refusal: null, dialog: null });
  const answer = await ask(action, fields, "Counting exactly, and saving…");
  const { conflict, error } = answer;
  set({ dialog: conflict ? { kind: "conflict", ...conflict } : error ? { kind: "failure", error } : null });
  return answer.saved;
}

/** Close the editor, but first ask about unsaved changes unless they are to be discarded. */
export async function close(discard) {
  await answered();
  if (state.overview.unsaved && !discard) return set({ dialog: { kind: "leaving" } });
  const answer = await ask("close", { discard });
  set({ closed: Boolean(answer.closed), dialog: null });
}
