// What the mouse and the keys do, and how the page starts.

const undo = () => retrace(undoing, redoing, "Undone");
const redo = () => retrace(redoing, undoing, "Done again");

function enlarge(wanted) {
  document.body.classList.toggle("enlarged", wanted);
  layOut();
  reveal();
}

function brighten(steps) {
  $("brightness").stepUp(steps);
  drawLook();
}

function addClass() {
  const name = $("new").value.trim();
  $("new").value = "";
  gallery.focus();
  if (!name) return;
  if (!classes.some((other) => valueKey(other) === valueKey(name))) edit([], { classes: [...classes, name], renamed });
  arrange();
  const known = spelt(name);
  say(keyOf(known) ? `Press ${keyOf(known)} for ${known}.` : `Click ${known} to give that label.`);
}

function askName(old) {
  const hint = "Another class's name merges the two. No name removes the class, and clears its labels.";
  const name = prompt(`Rename “${old}”. ${hint}`, old)?.trim() ?? old;
  if (name === old) return;
  const now = renameClass(old, name);
  arrange();
  gallery.focus();
  say(`${old} is ${now ? `now ${now}` : "removed"}. Undo takes this back.`);
}

/** Select the region whose box was hit; where boxes overlap, the one whose middle is nearest. */
function pickInField({ offsetX, offsetY, shiftKey, ctrlKey, metaKey }) {
  const scale = fields[regions[current].field].size[1] / $("boxes").clientWidth;
  const x = scale * offsetX, y = scale * offsetY;
  const hits = neighbours().flatMap((row) => {
    const [top, left, bottom, right] = regions[row].box;
    const distance = Math.hypot(x - (left + right) / 2, y - (top + bottom) / 2);
    return left <= x && x <= right && top <= y && y <= bottom ? [{ row, distance }] : [];
  });
  // Nothing lies between two regions here, so Shift adds one as Ctrl does.
  pick(hits.sort((a, b) => a.distance - b.distance)[0]?.row, { ctrlKey: shiftKey || ctrlKey || metaKey });
}

const MOVES = {
  arrowleft: () => shown[shown.indexOf(current) - 1],
  arrowright: () => shown[shown.indexOf(current) + 1],
  arrowup: () => below(-1),
  arrowdown: () => below(1),
  pageup: () => below(-4),
  pagedown: () => below(4),
  home: () => shown[0],
  end: () => shown.at(-1),
};
const KEYS = {
  a: () => selectAll(sections.find(({ rows }) => rows.includes(current))?.rows ?? []),
  f: () => enlarge(),
  n: () => $("new").focus(),
  s: () => mark(SKIPPED),
  0: () => mark(UNLABELLED),
  delete: () => mark(UNLABELLED),
  backspace: () => mark(UNLABELLED),
  escape: () => (enlarge(false), gallery.focus()),
  "+": () => brighten(1),
  "=": () => brighten(1),
  "-": () => brighten(-1),
};
const CONTROL_KEYS = {
  a: () => selectAll(shown),
  s: save,
  y: redo,
  z: (event) => (event.shiftKey ? redo() : undo()),
};

function actionFor(event) {
  const key = event.key.toLowerCase();
  if (event.target === $("new")) return { enter: addClass, escape: () => gallery.focus() }[key];
  if (event.altKey) return undefined;
  if (event.ctrlKey || event.metaKey) return CONTROL_KEYS[key];
  // Arrows and Enter belong to a control while it has the focus.
  const free = !event.target.matches("input, select, button, summary");
  if (key in MOVES) return free && (() => pick(MOVES[key](), event));
  if (key === "enter") return free && hasModel && confirmGuesses;
  // By its place too, since a French keyboard needs Shift for a digit.
  const typed = /^[0-9]$/.test(key) ? key : (event.code.match(/^Digit([0-9])$/)?.[1] ?? key);
  const name = classes[CLASS_KEYS.indexOf(typed.toUpperCase())];
  if (name) return () => mark(name);
  return /^[1-9]$/.test(typed) ? () => say(`There is no class ${typed}. Press N to add one.`) : KEYS[typed];
}

document.addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action(event);
});

// The first click of a double click moves on, so the second would fall on another region.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest(".tile, nav button:not(#undo, #redo)")) return;
  event.stopPropagation();
  gallery.focus();
}, { capture: true });

// After the mouse has used a control, the keys work on the gallery again.
document.addEventListener("click", (event) => {
  const row = event.target.closest("[data-row]")?.dataset.row;
  if (row) pick(Number(row), event);
  if (event.detail && !event.target.closest("select, #new, footer")) gallery.focus();
});
for (const menu of [$("filter"), $("arrange")]) {
  let byMouse = false;
  menu.addEventListener("pointerdown", () => (byMouse = true));
  menu.addEventListener("keydown", () => (byMouse = false));
  menu.onchange = () => {
    current = undefined;
    shown = [];
    arrange();
    reveal();
    if (byMouse) gallery.focus();
  };
}

$("boxes").onclick = pickInField;
$("confirm").onclick = confirmGuesses;
$("skip").onclick = KEYS.s;
$("clear").onclick = KEYS.delete;
$("enlarge").onclick = KEYS.f;
$("undo").onclick = undo;
$("redo").onclick = redo;
$("save").onclick = save;
$("revert").onclick = revert;
$("open").onclick = () => $("file").click();
$("file").onchange = async () => {
  await openFile($("file").files[0]);
  $("file").value = ""; // so that the same file can be opened again
};
$("brightness").oninput = $("alone").oninput = $("outlines").oninput = () => (drawLook(), keepView());
$("size").oninput = () => (layOut(), reveal());
gallery.onscroll = drawGallery;
addEventListener("resize", layOut);
addEventListener("beforeunload", (event) => states.some(isUnsaved) && event.preventDefault());

// Tabs follow each other's work. One change can bring thousands of events, so they are gathered.
let following;
addEventListener("storage", ({ key }) => {
  if (key !== CLASSES_ITEM && !key?.startsWith(REGION_ITEM)) return;
  saves++;
  clearTimeout(following);
  following = setTimeout(() => (restore(), arrange()), 50);
});

const images = new Set(regions.map((region) => region.image)).size;
const offered = { guess: hasModel, image: images < regions.length, group: data.header.includes("group") };
for (const option of [...$("arrange").options]) if (offered[option.value] === false) option.remove();
$("confirm").hidden = !hasModel;
const restored = restore();
if (restored) say(`Your earlier work on ${count(restored, "region")} is restored.`);
else if (!classes.length) say("Begin by naming your classes: press N.");
if (!restored) offerOlderWork();
restoreView();
gallery.focus();
