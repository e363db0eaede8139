// What the person has said, kept across reloads, and the scene file that `learn` takes.

class Edits extends EventTarget {
  labels = {}; // scan index -> object id -> label
  names = {}; // category id -> name
  #key = `spatial_context ${run.checksum}`;

  constructor() {
    super();
    this.#withStorage(() => Object.assign(this, JSON.parse(localStorage.getItem(this.#key))));
  }

  get labelCount() {
    return Object.values(this.labels).reduce((sum, scan) => sum + Object.keys(scan).length, 0);
  }

  get nameCount() {
    return Object.keys(this.names).length;
  }

  /** An empty label takes the correction back. */
  setLabel(index, id, label) {
    const scan = (this.labels[index] ??= {});
    if (label) scan[id] = label;
    else delete scan[id];
    if (!Object.keys(scan).length) delete this.labels[index];
    this.#changed();
  }

  setName(id, name) {
    if (name) this.names[id] = name;
    else delete this.names[id];
    this.#changed();
  }

  ownLabel(index, found) {
    return this.labels[index]?.[found.id];
  }

  /** The person's word on an object: its own correction, or else its category's new name. */
  givenLabel(index, found) {
    return this.ownLabel(index, found) ?? this.names[found.category];
  }

  shownLabel(index, found) {
    return this.givenLabel(index, found) ?? found.label;
  }

  categoryName(id) {
    return this.names[id] ?? categoryById.get(id)?.name;
  }

  classes() {
    const corrected = Object.values(this.labels).flatMap(Object.values);
    return [...new Set([...run.classes, ...corrected, ...Object.values(this.names)])].sort();
  }

  /** The corrected scans, and those with the typical objects of each named category. */
  async sceneFile() {
    const examples = Object.keys(this.names).flatMap((id) => categoryById.get(Number(id)).examples);
    const indices = new Set([...Object.keys(this.labels).map(Number), ...examples.map(({ scan }) => scan)]);
    const lines = [];
    for (const index of [...indices].sort((first, second) => first - second)) {
      // These fields tell of the run; and a stamp has more digits than a number holds here.
      const { labels, ms, stamp_ns, ...scene } = await scanAt(index);
      const objects = scene.objects.map((found) => this.#corrected(index, found));
      lines.push(`${JSON.stringify({ ...scene, objects })}\n`);
    }
    return lines;
  }

  #corrected(index, found) {
    const category_name = this.names[found.category];
    const isExample = ({ id, scan }) => id === found.id && scan === index;
    const typical = category_name && categoryById.get(found.category).examples.some(isExample);
    const label = this.ownLabel(index, found) ?? (typical ? category_name : undefined);
    if (label === undefined) return found;
    const { score, runners_up, ...rest } = found;
    return { ...rest, label, confirmed: true, category_name };
  }

  #changed() {
    const { labels, names } = this;
    this.#withStorage(() => localStorage.setItem(this.#key, JSON.stringify({ labels, names })));
    this.dispatchEvent(new Event("change"));
  }

  // A browser may deny storage to a page on disk. Edits then last until the page is closed.
  #withStorage(action) {
    try {
      action();
    } catch {
      onbeforeunload = (event) => {
        if (this.labelCount + this.nameCount) event.preventDefault();
      };
    }
  }
}

const edits = new Edits();

async function saveCorrections() {
  const lines = await edits.sceneFile();
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  element("a", { href, download: "corrections.jsonl" }).click();
  const names = counted(edits.nameCount, "category name");
  byId("saved-what").textContent =
    `${counted(edits.labelCount, "label")} and ${names}, in ${counted(lines.length, "scene")}. To teach them:`;
  const memory = edits.nameCount ? " [--memory FILE]" : "";
  byId("saved-command").textContent = `spatial-context learn corrections.jsonl --bank bank.db${memory}`;
  byId("saved").showModal();
}

function showEditCount() {
  const count = edits.labelCount + edits.nameCount;
  byId("save").disabled = !count;
  byId("save").textContent = count ? `Save ${counted(count, "correction")}` : "Save corrections";
  byId("classes").replaceChildren(...edits.classes().map((value) => element("option", { value })));
}
