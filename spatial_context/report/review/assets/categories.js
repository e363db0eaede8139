// The gallery of categories, where they are named.

/** Naming a category labels the pictured objects that are ticked, and no others. */
function categoryCard(category, examples) {
  const { id, size, sightings, labels, bestView } = category;
  const origin = `${categoryScope} ${id}`;
  const leftOut = new Set();
  const isTicked = (example) => {
    const name = edits.categoryName(category);
    const given = edits.givenLabel(example.subject, example.found);
    return name ? given === name : !leftOut.has(example) && !given;
  };
  function teach(example, name) {
    edits.setLabel(example.subject, example.found, name || undefined, origin);
  }
  function setName(typed) {
    const name = isNamed(typed) ? typed : "";
    for (const example of examples) {
      // A label that the person gave to this one object stands.
      const edit = edits.editOf(example.subject, example.found);
      if (edit ? edit.category : !leftOut.has(example) && !example.found.taught) teach(example, name);
    }
    for (const edit of name ? [] : edits.labels) if (edit.category === origin) edits.dropLabel(edit);
    edits.setName(category, name);
  }

  const input = nameInput("Name this kind", `Name of category ${id}`, setName);
  const figures = examples.map((example) => {
    const { subject, found, crop } = example;
    const tick = element("input", {
      type: "checkbox",
      title: "Teach this one under the name",
      ariaLabel: `Teach object ${found.id}`,
    });
    tick.onchange = () => {
      if (tick.checked) leftOut.delete(example);
      else leftOut.add(example);
      if (edits.categoryName(category)) teach(example, tick.checked && edits.categoryName(category));
    };
    const link = element("button", {
      title: `Show in scan ${subject.index}`,
      onclick: () => focusObject(subject.index, found.id),
    });
    link.append(thumbnail(found, subject.scan, crop));
    return { tick, figure: element("figure", {}, link, tick) };
  });
  const guesses = labels
    .filter(([label]) => isNamed(label))
    .map(([label, count]) => chip(`${label} ${percent(count / sightings)}`, "Use this name", () => setName(label)));
  const caption = (text) => element("span", { className: "faint" }, text);
  const unpictured = run.memory
    ? "No scan pictures it, so only the memory takes its name."
    : "No scan pictures it: run with --pictures all to name it.";
  const nameable = examples.length > 0 || Boolean(run.memory);
  input.disabled = !nameable;

  function refresh() {
    input.show(edits.categoryName(category));
    figures.forEach(({ tick }, at) => (tick.checked = isTicked(examples[at])));
  }
  edits.addEventListener("change", refresh);
  refresh();
  const remembered = bestView && element("img", { src: imageUrl(bestView), alt: "Its best view" });
  return element(
    "li",
    { className: "card", id: `category-${id}` },
    element("div", { className: "row" }, element("h2", {}, `Category ${id}`), caption(centimetres(size))),
    element("div", { className: "images" }, ...figures.map(({ figure }) => figure), remembered),
    element("div", { className: "row" }, input),
    element("div", { className: "chips" }, caption(`Seen ${counted(sightings, "time")}`), ...(nameable ? guesses : [])),
    !examples.length && caption(unpictured),
  );
}

let gallery = null;

function drawCategories() {
  return (gallery ??= (async () => {
    byId("categories-note").textContent = run.categories.length
      ? "Kinds of object that were found without supervision. Name one, and its ticked pictures are taught under that name."
      : "No categories yet. A kind becomes one when it is seen twice: as two objects, or from two clearly different views.";
    const subjects = new Map();
    const indices = new Set(run.categories.flatMap(({ examples }) => examples.map(({ scan }) => scan)));
    for (const index of [...indices].sort((first, second) => first - second)) {
      subjects.set(index, subjectOf(await scanAt(index), index));
    }
    const located = ({ scan, id, crop }) => {
      const subject = subjects.get(scan);
      return { subject, crop, found: subject.scan.objects.find((found) => found.id === id) };
    };
    byId("gallery").append(...run.categories.map((category) => categoryCard(category, category.examples.map(located))));
  })());
}

async function showCategory(id) {
  await showTab("categories");
  startTyping(byId(`category-${id}`));
}
