// Boxes and labels over a scan's picture, or over its cloud in 3D or from above.
//
// A plain canvas: it needs no WebGL, and knows where each box falls, so labels can avoid each other.

const LABEL_FONT = "600 12px system-ui, sans-serif";
// On a map, or past so many boxes in view, labels would hide the scene: only the most prominent keep theirs.
const CROWD = 60;
const MOST_NAMES = 30;
const MOST_BOXES = 1500;
const SUPPORT_COLOR = "#7b86a3";
const UNMOVED = { turn: 0, tilt: 0, zoom: 1, shift: [0, 0] };
// A pointer that travels fewer pixels than this while it is pressed clicks, and does not drag.
const CLICK_TRAVEL = 4;

/** The heading, near that of the y axis, with which the larger boxes stand square. */
function squareHeading(objects) {
  const sum = (turn) => objects.reduce((total, { yaw = 0, size }) => total + (size[0] + size[1]) * turn(4 * yaw), 0);
  return Math.PI / 2 + Math.atan2(sum(Math.sin), sum(Math.cos)) / 4;
}

class Viewer {
  #content = null;
  #wantedMode;
  #framing = null;
  #moved = null; // How the person has turned, zoomed and shifted the view. It is theirs until a double click.
  #backdrop = null;
  #boxes = null;
  #marked = [];
  #drawing = null;

  /** `onPick` gets the id of a clicked object, or null, and whether its label was clicked. */
  constructor(host, mode, onPick) {
    host.append(byId("viewer").content.cloneNode(true));
    this.canvas = host.querySelector("canvas");
    this.labels = host.querySelector(".labels");
    this.caption = host.querySelector("bdi");
    this.buttons = [...host.querySelectorAll("[name=mode]")];
    for (const button of this.buttons) button.onclick = () => this.setMode(button.value);
    this.#wantedMode = mode;
    this.onPick = onPick;
    this.#followPointer();
    new ResizeObserver(() => this.#viewChanged()).observe(this.canvas);
  }

  get mode() {
    return this.#wantedMode === "picture" && !this.#content?.picture ? "3d" : this.#wantedMode;
  }

  setMode(mode) {
    this.#wantedMode = mode;
    this.#moved = this.#framing = null;
    this.#viewChanged();
  }

  /** `labelOf` gives what an object is called now. `arrows` are {from, to, color}. */
  async show({ scan, cloud, picture, labelOf, arrows = [] }) {
    const image = picture && element("img", { src: imageUrl(picture.jpeg) });
    await image?.decode();
    this.#content = { scan, cloud, picture, image, labelOf, arrows };
    this.#backdrop = this.#boxes = null;
  }

  /** Highlights these objects, and fades the others. */
  mark(...ids) {
    this.#marked = ids.filter((id) => id != null);
    return this.redraw();
  }

  redraw() {
    return (this.#drawing ??= nextFrame().then(() => {
      this.#drawing = null;
      if (this.#content && this.canvas.clientWidth && this.canvas.clientHeight) this.#draw();
    }));
  }

  relabel() {
    this.#boxes = null;
    this.redraw();
  }

