// The list of a scan's or the map's objects, where labels are corrected, and its tie to the viewer.

/** Where there is no crop: the scene from above, with this object filled in. */
function planOf(found, scan) {
  const canvas = element("canvas", { width: 128, height: 128, title: "Its place, from above" });
  const reach = Math.max(1.5 * Math.hypot(found.size[0], found.size[1]), 0.5);
  const camera = Camera.orbiting(found.center, 100, Math.PI / 2, Math.PI / 2).scaled(6400 / reach, [64, 64]);
  const outline = (box) => camera.projectLines(ringOf(cornersOf(box).slice(4)));
  const pen = canvas.getContext("2d");
  const near = scan.objects.filter(
    ({ center }) => Math.hypot(center[0] - found.center[0], center[1] - found.center[1]) < 2 * reach,
  );
  strokeLines(pen, near.flatMap(outline), SUPPORT_COLOR, 2);
  strokeLines(pen, outline(found), colorOf(found.id), 7);
  return canvas;
}

function thumbnail(found, scan, crop) {
  const picture = crop ? element("img", { src: imageUrl(crop), alt: "" }) : planOf(found, scan);
  return element("div", { className: "thumb", color: colorOf(found.id) }, picture, element("b", {}, String(found.id)));
}

/** A row, and a function that brings it up to date in place, so that focus and clicks survive. */
function objectRow(subject, found, crop, details) {
  const setLabel = (label) => edits.setLabel(subject, found, label);
  const given = () => edits.givenLabel(subject, found);
  const shown = () => edits.shownLabel(subject, found);
  // A bank can forget a box. On the map, a name can only be replaced.
  const takeBack = () => setLabel(edits.editOf(subject, found) || !found.taught || subject.scan.map ? undefined : null);

  const input = nameInput(UNKNOWN, `Label of object ${found.id}`, (text) => {
    // A thing on the map has a name or none; only a bank can rule a class out.
    if (subject.scan.map && isDenial(text)) refresh();
    else if (text) setLabel(isNoObject(text) ? UNKNOWN : text);
    else takeBack();
  });
  const status = element("span", { className: "status faint" });
  const confirm = element("button", { className: "confirm", ariaLabel: `Confirm object ${found.id}` }, "✓");
  confirm.onclick = () => (given() ? takeBack() : setLabel(shown()));
  const noObject = chip("No object", "A piece of wall, a fragment, or several things in one box", null, "no-object");
  noObject.onclick = () => (isNoObject(given()) ? takeBack() : setLabel(UNKNOWN));
  const deny =
    isNamed(found.label) && !subject.scan.map && chip(`Not ${found.label}`, "Wrong, whatever it is", null, "deny");
  if (deny) deny.onclick = () => (isDenial(given()) ? takeBack() : setLabel(`not ${found.label}`));
  const others = Object.entries(found.runners_up ?? {})
    .sort((first, second) => second[1] - first[1])
    .filter(([label, share]) => isNamed(label) && share >= 0.05)
    .slice(0, 2)
    .map(([label, share]) => chip(`${label} ${percent(share)}`, "Use this label", () => setLabel(label)));
  const category = run.categories.find(({ id }) => id === found.category);
  const categoryLink =
    category && element("button", { className: "link category", onclick: () => showCategory(category.id) });

  const row = element(
    "li",
    { className: "object", id: `${subject.scan.map ? "thing" : "object"}-${found.id}`, color: colorOf(found.id) },
    thumbnail(found, subject.scan, crop),
    element("div", { className: "row" }, input, status, confirm),
    element("div", { className: "chips" }, ...others, deny, noObject),
    element(
      "div",
      { className: "faint" },
      [centimetres(found.size), ...details].filter(Boolean).join(" · "),
      category && " · ",
      categoryLink,
    ),
  );

  function refresh() {
    const edit = edits.editOf(subject, found);
    const guess = !given() && isNamed(found.label) && found.score != null ? percent(found.score) : "";
    input.show(isNoObject(shown()) ? "" : (shown() ?? ""));
    input.placeholder = isNoObject(given()) ? "no object" : UNKNOWN;
    status.textContent = edit?.label === null ? "withdrawn" : !edit && found.taught ? "taught" : guess;
    row.classList.toggle("taught", !edit && Boolean(found.taught));
    confirm.disabled = !given() && !isNamed(shown());
    confirm.ariaPressed = Boolean(given());
    confirm.title = given() ? "Take this back" : "This label is right";
    noObject.ariaPressed = isNoObject(given());
    if (deny) deny.ariaPressed = isDenial(given());
    if (category) categoryLink.textContent = edits.categoryName(category) || `category ${category.id}`;
  }
  return { row, refresh };
}

/** A viewer and a list. An object that is chosen, or pointed at, in one is marked in both. */
class Inspector {
  selected = null;
  #rows = new Map();

  constructor(panel, mode) {
    this.list = panel.querySelector(".objects");
    this.viewer = new Viewer(panel.querySelector(".stage"), mode, (id, toType) => this.pick(id, toType));
    edits.addEventListener("change", () => this.#refresh());
  }

  /** `describe` gives an object's crop, and the details that follow its size. */
  fill(subject, objects, describe) {
    // What was being typed is confirmed before its row goes.
    if (this.list.contains(document.activeElement)) document.activeElement.blur();
    this.#rows = new Map(objects.map((found) => [found.id, objectRow(subject, found, ...describe(found))]));
    for (const [id, { row }] of this.#rows) {
      for (const event of ["focusin", "click"]) row.addEventListener(event, () => this.select(id));
      row.onpointerenter = () => this.viewer.mark(this.selected, id);
      row.onpointerleave = () => this.viewer.mark(this.selected);
    }
    this.list.replaceChildren(...[...this.#rows.values()].map(({ row }) => row));
    this.#refresh();
    return this.select(this.selected);
  }

  select(id) {
    this.selected = id;
    for (const [own, { row }] of this.#rows) row.ariaCurrent = own === id;
    return this.viewer.mark(id);
  }

  pick(id, toType) {
    if (!this.#rows.has(id)) this.onMissing?.(id);
    this.select(id);
    const row = this.#rows.get(id)?.row;
    row?.scrollIntoView({ block: "nearest" });
    if (toType) startTyping(row);
  }

  #refresh() {
    for (const { refresh } of this.#rows.values()) refresh();
    this.viewer.relabel();
  }
}
