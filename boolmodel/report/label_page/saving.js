// Work that outlives the page: in the browser's storage, and in labels files.
// Both hold records, which find their regions by a hash of the pixels.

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

/** The keys of a region, the most exact first: its hash with ever less of its image's path. */
function contentKeys(hash, path) {
  const parts = path.split("/");
  return [...parts.map((_, k) => `${hash} ${parts.slice(k).join("/")}`), hash];
}

/** Those of a row of a manifest. One without a hash is known by its files, in full or as written. */
function rowKeys({ pixel_hash: hash, base_folder: base, image = "", mask = "", mask_value: value = "" }) {
  if (hash) return contentKeys(hash, fullPath(base, image));
  return [[fullPath(base, image), fullPath(base, mask)], [image, mask]].map((files) => JSON.stringify([files, value]));
}

const regionKeys = regions.map(({ cells, earlier = [] }) => {
  const row = Object.fromEntries(data.header.map((name, k) => [name, cells[k]]));
  // A file without hashes may know the cell by its number in the outlines of an earlier run.
  const outlines = [[row.mask, row.mask_value], ...earlier];
  const byFiles = outlines.flatMap(([mask, value]) => rowKeys({ ...row, pixel_hash: "", mask, mask_value: value }));
  return [...rowKeys(row), ...byFiles];
});
const pageKeys = new Set(regionKeys.flat());

/**
 * Each region's record, if it has one. Among regions with equal pixels, a record goes to those whose
 * path ends most like its own. A region takes the record that is most like it, and then the newest.
 */
function matchRecords(records) {
  const found = new Map();
  for (const record of [...records].sort((a, b) => a.time - b.time)) {
    found.set(record.keys.find((key) => pageKeys.has(key)), record);
  }
  return regionKeys.map((keys) => keys.map((key) => found.get(key)).find(Boolean));
}

// The browser's storage has an item for each region that was marked, on whichever page.

const REGION_ITEM = "boolmodel:", ORDER_ITEM = "boolmodel-label-keys";
const CLASSES_ITEM = `boolmodel-classes-${data.id}`, VIEW_ITEM = `boolmodel-view-${data.id}`;
const notKept = new Set(); // the rows for which the browser had no room

function recall(item) {
  try {
    return JSON.parse(localStorage.getItem(item));
  } catch {
    return null;
  }
}

