// Boxes, and cameras that take a point to [column, row, depth].

// Corners 0 to 3 are the bottom, and 4 to 7 the top.
const BOX_EDGES = [0, 1, 2, 3].flatMap((at) => [
  [at, (at + 1) % 4],
  [at + 4, ((at + 1) % 4) + 4],
  [at, at + 4],
]);
// Metres. A line is cut where it comes nearer to the camera than this.
const NEAR = 0.05;

const dot = (first, second) => first[0] * second[0] + first[1] * second[1] + first[2] * second[2];

function cornersOf({ center, size, yaw = 0 }) {
  const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
  return [-0.5, 0.5].flatMap((up) =>
    [
      [-0.5, -0.5],
      [0.5, -0.5],
      [0.5, 0.5],
      [-0.5, 0.5],
    ].map(([along, across]) => [
      center[0] + cos * along * size[0] - sin * across * size[1],
      center[1] + sin * along * size[0] + cos * across * size[1],
      center[2] + up * size[2],
    ]),
  );
}

/** The least and the greatest of each coordinate. */
function boundsOf(points) {
  return [Math.min, Math.max].map((pick) =>
    points.reduce((bound, point) => bound.map((at, axis) => pick(at, point[axis]))),
  );
}

/** The rows of a 3 x 4 matrix give column x depth, row x depth, and depth. */
class Camera {
  constructor(rows) {
    this.rows = rows;
  }

  static orbiting(middle, distance, heading, elevation) {
    const [cos, sin, level, steep] = [Math.cos(heading), Math.sin(heading), Math.cos(elevation), Math.sin(elevation)];
    const axes = [
      [sin, -cos, 0],
      [-steep * cos, -steep * sin, -level],
      [level * cos, level * sin, -steep],
    ];
    return new Camera(axes.map((axis, row) => [...axis, (row === 2 ? distance : 0) - dot(axis, middle)]));
  }

  /** Enlarged by `scale`, and then moved by `shift` pixels. */
  scaled(scale, shift) {
    const along = this.rows[2];
    const moved = shift.map((by, row) => this.rows[row].map((value, at) => value * scale + by * along[at]));
    return new Camera([...moved, along]);
  }

  project(point) {
    const [across, down, depth] = this.rows.map((row) => dot(row, point) + row[3]);
    return [across / depth, down / depth, depth];
  }

  /** The ends, in pixels, of the part of each line that lies ahead. */
  projectLines(lines) {
    return lines.flatMap((ends) => {
      const depths = ends.map((end) => this.project(end)[2]);
      if (Math.max(...depths) <= NEAR) return [];
      const share = (NEAR - depths[0]) / (depths[1] - depths[0]);
      const cut = ends[0].map((value, axis) => value + share * (ends[1][axis] - value));
      return [ends.map((end, at) => this.project(depths[at] > NEAR ? end : cut).slice(0, 2))];
    });
  }
}

function edgesOf(found) {
  const corners = cornersOf(found);
  return BOX_EDGES.map((edge) => edge.map((corner) => corners[corner]));
}

const ringOf = (points) => points.map((point, at) => [points.at(at - 1), point]);

function strokeLines(pen, lines, color, width, opacity = 1) {
  Object.assign(pen, { strokeStyle: color, lineWidth: width, globalAlpha: opacity, lineCap: "round" });
  pen.beginPath();
  for (const [from, to] of lines) {
    pen.moveTo(...from);
    pen.lineTo(...to);
  }
  pen.stroke();
  pen.globalAlpha = 1;
}

const decodedClouds = new WeakMap();

/** Discs through a depth buffer. Objects show through walls and ceilings. */
function splatCloud(cloud, camera, width, height) {
  if (!decodedClouds.has(cloud)) {
    decodedClouds.set(cloud, [new Int16Array(bytesOf(cloud.points).buffer), bytesOf(cloud.colors)]);
  }
  const [steps, colors] = decodedClouds.get(cloud);
  const [across, down, along] = camera.rows.map((row) => [
    ...row.slice(0, 3).map((value) => value * cloud.step),
    dot(row, cloud.middle) + row[3],
  ]);
  const focal = Math.sqrt(dot(camera.rows[0], camera.rows[0]) - dot(camera.rows[0], camera.rows[2]) ** 2);
  const image = new ImageData(width, height);
  const [pixels, nearest] = [new Uint32Array(image.data.buffer), new Float32Array(width * height).fill(Infinity)];
  for (let at = 0; at < steps.length; at += 3) {
    const [x, y, z] = [steps[at], steps[at + 1], steps[at + 2]];
    const depth = along[0] * x + along[1] * y + along[2] * z + along[3];
    if (depth < NEAR) continue;
    const owned = at < 3 * cloud.owned;
    const wanted = ((owned ? 1.3 : 1.9) * cloud.spacing[owned ? 0 : 1] * focal) / depth;
    const side = clamp(Math.ceil(wanted), 2, owned ? 16 : 48);
    const left = Math.round((across[0] * x + across[1] * y + across[2] * z + across[3]) / depth - side / 2);
    const top = Math.round((down[0] * x + down[1] * y + down[2] * z + down[3]) / depth - side / 2);
    const rank = owned ? depth : depth + 2 * cloud.reach;
    const color = 0xff000000 | (colors[at + 2] << 16) | (colors[at + 1] << 8) | colors[at];
    for (let row = Math.max(top, 0); row < Math.min(top + side, height); row++) {
      const inset = Math.floor(side / 2 - Math.sqrt((row - top + 0.5) * (top + side - row - 0.5)));
      const [first, last] = [Math.max(left + inset, 0), Math.min(left + side - inset, width)];
      for (let pixel = row * width + first; pixel < row * width + last; pixel++) {
        if (rank >= nearest[pixel]) continue;
        nearest[pixel] = rank;
        pixels[pixel] = color;
      }
    }
  }
  darkenBehindEdges(image, nearest, focal);
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Eye-dome lighting: what lies just behind its neighbours is darker. */
function darkenBehindEdges({ data, width }, depths, focal) {
  for (let pixel = 2 * width; pixel < depths.length - 2 * width; pixel++) {
    if (depths[pixel] === Infinity) continue;
    const front = Math.min(depths[pixel - 2], depths[pixel + 2], depths[pixel - 2 * width], depths[pixel + 2 * width]);
    const light = 0.45 + 0.55 / (1 + Math.max((focal * (depths[pixel] - front)) / depths[pixel], 0) / 70);
    for (let channel = 4 * pixel; channel < 4 * pixel + 3; channel++) data[channel] *= light;
  }
}
