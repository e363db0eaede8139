// Places for labels: near their boxes, and never on each other.

const LABEL_HEIGHT = 20;
// Places tried: these directions from the box, at these distances in pixels.
const LABEL_PLACES = [-14, 3, 26, 52, 80].flatMap((gap) =>
  [
    [0, -1],
    [0, 1],
    [1, 0],
    [-1, 0],
    [1, -1],
    [-1, -1],
    [1, 1],
    [-1, 1],
  ].map(([x, y], rank) => ({ x, y, gap, cost: Math.abs(gap) / 20 + rank / 8 })),
);

function overlap(first, second, margin = 0) {
  const span = (axis) => Math.min(first[axis + 2], second[axis + 2]) - Math.max(first[axis], second[axis]) + margin;
  return Math.max(span(0), 0) * Math.max(span(1), 0);
}

const areaOf = (bounds) => overlap(bounds, bounds);

/** [left, top, right, bottom] near `bounds`, off the `taken` ones and, if it can, off small boxes. */
function placeLabel(bounds, width, taken, boxes, [canvasWidth, canvasHeight]) {
  let [best, least] = [null, Infinity];
  for (const { x, y, gap, cost } of LABEL_PLACES) {
    const start = (axis, side, direction) =>
      (bounds[axis] + bounds[axis + 2] - side) / 2 + direction * ((bounds[axis + 2] - bounds[axis] + side) / 2 + gap);
    const left = Math.round(clamp(start(0, width, x), 2, canvasWidth - width - 2));
    const top = Math.round(clamp(start(1, LABEL_HEIGHT, y), 2, canvasHeight - LABEL_HEIGHT - 2));
    const place = [left, top, left + width, top + LABEL_HEIGHT];
    if (cost >= least || taken.some((other) => overlap(place, other, 2))) continue;
    const hidden = boxes.reduce((sum, box) => sum + overlap(place, box) / Math.max(areaOf(box), areaOf(place)), 0);
    if (cost + 3 * hidden < least) [best, least] = [place, cost + 3 * hidden];
  }
  return best;
}

/** The shortest line from a label's place to one of a box's edges. */
function leaderTo(place, lines) {
  const spots = lines.flatMap(([from, to]) =>
    [0, 0.25, 0.5, 0.75, 1].map((share) => from.map((at, axis) => at + share * (to[axis] - at))),
  );
  const leaders = spots.map((spot) => [spot, spot.map((at, axis) => clamp(at, place[axis], place[axis + 2]))]);
  const length = ([from, to]) => Math.hypot(to[0] - from[0], to[1] - from[1]);
  return leaders.reduce((best, leader) => (length(leader) < length(best) ? leader : best));
}
