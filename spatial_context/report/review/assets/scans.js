// Stepping through scans.

const PLAY_INTERVAL_MS = 100;
const PLAY_INTERVAL_WITH_CLOUD_MS = 600;

const position = { wanted: 0, shown: null, drawing: null };
const scanInspector = new Inspector(byId("scans"), "picture");

function goTo(index) {
  position.wanted = clamp(Math.round(index) || 0, 0, scanCount - 1);
  byId("slider").value = byId("scan-number").value = position.wanted;
  byId("previous").disabled = position.wanted === 0;
  byId("next").disabled = position.wanted >= scanCount - 1;
  return redrawScan();
}

/** Requests that come while a scan is being drawn collapse into one, so scrubbing never lags. */
function redrawScan() {
  return (position.drawing ??= whileBusy(async () => {
    try {
      await nextFrame();
      while (scanCount && !byId("scans").hidden && position.shown !== position.wanted) await drawScan(position.wanted);
    } finally {
      position.drawing = null;
    }
  }));
}

async function drawScan(index) {
  const [scan, preview] = await Promise.all([scanAt(index), previewAt(index)]);
  const crops = await Promise.all(scan.objects.map(({ id }) => preview?.crops[id]?.[1] ?? bestCrop(id)));
  const subject = subjectOf(scan, index);
  const labelOf = (found) => edits.shownLabel(subject, found);
  await scanInspector.viewer.show({ scan, cloud: preview?.cloud, picture: preview?.picture, labelOf });
  position.shown = index;
  const { caption } = scanInspector.viewer;
  caption.textContent = caption.title = scan.source ?? scan.scene;
  byId("no-cloud").hidden = Boolean(preview) || !run.clouds.length;
  byId("object-count").textContent = scan.objects.length ? counted(scan.objects.length, "object") : "No objects";
  byId("confirm-all").disabled = !scan.objects.length;
  byId("confirm-all").onclick = () => {
    for (const found of scan.objects) if (isNamed(labelOf(found))) edits.setLabel(subject, found, labelOf(found));
  };
  if (!isPlaying() && !byId("scans").hidden) history.replaceState(null, "", `#${index}`);

  const certainty = ({ label, score }) => (isNamed(label) ? (score ?? 1) : 0);
  const surestFirst = scan.objects.toSorted(
    (first, second) => certainty(second) - certainty(first) || first.id - second.id,
  );
  const describe = (found) => [crops[scan.objects.indexOf(found)], [found.truncated && "cut off"]];
  await scanInspector.fill(subject, surestFirst, describe);
}

/** An id lasts, so a scan without a picture shows each object as it was seen best. */
async function bestCrop(id) {
  const name = `crops-${Math.floor(id / run.block)}`;
  return byId(name) ? (await block(name))[id] : undefined;
}

async function focusObject(index, id) {
  goTo(index);
  await showTab("scans");
  scanInspector.pick(id, true);
}

function step(direction, toCloud) {
  const ahead = run.clouds.filter((index) => (index - position.wanted) * direction > 0);
  goTo(toCloud ? (ahead.at(direction > 0 ? 0 : -1) ?? position.wanted) : position.wanted + direction);
}

function nearestCloud(to) {
  const distance = (index) => Math.abs(index - to);
  return run.clouds.reduce((best, index) => (distance(index) < distance(best) ? index : best), run.clouds[0]);
}

let playTimer = null;
const isPlaying = () => byId("play").ariaPressed === "true";

function togglePlay() {
  byId("play").ariaPressed = !isPlaying();
  clearTimeout(playTimer);
  if (isPlaying()) playFrom((position.wanted + 1) % scanCount);
}

async function playFrom(index) {
  await goTo(index);
  clearTimeout(playTimer);
  if (!isPlaying()) return;
  if (position.wanted >= scanCount - 1) return togglePlay();
  const pause = run.clouds.includes(index) ? PLAY_INTERVAL_WITH_CLOUD_MS : PLAY_INTERVAL_MS;
  playTimer = setTimeout(() => playFrom(position.wanted + 1), pause);
}

/** Bars for the number of objects, with marks for scans that have a cloud, or were taught or corrected. */
function drawTimeline() {
  const canvas = byId("timeline").firstElementChild;
  const [width, height] = [(canvas.width = canvas.clientWidth), (canvas.height = canvas.clientHeight)];
  const pen = canvas.getContext("2d");
  const pitch = width / Math.max(scanCount - 1, 1);
  const bar = Math.max(1, Math.min(pitch - 2, 24));
  const mark = (index, top, tall, wide) => pen.fillRect(index * pitch - wide / 2, top, wide, tall);
  const scale = (height - 12) / Math.max(largest(run.objects), 1);
  pen.fillStyle = themeColor("line");
  run.objects.forEach((count, index) => mark(index, height - 6 - count * scale, count * scale + 1, bar));
  pen.fillStyle = themeColor("accent");
  for (const index of run.clouds) mark(index, height - 3, 3, Math.max(bar, 3));
  pen.fillStyle = themeColor("taught");
  for (const index of run.taught) mark(index, 0, 4, Math.max(bar, 5));
  pen.fillStyle = themeColor("good");
  for (const { index } of edits.labels) mark(index, 0, 4, Math.max(bar, 5));
}

function onScanKey(event) {
  const typing = event.target.matches("input:not([type=range])");
  if (typing || byId("scans").hidden || byId("saved").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = {
    ArrowLeft: () => step(-1, event.shiftKey),
    ArrowRight: () => step(1, event.shiftKey),
    Home: () => goTo(0),
    End: () => goTo(scanCount - 1),
    Escape: () => scanInspector.select(null),
    p: () => scanInspector.viewer.setMode(scanInspector.viewer.mode === "picture" ? "3d" : "picture"),
    " ": event.target.matches("button") ? null : togglePlay,
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function setUpScans() {
  byId("slider").max = byId("scan-number").max = scanCount - 1;
  byId("last-scan").textContent = `of 0–${scanCount - 1}`;
  byId("slider").oninput = byId("scan-number").onchange = ({ target }) => goTo(Number(target.value));
  byId("previous").onclick = (event) => step(-1, event.shiftKey);
  byId("next").onclick = (event) => step(1, event.shiftKey);
  byId("play").onclick = togglePlay;
  byId("no-cloud").lastElementChild.onclick = () => goTo(nearestCloud(position.wanted));
  scanInspector.list.addEventListener("focusin", () => isPlaying() && togglePlay());
  addEventListener("keydown", onScanKey);
  new ResizeObserver(drawTimeline).observe(byId("timeline"));
  edits.addEventListener("change", drawTimeline);
}
