// Which regions are shown, in which order, and which of them are selected and get a mark.

const HEADING = 40, CAPTION = 20; // heights in pixels, as in the style sheet
const markName = (mark) => (isClass(mark) ? mark : mark === SKIPPED ? "Skipped" : "No label");

// Each arrangement gives a region's section: its rank among the sections, and its title.
const ARRANGEMENTS = {
  likeness: () => [0, "Like regions stand together"],
  image: (row) => [0, regions[row].image],
  group: (row) => [0, regions[row].group ?? "No group"],
  label: (row) => [markOf(row) === SKIPPED ? classes.length : classes.indexOf(markOf(row)), markName(markOf(row))],
  guess(row) {
    if (initial[row].mark === SKIPPED) return [5, "Skipped before"];
    if (regions[row].guess === null) return [0, "Unfamiliar: unlike all that the model learnt from"];
    const { review } = regions[row];
    const [guess, label] = [regions[row].guess, regions[row].label].map((name) => nameNow(name) ?? name);
    if (review) return [1, `Unsure: perhaps ${guess}`];
    if (label === null) return [3, `The model's guess: ${guess}`];
    return label === guess ? [4, `Labelled before, and guessed alike: ${guess}`]
      : [2, `Labelled before as ${label}, but guessed otherwise`];
  },
};
const FILTERS = {
  all: ["all", () => true],
  unlabelled: ["those with no label", (row) => markOf(row) === UNLABELLED],
  skipped: ["the skipped", (row) => markOf(row) === SKIPPED],
  ...(hasModel && {
    review: ["the unsure and unfamiliar", (row) => regions[row].review],
    differing: ["labels against the guess", isDisputed],
  }),
};
const classFilter = (name) => `class ${name}`;

let sections = []; // each has a title and its rows
let shown = []; // all their rows in order
let lines = []; // each is a section's heading or a line of its tiles, and has a top
let size; // of a tile, in pixels
let selection = new Set();
let current, anchor; // the row that the arrows move, and the other end of a range

/** Filter and sort the regions anew. If the current one goes, the next that stays takes over. */
function arrange() {
  drawClassList();
  const filter = $("filter").value;
  const passes = FILTERS[filter]?.[1] ?? ((row) => isClass(markOf(row)) && classFilter(markOf(row)) === filter);
  const byName = new Map();
  for (const row of data.order.filter(passes)) {
    const [rank, title] = ARRANGEMENTS[$("arrange").value](row);
    const name = `${rank} ${title}`;
    if (!byName.has(name)) byName.set(name, { rank, title, rows: [] });
    byName.get(name).rows.push(row);
  }
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  sections = [...byName.values()].sort((a, b) => a.rank - b.rank || compare(a.title, b.title));
  const following = shown.slice(shown.indexOf(current));
  shown = sections.flatMap((section) => section.rows);
  selection = new Set([...selection].filter(passes));
  if (current === undefined || !passes(current)) {
    anchor = current = following.find(passes) ?? shown[0];
    selection = new Set(shown.length ? [current] : []);
  }
  layOut();
}

function layOut() {
  const columns = Math.max(1, Math.floor($("lines").clientWidth / $("size").value));
  size = Math.floor($("lines").clientWidth / columns);
  let top = 0;
  lines = [];
  for (const section of sections) {
    lines.push({ top, section, rows: [] });
    top += HEADING;
    for (let k = 0; k < section.rows.length; k += columns, top += size + CAPTION) {
      lines.push({ top, rows: section.rows.slice(k, k + columns) });
    }
  }
  gallery.style.setProperty("--size", `${size}px`);
  $("lines").style.height = `${top}px`;
  draw();
}

/** Make a row the current one. Shift selects all from the anchor to it; Ctrl adds or drops it. */
function pick(row, { shiftKey, ctrlKey, metaKey } = {}) {
  if (row === undefined) return;
  const adding = ctrlKey || metaKey;
  if (!adding) selection = new Set();
  if (shiftKey && shown.includes(anchor)) {
    const ends = [shown.indexOf(anchor), shown.indexOf(row)];
    for (const each of shown.slice(Math.min(...ends), Math.max(...ends) + 1)) selection.add(each);
  } else {
    if (!selection.delete(row)) selection.add(row);
    anchor = row;
  }
  current = row;
  reveal();
}

function selectAll(rows) {
  selection = new Set(rows);
  if (!selection.has(current)) anchor = current = rows[0];
  draw();
}

/** Scroll no farther than it takes to see the current region. */
function reveal() {
  const line = lines.find(({ rows }) => rows.includes(current));
  if (line) {
    const least = line.top + size + CAPTION - gallery.clientHeight;
    gallery.scrollTop = Math.max(least, Math.min(gallery.scrollTop, line.top - HEADING));
  }
  draw();
}

/** The row that stands so many lines of tiles below the current one. */
function below(steps) {
  const tiled = lines.filter(({ rows }) => rows.length);
  const now = tiled.findIndex(({ rows }) => rows.includes(current));
  const rows = tiled[Math.max(0, Math.min(now + steps, tiled.length - 1))]?.rows;
  return rows?.[tiled[now].rows.indexOf(current)] ?? rows?.at(-1);
}

/** Give each selected region the mark that `markFor` names, if any, and go on to the next. */
function assign(markFor, what) {
  if (!selection.size) return say("Select a region first.");
  const rows = [...selection].filter((row) => markFor(row) !== null);
  const last = shown.findLastIndex((row) => selection.has(row));
  if (rows.length) edit(rows.map((row) => [row, marked(row, markFor(row))]));
  anchor = current = shown[last + 1] ?? shown[last];
  selection = new Set([current]);
  arrange();
  reveal();
  say(rows.length ? `${count(rows.length, "region")}: ${what}.` : "Passed over: there was no guess to confirm.");
}

const mark = (value) => assign(() => value, markName(value));

// Confirming never replaces what a person has decided.
const confirmGuesses = () => assign((row) => (markOf(row) === UNLABELLED ? guessOf(row) : null), "guess confirmed");

/** Undo or redo, and select the regions that this changes. */
function retrace(from, to, word) {
  if (!from.length) return;
  const changed = new Set(takeBack(from, to));
  arrange();
  if (shown.some((row) => changed.has(row))) selectAll(shown.filter((row) => changed.has(row)));
  reveal();
  say(`${word} for ${changed.size ? count(changed.size, "region") : "the classes"}.`);
}

const SETTINGS = ["filter", "arrange", "brightness", "size"], SWITCHES = ["alone", "outlines"];

function keepView() {
  const values = SETTINGS.map((id) => $(id).value), ticks = SWITCHES.map((id) => $(id).checked);
  store(VIEW_ITEM, { values, ticks, row: current, top: gallery.scrollTop });
}

/** Show the regions as they were last shown on this page, or else from the start. */
function restoreView() {
  const view = recall(VIEW_ITEM);
  drawClassList();
  view?.values.forEach((value, k) => ($(SETTINGS[k]).value = value));
  view?.ticks.forEach((tick, k) => ($(SWITCHES[k]).checked = tick));
  $("filter").value ||= "all";
  anchor = current = view?.row;
  selection = new Set(current === undefined ? [] : [current]);
  drawLook();
  arrange();
  gallery.scrollTop = view?.top ?? 0;
  drawGallery();
}