/** Whether the browser has taken the value. It may be full, or forbid storage. */
function store(item, value) {
  try {
    localStorage.setItem(item, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

function keptRecords() {
  try {
    return Object.keys(localStorage).filter((item) => item.startsWith(REGION_ITEM)).map((item) => {
      const [mark, time, savedMark, savedTime, ...start] = recall(item);
      const [, hash, path] = item.slice(REGION_ITEM.length).match(/^(\S+) (.*)$/s);
      return { item, keys: contentKeys(hash, path), mark, time, saved: { mark: savedMark, time: savedTime }, start };
    });
  } catch {
    return [];
  }
}

/** Keep the classes and the states of these rows. Saved work of other pages makes room if need be. */
function keep(rows) {
  function fails(row) {
    const { mark, time, saved } = states[row], start = initial[row];
    return !store(REGION_ITEM + regionKeys[row][0], [mark, time, saved.mark, saved.time, start.mark, start.time]);
  }
  store(CLASSES_ITEM, { classes, renamed });
  store(ORDER_ITEM, classes);
  for (const row of rows) notKept.delete(row);
  const left = rows.filter(fails);
  for (const record of left.length ? keptRecords() : []) {
    if (!isUnsaved(record) && !pageKeys.has(record.keys[0])) localStorage.removeItem(record.item);
  }
  for (const row of left.filter(fails)) notKept.add(row);
}

/** Whether kept work counts, rather than the state `start` that the page's input gives a region. */
function overrules(record, start) {
  if (record.start[0] === start.mark && record.start[1] === start.time) return true;
  // The input has changed since. A label of unknown age in it gives way only to unsaved work.
  return record.time > start.time && (start.time > 0 || isBlank(start) || isUnsaved(record));
}

/** Take up what the browser has kept, and return the number of regions that this changes. */
function restore() {
  matchRecords(keptRecords()).forEach((record, row) => {
    if (!record || notKept.has(row) || !overrules(record, initial[row])) return;
    const saved = overrules({ ...record, ...record.saved }, initial[row]) ? record.saved : initial[row].saved;
    states[row] = { mark: record.mark, time: record.time, saved };
  });
  const kept = recall(CLASSES_ITEM);
  if (kept) ({ classes, renamed } = kept);
  spellAll();
  if (!kept) {
    // Unless the command gave their order, classes keep the keys that they had on the last page.
    const order = [...(data.ordered ? data.classes : []), ...(recall(ORDER_ITEM) ?? []), ...classes];
    classes.sort((a, b) => order.indexOf(a) - order.indexOf(b));
  }
  return allRows.filter((row) => markOf(row) !== initial[row].mark).length;
}

/** Release 0.2.0 kept work by the files' names. Only a person can say that the pictures are the same. */
function offerOlderWork() {
  const kept = recall(`boolmodel-label-${data.older_id}`);
  if (!kept?.marks.some((mark, row) => mark !== kept.saved[row])) return;
  function onclick() {
    const marks = kept.marks.map((mark) => kept.classes[mark] ?? mark);
    edit(allRows.filter((row) => marks[row] !== initial[row].mark).map((row) => [row, marked(row, marks[row])]));
    arrange();
    say("The older work is taken up. Check that it fits these pictures, and save it.");
  }
  say("A page of boolmodel 0.2.0 left unsaved work on files of these names. ", element("button", { onclick }, "Take it up"));
}

// Labels files

function save() {
  const rows = states.map(({ mark, time }, row) => [
    ...regions[row].cells,
    time ? new Date(time).toISOString() : "",
    isClass(mark) ? mark : "",
    mark === SKIPPED ? "yes" : "",
  ]);
  const text = writeCsv([[...data.header, "labelled_at", "label", "skipped"], ...rows], data.missing);
  // Under one name, the browser would number the later files, and `train` might get the first.
  const now = new Date().toLocaleString("sv").replace(" ", "-").replaceAll(":", "");
  const name = `labels-${now}.csv`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
  const unsaved = allRows.filter((row) => isUnsaved(states[row]));
  for (const row of unsaved) states[row] = savedState(states[row]);
  saves++;
  keep(unsaved);
  draw();
  // A model does not record its labels files, so the page cannot name them, and must not replace it.
  const command = `boolmodel train ${name}${data.options} -o ${hasModel ? `model-${now}` : "model"}.json`;
  say("Saved among your downloads. In that folder, or with its path, run: ", element("code", {}, command),
    hasModel ? "\nThis makes a new model. If the present one learnt from regions that are not on this page, "
      + "put their labels files after “train” too, or the new one will know only these." : "");
}

async function openFile(file) {
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    return say(`${file.name} cannot be read as UTF-8 text. In your spreadsheet, save it as “CSV UTF-8”.`);
  }
  const records = readCsv(text, data.missing).filter((row) => "label" in row).map((row) => ({
    keys: rowKeys(row),
    mark: row.label?.trim() ? row.label : data.yes.includes(valueKey(row.skipped ?? "")) ? SKIPPED : UNLABELLED,
    time: Date.parse(row.labelled_at) || 0,
  }));
  const matches = matchRecords(records), used = new Set(matches.filter(Boolean));
  const remedy = " To see a labels file whole, with its own outlines, give it to “boolmodel label”.";
  if (!used.size) return say(`${file.name} has no region of this page.`, remedy);
  const rows = allRows.filter((row) => matches[row] && !isBlank(matches[row]));
  // To put an older label in the place of a newer one is a decision, which no file holds yet.
  const isNews = (row) => matches[row].time > states[row].time || isBlank(states[row]);
  edit(rows.map((row) => [row, isNews(row) ? savedState(matches[row]) : marked(row, matches[row].mark)]));
  arrange();
  const labels = rows.filter((row) => markOf(row) !== UNLABELLED).length, others = records.length - used.size;
  say(`Took ${count(labels, "label")} from ${file.name}.`,
    labels < rows.length ? ` It clears ${count(rows.length - labels, "region")}.` : "",
    others ? ` Keep that file: it also has ${count(others, "region")} that this page lacks.${remedy}` : "");
}

/** Go back to the saved state or, if nothing is unsaved, to the labels of the page's input. */
function revert() {
  const toSaved = states.some(isUnsaved);
  const wanted = toSaved ? states.map(({ saved }) => savedState(saved)) : initial;
  const rows = allRows.filter((row) => states[row].time !== wanted[row].time || markOf(row) !== wanted[row].mark);
  edit(rows.map((row) => [row, wanted[row]]));
  arrange();
  say(`${count(rows.length, "region")}: back to ${toSaved ? "the saved state" : "the input"}. Undo takes this back.`);
}
