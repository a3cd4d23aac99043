// The work on the labelling page: its classes and marks, and how they are changed and undone.
// A region is known by its row in the input. Users' text enters the page only as text nodes and
// attribute values, never as markup.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { regions, fields } = data;
const allRows = [...regions.keys()];
const hasModel = "review" in regions[0];
const gallery = $("gallery");

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const say = (...parts) => $("status").replaceChildren(...parts);

// A region's mark is the name of its class, or one of these.
const UNLABELLED = -1, SKIPPED = -2;
const isClass = (mark) => typeof mark === "string";

// A region's state is its `mark`, the `time` at which that was set (in milliseconds since 1970, or
// 0 if not known), and the mark and time that were last `saved`. States are replaced, not changed.
const savedState = ({ mark, time }) => ({ mark, time, saved: { mark, time } });
const initial = regions.map(({ label, skipped, time }) =>
  savedState({ mark: label ?? (skipped ? SKIPPED : UNLABELLED), time }));
const states = [...initial];

let classes = [...data.classes];
let renamed = [...data.classes]; // what each of those is called now; null if it was removed
const undoing = [], redoing = [];
let saves = 0; // how often the work may have gone into a file

const markOf = (row) => states[row].mark;
const isUnsaved = (state) => state.time !== state.saved.time;
const isBlank = ({ mark, time }) => mark === UNLABELLED && !time; // as opposed to cleared
const nameNow = (name) => renamed[data.classes.indexOf(name)] ?? null;
const guessOf = (row) => nameNow(regions[row].guess);
const isDisputed = (row) => isClass(markOf(row)) && guessOf(row) !== null && markOf(row) !== guessOf(row);

/** A mark as this page spells it. A class is added if it is new. */
function spelt(mark) {
  if (!isClass(mark) || classes.includes(mark)) return mark;
  const known = classes.find((name) => valueKey(name) === valueKey(mark));
  if (!known) classes.push(mark);
  return known ?? mark;
}

/** The state of a row if it gets this mark now. Its time never runs back, though clocks may. */
function marked(row, mark) {
  const { time, saved } = states[row];
  if (mark === markOf(row)) return states[row];
  return mark === saved.mark ? savedState(saved) : { mark, time: Math.max(Date.now(), time + 1), saved };
}

/** Set the states in `step`, a list of [row, state], and note on `history` how to take that back. */
function change(step, names = { classes, renamed }, history = undoing) {
  history.push({ step: step.map(([row]) => [row, states[row]]), names: { classes, renamed }, saves });
  classes = [...names.classes];
  renamed = names.renamed;
  for (const [row, state] of step) states[row] = state;
  spellAll();
  keep(step.map(([row]) => row));
}

function spellAll() {
  states.forEach((state, row) => {
    const mark = spelt(state.mark);
    if (mark !== state.mark) states[row] = { ...state, mark };
  });
}

/** A change that a person makes, as opposed to undoing and redoing. */
function edit(step, names) {
  redoing.length = 0;
  change(step, names);
}

/** Take back the last change on the history `from`, and return its rows. */
function takeBack(from, to) {
  const last = from.pop();
  // If a file holds the change, taking it back is a newer decision, and must have a newer time.
  const back = ([row, state]) => [row, last.saves === saves ? state : marked(row, state.mark)];
  change(last.step.map(back), last.names, to);
  return last.step.map(([row]) => row);
}

/** Rename a class, merge it with the class of that name, or remove it if the name is empty. */
function renameClass(old, name) {
  const other = classes.find((each) => each !== old && valueKey(each) === valueKey(name));
  const now = other ?? (name || null);
  const rename = (names) => names.map((each) => (each === old ? now : each));
  const rows = allRows.filter((row) => markOf(row) === old);
  edit(rows.map((row) => [row, marked(row, now ?? UNLABELLED)]), {
    classes: name && !other ? rename(classes) : classes.filter((each) => each !== old),
    renamed: rename(renamed),
  });
  return now;
}
