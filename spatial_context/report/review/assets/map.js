// The lasting map: its things, and what the latest visit found changed.

// A longer list is slow to build, and nobody reads it.
const MOST_THINGS_LISTED = 150;
// A thing that was seen so near the end of the latest visit needs no date.
const RECENT_SECONDS = 600;

const dateOf = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

async function setUpMap() {
  const [scan, { cloud, changes }] = await Promise.all([block("map-things"), block("map-view")]);
  const subject = subjectOf(scan);
  const inspector = new Inspector(byId("map"), "3d");
  const things = new Map(scan.objects.map((found) => [found.id, found]));
  const latest = largest(scan.objects.map(({ last_seen }) => last_seen));
  const labelOf = (found) => edits.shownLabel(subject, found);
  const nameOf = (found) => (isNamed(labelOf(found)) ? labelOf(found) : "object");
  const placeOf = ({ on, on_floor }) =>
    things.has(on) ? `on ${nameOf(things.get(on))} ${on}` : on_floor && "on the floor";
  for (const { id, change } of changes) if (things.has(id)) things.get(id).change = change;

  /** A number must be a whole id; a word may be part of the name, the place or the change. */
  function matches(found, words) {
    const text = [labelOf(found), placeOf(found), found.change].filter(Boolean).join(" ").toLowerCase();
    return words.every((word) =>
      /^#?\d+$/.test(word) ? Number(word.replace("#", "")) === found.id : text.includes(word),
    );
  }

  async function list(first) {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const named = (found) => words.some((word) => nameOf(found).toLowerCase().includes(word));
    const fitting = scan.objects.filter((found) => matches(found, words));
    const listed = [...fitting.filter(named), ...fitting.filter((found) => !named(found))].slice(0, MOST_THINGS_LISTED);
    if (first && !listed.includes(first)) listed.unshift(first);
    const present = counted(scan.objects.filter(({ gone }) => !gone).length, "thing");
    const more = fitting.length > MOST_THINGS_LISTED ? `, the first ${MOST_THINGS_LISTED} listed` : "";
    byId("thing-count").textContent = (words.length ? `${fitting.length} found` : present) + more;
    const lastSeen = ({ last_seen }) => last_seen < latest - RECENT_SECONDS && `last seen ${dateOf(last_seen)}`;
    const describe = (found) => [found.crop, [placeOf(found), found.change, lastSeen(found)]];
    inspector.selected = null;
    inspector.fill(subject, listed, describe);
    if (words.length) await inspector.viewer.mark(...listed.map(({ id }) => id));
  }

  function listChanges() {
    const items = changes
      .filter(({ id }) => things.has(id))
      .slice(0, MOST_THINGS_LISTED)
      .map(({ change, id, center, was }) => {
        const distance = was ? ` ${Math.hypot(...center.map((value, axis) => value - was[axis])).toFixed(1)} m` : "";
        const text = `${id} ${nameOf(things.get(id))}: ${change}${distance}`;
        return chip(text, "Show it", () => inspector.pick(id), change);
      });
    byId("changes").replaceChildren(...items);
    byId("change-count").textContent =
      `The latest visit found ${changes.length ? counted(changes.length, "change") : "no change"}`;
  }

  const arrows = changes
    .filter(({ was }) => was)
    .map(({ id, was, center }) => ({ from: was, to: center, color: colorOf(id) }));
  await inspector.viewer.show({ scan, cloud, labelOf, arrows });
  inspector.viewer.caption.textContent = run.map.split("/").at(-1);
  inspector.onMissing = (id) => things.has(id) && list(things.get(id));
  byId("search").oninput = () => list();
  edits.addEventListener("change", listChanges);
  listChanges();
  await list();
  await inspector.viewer.redraw();
}

let mapReady = null;
const drawMap = () => (mapReady ??= setUpMap());
