// The gallery of categories, where they are named.

function categoryCard({ id, name, size, sightings, labels, examples, images }) {
  const input = nameInput(edits.categoryName(id) ?? "", "Name this kind", `Name of category ${id}`, setName);
  function setName(text) {
    edits.setName(id, text);
    input.value = text || (name ?? "");
  }
  const guesses = labels
    .filter(([label]) => isNamed(label))
    .map(([label, count]) => chip(`${label} ${percent(count / sightings)}`, "Use this name", () => setName(label)));
  const links = examples.map((seen) => chip(`#${seen.id}`, `Show in scan ${seen.scan}`, () => focusObject(seen.scan, seen.id)));
  const caption = (text) => element("span", { className: "faint" }, text);
  return element(
    "li",
    { className: "card", id: `category-${id}`, color: colorOf(id) },
    element("div", { className: "row" }, element("h2", {}, `Category ${id}`), caption(centimetres(size))),
    element("div", { className: "images" }, ...images.map((src) => element("img", { src, alt: "An example" }))),
    input,
    guesses.length && element("div", { className: "chips" }, caption("Labelled"), ...guesses),
    element("div", { className: "chips" }, caption(`Seen ${counted(sightings, "time")}`), ...links),
  );
}

function drawCategories() {
  if (byId("gallery").childElementCount) return;
  byId("categories-note").textContent = run.categories.length
    ? "Kinds of object that were found without supervision. Name one, and the typical objects on its card are taught under that name."
    : "No categories yet. A kind becomes one when it is seen twice: as two objects, or from two clearly different views.";
  byId("gallery").append(...run.categories.map(categoryCard));
}

function showCategory(id) {
  showTab("categories");
  startTyping(byId(`category-${id}`));
}