  #viewChanged() {
    this.#backdrop = null;
    this.relabel();
  }

  #followPointer() {
    const { canvas } = this;
    const move = (change) => {
      change((this.#moved ??= { ...UNMOVED }));
      this.#viewChanged();
    };
    let last = null;
    let travel = 0;
    canvas.onpointerdown = (event) => {
      [last, travel] = [event, 0];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!last) return;
      const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
      [last, travel] = [event, travel + Math.hypot(x, y)];
      if (travel < CLICK_TRAVEL) return;
      move((moved) => {
        if (this.mode !== "3d" || event.shiftKey) moved.shift = [moved.shift[0] + x, moved.shift[1] + y];
        else [moved.turn, moved.tilt] = [moved.turn - x / 150, clamp(moved.tilt + y / 150, -0.75, 0.8)];
      });
    };
    canvas.onlostpointercapture = () => (last = null);
    canvas.onclick = ({ offsetX: x, offsetY: y }) => {
      const under = (this.#boxes ?? []).filter(({ bounds }) => overlap(bounds, [x, y, x + 1, y + 1]));
      under.sort((first, second) => areaOf(first.bounds) - areaOf(second.bounds));
      if (travel < CLICK_TRAVEL) this.onPick(under[0]?.found.id ?? null, false);
    };
    canvas.ondblclick = () => this.setMode(this.#wantedMode);
    canvas.parentElement.onwheel = (event) => {
      event.preventDefault();
      const { left, top, width, height } = canvas.getBoundingClientRect();
      const pointer = [event.clientX - left - width / 2, event.clientY - top - height / 2];
      move((moved) => {
        const factor = clamp(moved.zoom * Math.exp(-event.deltaY / 500), 0.3, 60) / moved.zoom;
        moved.zoom *= factor;
        moved.shift = moved.shift.map((by, axis) => pointer[axis] + (by - pointer[axis]) * factor);
      });
    };
  }

  /** What is in view. It stays while it fits, so that stepping through scans does not jitter. */
  #frame() {
    const { scan, cloud } = this.#content;
    const around = cloud
      ? { center: cloud.middle, size: Array(3).fill(cloud.reach) }
      : { center: [0, 0, 0], size: [1, 1, 1] };
    const points = (scan.objects.length ? scan.objects : [around]).flatMap(cornersOf);
    const [low, high] = boundsOf(points);
    const middle = low.map((value, axis) => (value + high[axis]) / 2);
    const radius = Math.max(Math.hypot(...high.map((value, axis) => value - low[axis])) / 2, 0.25);
    const old = this.#framing;
    const away = old ? Math.hypot(...middle.map((value, axis) => value - old.middle[axis])) : Infinity;
    if (away > 0.15 * radius || Math.abs(Math.log(radius / old.radius)) > 0.15) {
      // From the sensor's side, since that is the side that was seen.
      const heading = scan.sensor_pose
        ? Math.atan2(middle[1] - scan.sensor_pose[1][3], middle[0] - scan.sensor_pose[0][3])
        : null;
      const square = squareHeading(scan.objects);
      this.#framing = { points, middle, radius, heading: heading ?? square - 0.35, upward: heading ?? square };
    }
    return this.#framing;
  }

  /** The scale and shift that give a rectangle the share `fill` of the canvas, with the person's moves on top. */
  #fit([low, high], size, fill) {
    const { zoom, shift } = this.#moved ?? UNMOVED;
    const scale = zoom * fill * Math.min(...size.map((side, axis) => side / (high[axis] - low[axis])));
    return [scale, size.map((side, axis) => side / 2 + shift[axis] - (scale * (low[axis] + high[axis])) / 2)];
  }

  #draw() {
    const { picture, arrows } = this.#content;
    const size = [this.canvas.clientWidth, this.canvas.clientHeight];
    [this.canvas.width, this.canvas.height] = size.map((side) => side * devicePixelRatio);
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    for (const button of this.buttons) {
      button.ariaPressed = button.value === this.mode;
      button.hidden = button.value === "picture" && !picture;
    }

    const { camera, visible } = this.mode === "picture" ? this.#drawPicture(pen, size) : this.#drawCloud(pen, size);
    pen.setLineDash([5, 5]);
    for (const { from, to, color } of arrows) strokeLines(pen, camera.projectLines([[from, to]]), color, 2);
    pen.setLineDash([]);
    this.#boxes ??= this.#projectBoxes(camera, visible);
    this.#drawBoxes(pen);
    this.#drawLabels(pen, size);
  }

  /** Returns the camera of what was drawn, and the rectangle of the canvas that it covers. */
  #drawPicture(pen, size) {
    const { picture, image } = this.#content;
    const [scale, [left, top]] = this.#fit([[0, 0], picture.size], size, 1);
    const [width, height] = picture.size.map((side) => side * scale);
    pen.drawImage(image, left, top, width, height);
    const [right, bottom] = [Math.min(left + width, size[0]), Math.min(top + height, size[1])];
    const visible = [Math.max(left, 0), Math.max(top, 0), right, bottom];
    return { camera: new Camera(picture.camera).scaled(scale, [left, top]), visible };
  }

  #drawCloud(pen, size) {
    const { scan, cloud } = this.#content;
    const { points, middle, radius, heading, upward } = this.#frame();
    const orbit = ({ turn, tilt }) =>
      this.mode === "above"
        ? Camera.orbiting(middle, 100 * radius, upward, Math.PI / 2)
        : Camera.orbiting(middle, 3.5 * radius, heading + turn, 0.75 + tilt);
    const unmoved = orbit(UNMOVED);
    const bounds = boundsOf(points.map((point) => unmoved.project(point)));
    const camera = orbit(this.#moved ?? UNMOVED).scaled(...this.#fit(bounds, size, 0.84));
    if (cloud) pen.drawImage((this.#backdrop ??= splatCloud(cloud, camera, ...size)), 0, 0);
    for (const { outline = [], height } of scan.supports ?? []) {
      strokeLines(pen, camera.projectLines(ringOf(outline.map((corner) => [...corner, height]))), SUPPORT_COLOR, 1);
    }
    return { camera, visible: [0, 0, ...size] };
  }

  /** Those in the visible rectangle, the most prominent first. */
  #projectBoxes(camera, visible) {
    const { scan, labelOf } = this.#content;
    const boxes = scan.objects.flatMap((found) => {
      const lines = camera.projectLines(edgesOf(found));
      const whole = lines.length ? boundsOf(lines.flat()).flat() : null;
      if (!whole || !overlap(whole, visible, 1)) return [];
      const bounds = whole.map((value, at) => clamp(value, visible[at % 2], visible[2 + (at % 2)]));
      const label = labelOf(found);
      const certainty = isNamed(label) * (label === found.label ? (found.score ?? 1) : 1);
      const prominence = (certainty + Boolean(found.change) + 0.01) * areaOf(bounds) ** 0.25;
      return [{ found, lines, bounds, label, prominence }];
    });
    return boxes.sort((first, second) => second.prominence - first.prominence);
  }

  #drawBoxes(pen) {
    const marked = this.#boxes.filter(({ found }) => this.#marked.includes(found.id));
    const faint = this.#boxes.length > CROWD ? 0.4 : 0.7;
    for (const { found, lines, label } of this.#boxes.slice(0, MOST_BOXES).reverse()) {
      pen.setLineDash(found.gone ? [4, 4] : []);
      const opacity = (marked.length ? 0.5 : 1) * (isNamed(label) ? 1 : faint);
      strokeLines(pen, lines, colorOf(found.id), isNamed(label) ? 1.6 : 1, opacity);
    }
    pen.setLineDash([]);
    for (const { found, lines } of marked) {
      strokeLines(pen, lines, "#fff", 6);
      strokeLines(pen, lines, colorOf(found.id), 3.5);
    }
  }

  /** Labels keep their places when another object is marked, so none moves from under the pointer. */
  #drawLabels(pen, size) {
    const isMarked = ({ found }) => this.#marked.includes(found.id);
    const most = this.#content.scan.map || this.#boxes.length > CROWD ? MOST_NAMES : CROWD;
    const shown = this.#boxes.filter((box, rank) => rank < most || isMarked(box));
    const boxes = shown.map(({ bounds }) => bounds);
    const [taken, labels] = [[], []];
    pen.font = LABEL_FONT;
    shown.forEach((box, rank) => {
      const { found, lines, bounds, label } = box;
      const named = isNamed(label) && (rank < MOST_NAMES || rank >= most);
      const text = [found.id, named && label, found.change && `· ${found.change}`].filter(Boolean).join(" ");
      const width = Math.min(Math.ceil(pen.measureText(text).width) + 12, 180);
      const place = placeLabel(bounds, width, taken, boxes, size);
      if (!place) return;
      taken.push(place);
      const faded = this.#marked.length > 0 && !isMarked(box);
      strokeLines(pen, [leaderTo(place, lines)], colorOf(found.id), 1.2, faded ? 0.35 : 1);
      const button = element("button", { className: "label", color: colorOf(found.id), tabIndex: -1 }, text);
      button.classList.toggle("named", named);
      button.classList.toggle("marked", isMarked(box));
      button.classList.toggle("faded", faded);
      const [left, top] = place;
      Object.assign(button.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, font: LABEL_FONT });
      // On the press, since a redraw may replace this button before the release.
      button.onpointerdown = (event) => {
        event.preventDefault();
        this.onPick(found.id, true);
      };
      labels.push(button);
    });
    this.labels.replaceChildren(...labels);
  }
}
