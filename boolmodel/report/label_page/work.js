// The work on the labelling page: its classes and marks, and how they are undone, kept and saved.
// A region is known by its row in the input. Users' text enters the page only as text nodes and
// attribute values, never as markup.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { regions, fields } = data;
const hasModel = "review" in regions[0];
const gallery = $("gallery");

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const say = (...parts) => $("status").replaceChildren(...parts);

// A region's mark is the index of its class, or one of these.
const UNLABELLED = -1, SKIPPED = -2;
const STORE = `boolmodel-label-${data.id}`;
const KEYS_STORE = "boolmodel-label-keys";
const classes = [...data.classes];
let stored = true;

// Unless the command gave their order, classes keep the keys that they had on the last page.
const earlier = recall(KEYS_STORE) ?? [];
const placeOf = (name) => (earlier.includes(name) ? earlier.indexOf(name) : earlier.length);
if (!data.ordered) classes.sort((a, b) => placeOf(a) - placeOf(b));

const marks = regions.map((region) =>
  region.label !== null ? classes.indexOf(region.label) : region.skipped ? SKIPPED : UNLABELLED);
const undoing = [], redoing = []; // each step is a list of [row, the mark to put back]
let saved = [...marks];

const isUnsaved = () => marks.some((mark, row) => mark !== saved[row]);
const guessOf = (row) => classes.indexOf(regions[row].guess);
const isDisputed = (row) => marks[row] >= 0 && guessOf(row) >= 0 && marks[row] !== guessOf(row);

/** The index of the class of this name, which is added if it is new. */
function classIndex(name) {
  const known = classes.findIndex((other) => valueKey(other) === valueKey(name));
  return known >= 0 ? known : classes.push(name) - 1;
}

/** Set marks, and note on `history` how to take that back. */
function change(step, history = undoing) {
  history.push(step.map(([row]) => [row, marks[row]]));
  for (const [row, mark] of step) marks[row] = mark;
  store();
}

function store() {
  try {
    localStorage.setItem(STORE, JSON.stringify({ classes, marks, saved }));
    localStorage.setItem(KEYS_STORE, JSON.stringify(classes));
    stored = true;
  } catch {
    stored = false;
  }
}

function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(name));
  } catch {
    return null;
  }
}

/** Take up what the browser has kept. This page may number the classes otherwise. */
function restore() {
  const kept = recall(STORE);
  if (!kept) return false;
  const indices = kept.classes.map(classIndex);
  const renumbered = (mark) => (mark < 0 ? mark : indices[mark]);
  kept.marks.forEach((mark, row) => (marks[row] = renumbered(mark)));
  saved = kept.saved.map(renumbered);
  return true;
}

function save() {
  const rows = regions.map((region, row) =>
    [...region.cells, classes[marks[row]] ?? "", marks[row] === SKIPPED ? "yes" : ""]);
  const text = writeCsv([[...data.header, "label", "skipped"], ...rows], data.missing);
  // Under one name, the browser would number the later files, and `train` might get the first.
  const time = new Date().toLocaleString("sv").replace(" ", "-").replaceAll(":", "");
  const name = `labels-${time}.csv`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
  saved = [...marks];
  store();
  draw();
  const command = `boolmodel train ${name}${data.options} -o model.json`;
  say("Saved among your downloads. In that folder, or with its path, run: ", element("code", {}, command));
}

/** The full path of a file whose name may start at the folder `base`. */
function fullPath(base, name) {
  if (!name || !base || /^(\/|[A-Za-z]:)/.test(name)) return name;
  const parts = [];
  for (const part of `${base.replace(/\/$/, "")}/${name}`.split("/")) {
    if (part === "..") parts.pop();
    else parts.push(part);
  }
  return parts.join("/");
}

async function openFile(file) {
  // A region is known by its full paths or, once the project has moved, by its relative ones.
  const keys = ([image, mask = "", value = "", base]) =>
    [[fullPath(base, image), fullPath(base, mask), value], [image, mask, value]].map((key) => JSON.stringify(key));
  const records = readCsv(await file.text(), data.missing).filter((record) => "label" in record);
  const found = new Map(records.flatMap((r) =>
    keys([r.image, r.mask, r.mask_value, r.base_folder]).map((key) => [key, r])));
  const step = [];
  let matched = 0;
  regions.forEach((region, row) => {
    const record = keys(region.cells).map((key) => found.get(key)).find(Boolean);
    matched += Boolean(record);
    if (record?.label?.trim()) step.push([row, classIndex(record.label)]);
    else if (record?.skipped === "yes") step.push([row, SKIPPED]);
  });
  if (!matched) return say(`${file.name} names no region of this page. Open a file that it saved.`);
  for (const [row, mark] of step) saved[row] = mark;
  redoing.length = 0;
  change(step);
  arrange();
  const others = records.length - matched;
  say(`Took ${count(step.length, "label")} from ${file.name}.`,
    others ? ` Keep that file: it also has ${count(others, "region")} that this page lacks.` : "");
}
