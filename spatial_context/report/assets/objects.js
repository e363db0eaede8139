// The list of a scan's objects, where labels are corrected.

function chip(text, title, onclick, properties = {}) {
  return element("button", { className: "chip", title, onclick, ...properties }, text);
}

function categoryChip(id) {
  const look = { className: "chip category", color: colorOf(id) };
  return chip("", "Show this category", () => showCategory(id), look);
}

function thumbnail(found, crop) {
  const thumb = element("div", { className: "thumb" }, element("b", {}, String(found.id)));
  if (crop) thumb.style.backgroundImage = `url(${crop})`;
  return thumb;
}

/** A row, and a function that brings it up to date in place, so that focus and clicks survive. */
function objectRow(index, found, crop) {
  const setLabel = (label) => edits.setLabel(index, found.id, label);
  const input = nameInput("", UNKNOWN, `Label of object ${found.id}`, setLabel);
  const score = element("span", { className: "score faint" });
  const confirm = element("button", { className: "confirm", ariaLabel: `Confirm object ${found.id}` }, "✓");
  confirm.onclick = () => setLabel(edits.ownLabel(index, found) ? "" : edits.shownLabel(index, found));
  const category = found.category != null && categoryChip(found.category);
  const others = Object.entries(found.runners_up ?? {})
    .sort((first, second) => second[1] - first[1])
    .filter(([label, share]) => isNamed(label) && share >= 0.05)
    .slice(0, 2)
    .map(([label, share]) => chip(`${label} ${percent(share)}`, "Use this label", () => setLabel(label)));

  const row = element(
    "li",
    { className: "object", id: `object-${found.id}`, color: colorOf(found.id) },
    thumbnail(found, crop),
    element("div", { className: "row" }, input, score, confirm),
    element("div", { className: "faint" }, centimetres(found.size), found.truncated && " · cut off"),
    element("div", { className: "chips" }, category, ...others),
  );
  row.addEventListener("focusin", () => select(found.id));
  row.onclick = () => select(found.id);

  function refresh() {
    const [label, confirmed] = [edits.shownLabel(index, found), Boolean(edits.ownLabel(index, found))];
    const guessed = isNamed(label) && !edits.givenLabel(index, found) && found.score != null;
    input.value = isNamed(label) ? label : "";
    score.textContent = guessed ? percent(found.score) : "";
    confirm.disabled = !isNamed(label) && !confirmed;
    confirm.ariaPressed = confirmed;
    confirm.title = confirmed ? "Take this correction back" : "This label is right";
    if (category) category.textContent = `● ${edits.categoryName(found.category) ?? `category ${found.category}`}`;
  }
  return { row, refresh };
}

let objectRows = [];

function listObjects(index, scan, crops) {
  const certainty = ({ label, score }) => (isNamed(label) ? (score ?? 1) : 0);
  const surestFirst = (first, second) => certainty(second) - certainty(first) || first.id - second.id;
  objectRows = [...scan.objects].sort(surestFirst).map((found) => objectRow(index, found, crops[found.id]));
  byId("objects").replaceChildren(...objectRows.map(({ row }) => row));
  byId("object-count").textContent = scan.objects.length ? counted(scan.objects.length, "object") : "No objects";
  byId("confirm-all").disabled = !scan.objects.length;
  byId("confirm-all").onclick = () => {
    for (const found of scan.objects) {
      const label = edits.shownLabel(index, found);
      if (isNamed(label)) edits.setLabel(index, found.id, label);
    }
  };
  refreshObjects();
}

function refreshObjects() {
  for (const { refresh } of objectRows) refresh();
}
