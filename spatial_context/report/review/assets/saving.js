// The scene file that `learn` takes, and the command that teaches it.

function corrected({ found: { score, label: guess, ...box }, label }) {
  return label === null ? { ...box, forget: true } : { ...box, label, confirmed: true };
}

/** A line for each corrected scan, in which the other boxes are context, and one for the categories' names. */
function correctedScenes() {
  const inOrder = edits.labels.sort((first, second) => (first.index ?? Infinity) - (second.index ?? Infinity));
  const scenes = [...Map.groupBy(inOrder, ({ key }) => key)].map(([key, made]) => {
    const scene = edits.sceneOf(key);
    const objects = new Map(scene.objects.map((found) => [found.id, found]));
    for (const edit of made) objects.set(edit.found.id, corrected(edit));
    return { ...scene, objects: [...objects.values()] };
  });
  const remembered = firstScan?.memory ? edits.names : [];
  const objects = remembered.map(({ id, name, size }) => ({
    center: [0, 0, 0],
    size,
    category: id,
    category_name: name,
  }));
  return objects.length ? [...scenes, { memory: categoryScope, objects }] : scenes;
}

const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function saveCorrections() {
  edits.reload();
  const scenes = correctedScenes();
  // Under a name that is taken, a browser would add " (1)", and the command would teach the older file.
  const file = `corrections-${new Date().toLocaleString("sv").replaceAll(":", "").replace(" ", "-")}.jsonl`;
  const lines = scenes.map((scene) => `${JSON.stringify(scene)}\n`);
  element("a", { href: URL.createObjectURL(new Blob(lines, { type: "application/jsonl" })), download: file }).click();

  const words = ["spatial-context", "learn", file, "--bank", run.bank];
  if (run.memory && scenes.some(({ objects }) => objects.some((found) => "category_name" in found))) {
    words.push("--memory", run.memory);
  }
  if (run.map && scenes.some((scene) => scene.corrects_map)) words.push("--map", run.map);
  byId("saved-file").textContent = file;
  byId("saved-command").textContent = words.map(shellWord).join(" ");
  byId("saved-bank").textContent = `--bank ${shellWord(run.bank)}`;
  byId("saved").showModal();
}

function showEditCount() {
  const { count, labels, names } = edits;
  byId("save").disabled = !labels.length && !names.length;
  byId("save").textContent = count ? `Save ${counted(count, "correction")}` : "Save corrections";
  const classes = new Set([...run.classes, ...labels.map(({ label }) => label), ...names.map(({ name }) => name)]);
  byId("classes").replaceChildren(
    ...[...classes]
      .filter(isNamed)
      .sort()
      .map((value) => element("option", { value })),
  );
}

function setUpSaving() {
  byId("save").onclick = saveCorrections;
  byId("discard").onclick = () => {
    if (!confirm("Remove all corrections from this page? Files that you saved stay.")) return;
    edits.discard();
    notify("orphans", "");
    byId("saved").close();
  };
  edits.addEventListener("change", showEditCount);
  showEditCount();
}
