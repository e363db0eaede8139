// Stepping through scans.

const PLAY_INTERVAL_MS = 100;
const PLAY_INTERVAL_WITH_CLOUD_MS = 600;

const position = { wanted: 0, shown: null, selected: null, drawing: null, stale: false };

function goTo(index, selected = position.selected) {
  position.wanted = Math.max(0, Math.min(Math.round(index) || 0, scanCount - 1));
  position.selected = selected;
  byId("slider").value = byId("scan-number").value = position.wanted;
  byId("previous").disabled = position.wanted === 0;
  byId("next").disabled = position.wanted >= scanCount - 1;
  return redrawScan();
}

function select(id) {
  if (id !== position.selected) goTo(position.wanted, id);
}

/** Requests that come while a scan is being drawn collapse into one, so scrubbing never lags. */
function redrawScan() {
  position.stale = true;
  position.drawing ??= (async () => {
    document.body.ariaBusy = true;
    try {
      do {
        await new Promise(requestAnimationFrame);
        position.stale = false;
        if (scanCount && !byId("scans").hidden) await drawScan(position.wanted);
      } while (position.stale);
    } finally {
      position.drawing = null;
      document.body.ariaBusy = false;
    }
  })();
  return position.drawing;
}

async function drawScan(index) {
  const [scan, nearest] = await Promise.all([scanAt(index), previewAt(nearestCloud(index))]);
  const preview = run.clouds.includes(index) ? nearest : null;
  if (index !== position.shown) {
    position.shown = index;
    byId("source").firstElementChild.textContent = byId("source").title = scan.source ?? scan.scene;
    byId("no-cloud").hidden = Boolean(preview) || !run.clouds.length;
    byId("picture").hidden = !preview;
    if (preview) byId("picture").firstElementChild.src = preview.picture;
    // An id lasts, so a scan without a picture borrows its objects' crops from a near one.
    listObjects(index, scan, nearest?.crops ?? {});
    if (!isPlaying()) history.replaceState(null, "", `#${index}`);
  }
  // WebGL is slow to start, so the list and the picture are painted first.
  if (!framing) await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  await drawStage(index, scan, preview, position.selected);
}

async function focusObject(index, id) {
  showTab("scans");
  await goTo(index, id);
  startTyping(byId(`object-${id}`));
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

/** Bars for the number of objects, with marks for scans that have a cloud or a correction. */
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
  pen.fillStyle = themeColor("good");
  for (const index of Object.keys(edits.labels)) mark(index, 0, 4, Math.max(bar, 5));
}

function onScanKey(event) {
  const typing = event.target.matches("input:not([type=range])");
  if (typing || byId("scans").hidden || byId("saved").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = {
    ArrowLeft: () => step(-1, event.shiftKey),
    ArrowRight: () => step(1, event.shiftKey),
    Home: () => goTo(0),
    End: () => goTo(scanCount - 1),
    p: () => byId("picture").click(),
    " ": event.target.matches("button") ? null : togglePlay,
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

async function setUpScans() {
  byId("slider").max = byId("scan-number").max = scanCount - 1;
  byId("last-scan").textContent = `of 0–${scanCount - 1}`;
  byId("slider").oninput = byId("scan-number").onchange = ({ target }) => goTo(Number(target.value));
  byId("previous").onclick = (event) => step(-1, event.shiftKey);
  byId("next").onclick = (event) => step(1, event.shiftKey);
  byId("play").onclick = togglePlay;
  byId("picture").onclick = () => byId("picture").classList.toggle("large");
  byId("no-cloud").lastElementChild.onclick = () => goTo(nearestCloud(position.wanted));
  byId("objects").addEventListener("focusin", () => isPlaying() && togglePlay());
  addEventListener("keydown", onScanKey);
  new ResizeObserver(drawTimeline).observe(byId("timeline"));
  edits.addEventListener("change", () => {
    refreshObjects();
    drawTimeline();
    redrawScan();
  });

  await goTo(Number(location.hash.slice(1)));
  followCamera(redrawScan);
  byId("cloud").on("plotly_clickannotation", async ({ index }) => {
    focusObject(position.shown, (await scanAt(position.shown)).objects[index].id);
  });
}
