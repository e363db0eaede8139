"""How large each class is, and how boxes of one object differ with their source."""

import math
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context.arrangement import HEIGHT, LENGTH, WIDTH
from spatial_context.context.examples import Examples
from spatial_context.geometry.arrays import Floats, Vector3

# Metres. Keeps a millimetre's difference between two thin things from counting as a ratio.
_RESOLUTION = 0.005
# Of Student's t. Its heavy tails let a fit ignore odd and mislabelled examples.
_DEGREES = 4.0
_FITTING_ROUNDS = 8
# The spread of log size within a typical class, and how many examples that belief is worth.
_USUAL_SPREAD = np.array([0.13, 0.18, 0.2])
_USUAL_WORTH = 4.0
# What stands has a base: about as deep as the thing is wide or tall, whichever is less, as
# for a mug or a bottle; but a monitor's foot, in metres, is enough for anything on a desk.
_BASE_SHARE, _DEEPEST_BASE = 0.9, 0.15


@dataclass(frozen=True)
class Style:
    """How a box relates to the one that a person would draw round the same object.

    Attributes:
        one_sided: Only the near side was seen, so a standing thing is deeper than its box.
        margin: Metres to add to its long side, short side and height.
        growth: What to add to their logarithms, for a part that is out of view.
        blur: The standard deviation of what is then still wrong with those logarithms.
    """

    one_sided: bool = False
    margin: Vector3 = (0.0, 0.0, 0.0)
    growth: Vector3 = (0.0, 0.0, 0.0)
    blur: Vector3 = (0.03, 0.03, 0.03)

    def log_sizes(self, layout: Floats) -> Floats:
        """(N, 3): long side, short side and height, as they would be drawn."""
        sizes = layout[:, (LENGTH, WIDTH, HEIGHT)]
        sizes[:, :2] = np.sort(sizes[:, :2])[:, ::-1]
        if self.one_sided:
            base = np.minimum(_BASE_SHARE * np.minimum(sizes[:, 0], sizes[:, 2]), _DEEPEST_BASE)
            sizes[:, 1] = np.maximum(sizes[:, 1], base)
        return np.log(sizes + np.add(self.margin, _RESOLUTION)) + self.growth


DRAWN = Style()
# A poor detector's.
ROUGH = Style(blur=(0.13, 0.13, 0.14))
# A depth sensor's. People leave about a centimetre of air on each side: KTH's median pen,
# mouse and A4 pile are 15 to 20 mm larger than such things are.
MEASURED = Style(one_sided=True, margin=(0.02, 0.018, 0.016), blur=(0.13, 0.15, 0.09))
# A depth sensor's, where the edge of the view cuts the object off.
CUT_OFF = replace(MEASURED, growth=(0.15, 0.15, 0.05), blur=(0.3, 0.3, 0.2))


def drawn_sizes(examples: Examples) -> Floats:
    """(N, 3) log sizes, as if a person had drawn every example."""
    sizes = DRAWN.log_sizes(examples.layout)
    sizes[examples.measured] = MEASURED.log_sizes(examples.layout[examples.measured])
    return sizes


class SizeModel:
    """A Student's t distribution of log size for each class.

    Attributes:
        spread: (K, 3) scale along each axis.
    """

    def __init__(self, examples: Examples) -> None:
        rows, classes = examples.by_class(), len(examples.classes)
        sizes = drawn_sizes(examples)[rows]
        label, weight = examples.label[rows], examples.weight[rows]
        starts = np.searchsorted(label, np.arange(classes))
        worth = np.add.reduceat(weight, starts)[:, None, None] + _USUAL_WORTH
        usual = _USUAL_WORTH * np.diag(_USUAL_SPREAD**2)
        self._mean, self._scatter = np.empty((classes, 3)), np.empty((classes, 3, 3))
        trust = weight.copy()
        groups = list(zip(np.split(sizes, starts[1:]), np.split(trust, starts[1:]), strict=True))
        for _ in range(_FITTING_ROUNDS):
            for index, (own, own_trust) in enumerate(groups):
                self._mean[index] = own_trust @ own / own_trust.sum()
                offsets = own - self._mean[index]
                self._scatter[index] = (offsets.T * own_trust) @ offsets
            self._scatter = (self._scatter + usual) / worth
            for index, inverse in enumerate(np.linalg.inv(self._scatter)):
                own, own_trust = groups[index]
                offsets = own - self._mean[index]
                own_trust[:] = np.einsum("ij,ij->i", offsets @ inverse, offsets)
            trust[:] = weight * (_DEGREES + 3) / (_DEGREES + trust)
        self.spread = np.sqrt(np.diagonal(self._scatter, axis1=1, axis2=2))
        self._whitening: dict[Style, tuple[Floats, Floats, Floats]] = {}

    def log_density(self, sizes: Floats, style: Style) -> Floats:
        """(N, K), for the `Style.log_sizes` of boxes in that style."""
        if style not in self._whitening:
            self._whitening[style] = self._whiten(style)
        matrix, center, peak = self._whitening[style]
        distances = ((sizes @ matrix - center) ** 2).reshape(len(sizes), 3, len(peak)).sum(axis=1)
        return peak - (_DEGREES + 3) / 2 * np.log1p(distances / _DEGREES)

    def _whiten(self, style: Style) -> tuple[Floats, Floats, Floats]:
        scatter = self._scatter + np.diag(np.square(style.blur))
        roots = np.linalg.inv(np.linalg.cholesky(scatter))
        constant = math.lgamma((_DEGREES + 3) / 2) - math.lgamma(_DEGREES / 2)
        peak = constant - 1.5 * math.log(_DEGREES * math.pi) + np.linalg.slogdet(roots)[1]
        center = np.einsum("kij,kj->ik", roots, self._mean).ravel()
        return roots.transpose(2, 1, 0).reshape(3, -1), center, peak
