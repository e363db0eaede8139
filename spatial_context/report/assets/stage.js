// The scan in 3D: its cloud, support outlines, boxes and labels.

// One stroke over all twelve edges; corners 0 to 3 are the bottom, and 4 to 7 the top.
const BOX_STROKE = [0, 1, 2, 3, 0, 4, 5, 1, 5, 6, 2, 6, 7, 3, 7, 4];
// The axes reach this many radii of the objects, since Plotly clips what lies beyond them.
const AXIS_REACH = 4;
const VIEW_ELEVATION = 0.6;

let framing = null;
const cloudTraces = new WeakMap();

function cornersOf({ center, size, yaw = 0 }) {
  const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
  return [-0.5, 0.5].flatMap((up) =>
    [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]].map(([along, across]) => [
      center[0] + cos * along * size[0] - sin * across * size[1],
      center[1] + sin * along * size[0] + cos * across * size[1],
      center[2] + up * size[2],
    ]),
  );
}

/** The middle and radius of the view. They stay while they fit, so that stepping does not jitter. */
function frame(scan, preview) {
  const points = scan.objects.flatMap(cornersOf);
  let middle = preview?.cloud.middle ?? framing?.middle ?? [0, 0, 0];
  let radius = preview ? preview.cloud.reach / 2 : (framing?.radius ?? 1);
  if (points.length) {
    const spans = [0, 1, 2].map((axis) => points.map((point) => point[axis]));
    const [low, high] = [Math.min, Math.max].map((pick) => spans.map((values) => pick(...values)));
    middle = low.map((value, axis) => (value + high[axis]) / 2);
    radius = Math.max(Math.hypot(...high.map((value, axis) => value - low[axis])) / 2, 0.25);
  }
  const moved = framing ? Math.hypot(...middle.map((value, axis) => value - framing.middle[axis])) : Infinity;
  if (moved > 0.3 * radius || Math.abs(Math.log(radius / framing.radius)) > 0.3) {
    framing = { middle, radius, eye: eyeFor(scan, middle) };
  }
  return framing;
}

/** From the sensor's side, since that is the side that was seen. */
function eyeFor(scan, middle) {
  const [x, y] = [0, 1].map((axis) => (scan.sensor_pose?.[axis][3] ?? 0) - middle[axis]);
  const bearing = Math.atan2(y, x);
  const [level, z] = [Math.cos(VIEW_ELEVATION), Math.sin(VIEW_ELEVATION)];
  return { x: level * Math.cos(bearing), y: level * Math.sin(bearing), z };
}

// The graphics card has single precision, so all is drawn relative to the middle of the view.
function trace(points, style) {
  const [x, y, z] = framing.middle.map((origin, axis) => points.map((point) => point && point[axis] - origin));
  return { type: "scatter3d", hoverinfo: "skip", x, y, z, ...style };
}

function cloudTrace({ cloud }) {
  if (cloudTraces.get(cloud)?.framing !== framing) {
    const steps = new Int16Array(bytesOf(cloud.points).buffer);
    const bytes = bytesOf(cloud.colors);
    const each = (make) => Array.from({ length: steps.length / 3 }, (_, point) => make(3 * point));
    const points = each((at) => cloud.middle.map((origin, axis) => origin + steps[at + axis] * cloud.step));
    const color = each((at) => `rgb(${bytes[at]},${bytes[at + 1]},${bytes[at + 2]})`);
    cloudTraces.set(cloud, { framing, trace: trace(points, { mode: "markers", marker: { size: 2.6, color } }) });
  }
  return cloudTraces.get(cloud).trace;
}

function strokesTrace(strokes, width) {
  const points = strokes.flatMap((stroke) => [...stroke.points, null]);
  const color = strokes.flatMap((stroke) => Array(stroke.points.length + 1).fill(stroke.color));
  return trace(points, { mode: "lines", line: { width, color } });
}

function boxStroke(found) {
  const corners = cornersOf(found);
  return { points: BOX_STROKE.map((corner) => corners[corner]), color: colorOf(found.id) };
}

function outlineStroke({ outline, height }) {
  return { points: [...outline, outline[0]].map(([x, y]) => [x, y, height]), color: "#5d6780" };
}

// Plotly reads a few HTML tags in its texts.
const asPlotlyText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function annotation(index, found) {
  const label = edits.shownLabel(index, found);
  const [x, y, z] = found.center.map((value, axis) => value - framing.middle[axis]);
  const [color, dark] = [colorOf(found.id), themeColor("backdrop")];
  const look = isNamed(label)
    ? { text: `<b>${asPlotlyText(label.slice(0, 28))}</b>`, bgcolor: color, font: { color: dark, size: 13 } }
    : { text: `#${found.id}`, bgcolor: dark, font: { color, size: 11 } };
  const leader = { arrowcolor: color, arrowhead: 0, arrowwidth: 1, ax: 0, ay: -22 };
  return { x, y, z: z + found.size[2] / 2, borderpad: 3, captureevents: true, ...leader, ...look };
}

async function drawStage(index, scan, preview, selected) {
  const { radius, eye } = frame(scan, preview);
  const axis = () => ({ visible: false, showspikes: false, range: [-AXIS_REACH * radius, AXIS_REACH * radius] });
  const outlines = (scan.supports ?? []).filter(({ outline }) => outline?.length).map(outlineStroke);
  const traces = [
    preview ? cloudTrace(preview) : trace([], { mode: "markers" }),
    strokesTrace(outlines, 2),
    strokesTrace(scan.objects.map(boxStroke), 3),
    strokesTrace(scan.objects.filter(({ id }) => id === selected).map(boxStroke), 9),
  ];
  const side = 0.9 * AXIS_REACH;
  const scene = {
    xaxis: axis(),
    yaxis: axis(),
    zaxis: axis(),
    aspectmode: "manual",
    aspectratio: { x: side, y: side, z: side },
    camera: turned ? currentCamera() : { eye },
    dragmode: "turntable",
    hovermode: false,
    annotations: scan.objects.map((found) => annotation(index, found)),
  };
  const margin = { l: 0, r: 0, t: 0, b: 0 };
  const layout = { scene, margin, showlegend: false, paper_bgcolor: themeColor("backdrop"), font: PLOT_FONT };
  await Plotly.react("cloud", traces, layout, PLOT_CONFIG);
}

/** Once the person has turned the view, it is theirs until a double click. */
let turned = false;

// Plotly's events tell the camera as it was before a zoom, so the scene itself is asked.
const currentCamera = () => byId("cloud")._fullLayout.scene._scene.getCamera();

function followCamera(redraw) {
  byId("cloud").on("plotly_relayout", (change) => (turned ||= "scene.camera" in change));
  byId("cloud").ondblclick = () => {
    [turned, framing] = [false, null];
    redraw();
  };
}
