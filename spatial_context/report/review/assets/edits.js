// What the person has said, kept by the browser.
//
// Each edit has a storage key of its own, so two tabs never overwrite each other. An edit is tied to
// the boxes that it was made on, and keeps a copy of them, so it outlives a page that is written anew.

/** Names a scan by its content, which is the same in a resumed or repeated run. */
function keyOf(scan) {
  if (scan.map) return `map ${scan.map}`;
  let hash = 0;
  for (const letter of JSON.stringify(scan.objects.map(({ id, center, size }) => [id, center, size]))) {
    hash = (Math.imul(hash, 31) + letter.charCodeAt(0)) >>> 0;
  }
  return `${scan.scene} ${hash}`;
}

/** A scan, or the map, as a subject of edits. */
const subjectOf = (scan, index) => ({ scan, index, key: keyOf(scan) });

// Storage is scarce. An edited box keeps what `learn` reads, and its neighbours only what is context.
const bare = ({ runners_up, evidence, taught, crop, ...found }) => found;
const asContext = ({ looks, shape_scores, ...found }) => bare(found);

// Category ids belong to a memory, or without one to this run.
const firstScan = scanCount ? await scanAt(0) : null;
const categoryScope = firstScan && (firstScan.memory ?? keyOf(firstScan));

class Edits extends EventTarget {
  #prefix = `spatial_context ${location.pathname} `;
  #entries = new Map();
  #unstored = new Map();

  constructor() {
    super();
    this.reload();
    for (const event of ["storage", "focus"]) addEventListener(event, () => this.reload());
    addEventListener("beforeunload", (event) => this.#unstored.size && event.preventDefault());
  }

  /** Each is {key, index, found, label, category}. A null label withdraws what was taught. */
  get labels() {
    return this.#ofKind("label");
  }

  /** Each is {id, name, size}. An empty name clears the remembered one. */
  get names() {
    return this.#ofKind(`name ${categoryScope} `);
  }

  /** The labels that came with a category's name count as that one correction. */
  get count() {
    return this.labels.filter(({ category }) => !category).length + this.names.length;
  }

  editOf({ key }, found) {
    return this.#entries.get(`label ${key} ${found.id}`);
  }

  /** The person's word on an object, from this page or else from earlier teaching. */
  givenLabel(subject, found) {
    const edit = this.editOf(subject, found);
    return edit ? edit.label : found.taught;
  }

  shownLabel(subject, found) {
    return this.givenLabel(subject, found) ?? found.label;
  }

  /** An undefined label takes the edit back. */
  setLabel(subject, found, label, category) {
    const { key, index, scan } = subject;
    if (label === undefined || label === found.taught) return this.dropLabel({ key, found });
    // These fields tell of the run; and a stamp has more digits than a number holds here.
    const { labels, ms, stamp_ns, ...scene } = scan;
    this.#set(
      `scan ${key}`,
      scan.map ? { corrects_map: scan.map, objects: [] } : { ...scene, objects: scan.objects.map(asContext) },
    );
    this.#set(`label ${key} ${found.id}`, { key, index, found: bare(found), label, category });
  }

  dropLabel({ key, found }) {
    this.#set(`label ${key} ${found.id}`, null);
    if (!this.labels.some((edit) => edit.key === key)) this.#set(`scan ${key}`, null);
  }

  sceneOf(key) {
    return this.#entries.get(`scan ${key}`);
  }

  newName({ id }) {
    return this.#entries.get(`name ${categoryScope} ${id}`)?.name;
  }

  categoryName(category) {
    return this.newName(category) ?? category.name ?? "";
  }

  setName({ id, size, name: remembered }, name) {
    const edit = name === (remembered ?? "") ? null : { id, name, size };
    this.#set(`name ${categoryScope} ${id}`, edit);
  }

  discard() {
    for (const key of [...this.#entries.keys()]) this.#set(key, null);
  }

  reload() {
    try {
      const ours = Object.entries(localStorage).filter(([key]) => key.startsWith(this.#prefix));
      const stored = ours.map(([key, text]) => [key.slice(this.#prefix.length), JSON.parse(text)]);
      this.#entries = new Map([...stored, ...this.#unstored]);
    } catch {
      // Storage is denied. The first edit will say so.
    }
    this.#announce();
  }

  #ofKind(kind) {
    return [...this.#entries].filter(([key]) => key.startsWith(kind)).map(([, value]) => value);
  }

  #set(key, value) {
    if (value) this.#entries.set(key, value);
    else this.#entries.delete(key);
    this.#unstored.delete(key);
    try {
      if (value) localStorage.setItem(this.#prefix + key, JSON.stringify(value));
      else localStorage.removeItem(this.#prefix + key);
    } catch {
      if (value) this.#unstored.set(key, value);
    }
    this.#announce();
  }

  #announcing = false;

  /** Many changes in one go make one event. */
  #announce() {
    if (this.#announcing) return;
    this.#announcing = true;
    queueMicrotask(() => {
      this.#announcing = false;
      const warning = "This browser cannot store your corrections. Save them before you close the page.";
      notify("unstored", this.#unstored.size ? warning : "");
      this.dispatchEvent(new Event("change"));
    });
  }
}

const edits = new Edits();

/** Drops the edits that have been taught since, and tells of those whose boxes are not in this run. */
async function reconcileEdits() {
  const map = run.map && subjectOf(await block("map-things"));
  const subjects = new Map();
  let orphans = 0;
  for (const edit of edits.labels) {
    const { key, index, label } = edit;
    if (!subjects.has(index)) subjects.set(index, index < scanCount ? subjectOf(await scanAt(index), index) : map);
    const subject = subjects.get(index);
    const found = subject?.key === key && subject.scan.objects.find(({ id }) => id === edit.found.id);
    const forgotten = !found && map?.key === key && isNoObject(label);
    const held =
      found && (label === null ? run.hasBank && !found.taught : found.taught?.toLowerCase() === label.toLowerCase());
    if (forgotten || held) edits.dropLabel(edit);
    else if (!found) orphans += 1;
  }
  for (const category of run.categories) {
    if (edits.newName(category) !== undefined) edits.setName(category, edits.newName(category));
  }
  const kept = "made on boxes of an earlier run in this folder. They are kept, and saved with the rest.";
  notify("orphans", orphans ? `${counted(orphans, "correction was", "corrections were")} ${kept}` : "");
}
