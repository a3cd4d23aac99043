// Drawing. Only the lines in sight exist as elements, so any number of regions is quick.

// One key for each class, so that no two presses can be taken for one. Further classes are clicked.
const CLASS_KEYS = [..."123456789BCDEGHJKMPQRTUVWXYZ"];
const keyOf = (name) => CLASS_KEYS[classes.indexOf(name)] ?? "";
const colourOf = (mark) => (isClass(mark) ? data.colours[classes.indexOf(mark) % data.colours.length] : "#ccc");

function coloured(made, mark) {
  made.style.setProperty("--colour", colourOf(mark));
  return made;
}

function pixels(src, gain) {
  const image = element("img", { className: "pixels", src, alt: "", draggable: false });
  image.style.setProperty("--gain", gain);
  return image;
}

const outline = ({ outline: src }) =>
  (src ? element("img", { className: "outline", src, alt: "", draggable: false }) : "");
const picture = (region) =>
  element("div", { className: "picture" }, pixels(region.tile, region.gain), outline(region));
const nameOf = ({ image, value }) => (value === null ? image : `${image}, region ${value}`);

let tiles = new Map(); // those in sight, by row, which are kept so that their pictures do not flicker

function tile(row) {
  const region = regions[row], value = markOf(row);
  const made = tiles.get(row) ?? element("div",
    { id: `region-${row}`, role: "option", title: nameOf(region) },
    picture(region),
    element("span", { className: "flag" }),
    element("div", { className: "caption" }));
  const guess = guessOf(row) ? `${guessOf(row)}?` : "";
  const [kind, caption] = isClass(value) ? ["labelled", `${keyOf(value)} ${value}`]
    : value === SKIPPED ? ["skipped", "skipped"] : ["guessed", guess];
  made.dataset.row = row;
  made.className = `tile ${kind}${row === current ? " current" : ""}`;
  made.ariaSelected = selection.has(row);
  made.ariaLabel = [nameOf(region), caption || "no label", region.review].filter(Boolean).join(", ");
  made.children[1].textContent = isDisputed(row) ? guess : (region.review ?? "");
  made.lastChild.textContent = caption;
  return coloured(made, value);
}

function heading(section) {
  const onclick = () => selectAll(section.rows);
  const button = element("button", { tabIndex: -1, onclick }, `Select these ${section.rows.length}`);
  return [element("h2", {}, section.title), button];
}

function drawGallery() {
  const from = gallery.scrollTop - 400, to = gallery.scrollTop + gallery.clientHeight + 200;
  const seen = lines.filter(({ top }) => from < top && top < to);
  tiles = new Map(seen.flatMap(({ rows }) => rows).map((row) => [row, tile(row)]));
  $("lines").replaceChildren(...seen.map(({ top, section, rows }) => {
    const parts = section ? heading(section) : rows.map((row) => tiles.get(row));
    const line = element("div", { className: section ? "line heading" : "line" }, ...parts);
    line.style.top = `${top}px`;
    return line;
  }));
  if (!shown.length) $("lines").append(element("p", {}, "There are none. Choose others under Show."));
  gallery.setAttribute("aria-activedescendant", tiles.get(current)?.id ?? "");
  keepView();
}

let listed; // the classes that have buttons, which are kept so that they keep the focus

function drawClassList() {
  if (listed === JSON.stringify(classes)) return;
  listed = JSON.stringify(classes);
  $("classes").replaceChildren(...classes.map((name) => {
    const parts = [element("kbd", {}, keyOf(name)), name, element("output", { ariaLive: "off" })];
    const editing = { title: "Rename, merge or remove", ariaLabel: "Rename", onclick: () => askName(name) };
    return element("div", { className: "pair" },
      coloured(element("button", { onclick: () => mark(name) }, ...parts), name),
      element("button", editing, "\u270e"));
  }));
  const filter = $("filter").value;
  $("filter").replaceChildren(
    ...Object.entries(FILTERS).map(([name, [title]]) => new Option(title, name)),
    ...classes.map((name) => new Option(`${keyOf(name)} ${name}`, classFilter(name))));
  $("filter").value = filter;
  $("filter").value ||= "all"; // if its class has gone
}

function drawCounts() {
  const total = (mark) => states.filter((state) => state.mark === mark).length.toLocaleString("en");
  $("classes").querySelectorAll("output").forEach((output, k) => (output.value = total(classes[k])));
  $("skipped").value = total(SKIPPED);
  $("unlabelled").value = total(UNLABELLED);
  $("chosen").textContent = count(selection.size, "region");
  $("undo").disabled = !undoing.length;
  $("redo").disabled = !redoing.length;
  const unsaved = states.some(isUnsaved);
  $("revert").textContent = unsaved ? "Revert to saved" : "Revert to the input";
  $("revert").disabled = !unsaved && allRows.every((row) => markOf(row) === initial[row].mark);
  $("saved").textContent = !unsaved ? "Nothing is unsaved."
    : notKept.size ? "Not saved, and this browser cannot keep it!" : "Not yet saved; kept in this browser.";
}

function drawCurrent() {
  const region = regions[current], field = fields[region?.field];
  $("field").hidden = $("enlarge").hidden = !field;
  $("portrait").replaceChildren(region ? picture(region) : "");
  const facts = !region ? [] : [
    nameOf(region),
    region.group && `Group: ${region.group}`,
    isClass(markOf(current)) ? `Label: ${markOf(current)}` : markName(markOf(current)),
    region.guess && `The model's guess: ${guessOf(current) ?? region.guess}, ${region.confidence} %`,
    region.review && `It is ${region.review}${region.cause ? `: ${region.cause}` : ""}`,
  ];
  $("facts").replaceChildren(...facts.filter(Boolean).map((fact) => element("div", {}, fact)));
  if (field) drawField(field);
}

const neighbours = () => shown.filter((row) => regions[row].field === regions[current].field);

/** The current region's field, with boxes around the selected and, if enlarged, all labels. */
function drawField(field) {
  const canvas = $("boxes"), [height, width] = field.size;
  field.layers ??= [pixels(field.picture, field.gain), outline(field)];
  $("field").style.setProperty("--aspect", width / height);
  $("field").replaceChildren(...field.layers, canvas);
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d"), zoom = canvas.clientWidth / width;
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "bold 11px sans-serif", textAlign: "center", strokeStyle: "#fff" });
  const boxOf = (row) => {
    const [top, left, bottom, right] = regions[row].box.map((edge) => zoom * edge);
    return [left, top, right - left, bottom - top];
  };
  for (const row of neighbours()) {
    const [x, y, across, down] = boxOf(row);
    if (selection.has(row)) pen.strokeRect(x, y, across, down);
    if (markOf(row) === UNLABELLED || !document.body.matches(".enlarged")) continue;
    const middle = x + across / 2, top = y + down / 8;
    pen.fillStyle = colourOf(markOf(row));
    pen.fillRect(middle - 8, top, 16, 14);
    pen.fillStyle = "#000";
    pen.fillText(markOf(row) === SKIPPED ? "S" : keyOf(markOf(row)), middle, top + 11);
  }
  pen.setLineDash([6, 4]);
  Object.assign(pen, { strokeStyle: "#ffe600", lineWidth: 3 }).strokeRect(...boxOf(current));
}

function drawLook() {
  document.body.style.setProperty("--brightness", 2 ** $("brightness").value);
  document.body.classList.toggle("alone", $("alone").checked);
  document.body.classList.toggle("plain", !$("outlines").checked);
}

function draw() {
  drawCounts();
  drawGallery();
  drawCurrent();
}
