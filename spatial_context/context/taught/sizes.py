"""How large each taught class is."""

import math

import numpy as np

from spatial_context.context.layout.arrangement import HEIGHT, LENGTH, WIDTH, Arrangement
from spatial_context.geometry import Floats, Ints

# Metres. Keeps a millimetre's difference between two thin things from counting as a ratio.
_RESOLUTION = 0.005
# People leave about a centimetre of air on each side: KTH's median pen, mouse and A4 pile are
# 15 to 20 mm larger than such things are.
_MARGIN = np.array([0.02, 0.018, 0.016])
# A sensor sees only the near side. What stands has a base: about as deep as the thing is wide
# or tall, whichever is less; but a monitor's foot, in metres, is enough for anything on a desk.
_BASE_SHARE, _DEEPEST_BASE = 0.9, 0.15
# What is still wrong with the log sizes of a drawn box, a measured one, and one that is cut off.
_BLURS = np.array([(0.07, 0.07, 0.07), (0.13, 0.15, 0.09), (0.3, 0.3, 0.2)])
_CUT_OFF_GROWTH = np.array([0.15, 0.15, 0.05])

# Student's t's degrees of freedom. Its heavy tails let a fit ignore odd and mislabelled examples.
_DEGREES = 4.0
_FITTING_ROUNDS = 5
# The spread of log size within a typical class, and how many examples that belief is worth.
_USUAL_SPREAD, _USUAL_WORTH = np.array([0.13, 0.18, 0.2]), 4.0


def drawn_sizes(boxes: Arrangement) -> Floats:
    """(N, 3) log long side, short side and height, as if a person had drawn every box."""
    sizes, measured = boxes.layout[:, (LENGTH, WIDTH, HEIGHT)], boxes.measured[:, None]
    sizes[:, :2] = np.sort(sizes[:, :2])[:, ::-1]
    base = np.minimum(_BASE_SHARE * np.minimum(sizes[:, 0], sizes[:, 2]), _DEEPEST_BASE)
    sizes[:, 1] = np.maximum(sizes[:, 1], base * boxes.measured)
    growth = _CUT_OFF_GROWTH * boxes.truncated[:, None]
    return np.asarray(np.log(sizes + _MARGIN * measured + _RESOLUTION) + growth)


def size_blur(boxes: Arrangement) -> Floats:
    """(N, 3) standard deviations of `drawn_sizes`."""
    return _BLURS[_blur_kind(boxes)]


def _blur_kind(boxes: Arrangement) -> Ints:
    return np.where(boxes.truncated, 2, boxes.measured)


class SizeModel:
    """A Student's t distribution of `drawn_sizes` for each class. Each must have an example."""

    def __init__(self, sizes: Floats, label: Ints, weight: Floats) -> None:
        worth = np.bincount(label, weight)[:, None, None] + _USUAL_WORTH
        usual, trust = _USUAL_WORTH * np.diag(_USUAL_SPREAD**2), weight
        for _ in range(_FITTING_ROUNDS):  # Of EM, which trusts an outlier less in the next.
            self._mean = _class_sums(label, sizes.T * trust) / np.bincount(label, trust)[:, None]
            offsets = np.ascontiguousarray((sizes - self._mean[label]).T)
            products = (offsets[:, None] * offsets).reshape(9, -1)
            scatter = (_class_sums(label, products * trust).reshape(-1, 3, 3) + usual) / worth
            distances = (np.linalg.inv(scatter).reshape(-1, 9)[label].T * products).sum(axis=0)
            trust = weight * (_DEGREES + 3) / (_DEGREES + distances)
        # For each of `_BLURS` and each class: the matrix that whitens sizes, and the log peak.
        blurred = scatter + _BLURS[:, None, :, None] ** 2 * np.eye(3)
        self._whitening = np.linalg.inv(np.linalg.cholesky(blurred))
        constant = math.lgamma((_DEGREES + 3) / 2) - math.lgamma(_DEGREES / 2)
        constant -= 1.5 * math.log(_DEGREES * math.pi)
        self._peak = constant + np.linalg.slogdet(self._whitening)[1]

    def log_density(self, boxes: Arrangement, sizes: Floats, classes: Ints) -> Floats:
        """(N, len(classes)) at the boxes' `drawn_sizes`."""
        kinds, density = _blur_kind(boxes), np.empty((len(sizes), len(classes)))
        for kind in set(kinds.tolist()):
            whitening, rows = self._whitening[kind, classes], kinds == kind
            center = np.einsum("kij,kj->ik", whitening, self._mean[classes]).ravel()
            offsets = sizes[rows] @ whitening.transpose(2, 1, 0).reshape(3, -1) - center
            distances = (offsets**2).reshape(-1, 3, len(classes)).sum(axis=1)
            fall = (_DEGREES + 3) / 2 * np.log1p(distances / _DEGREES)
            density[rows] = self._peak[kind, classes] - fall
        return density


def _class_sums(label: Ints, values: Floats) -> Floats:
    """(K, D) from (D, N)."""
    return np.stack([np.bincount(label, row) for row in values], axis=1)
