"""``spatial-context compile``: do now what the first scans would otherwise wait for."""

import logging
import multiprocessing
import signal
from argparse import Namespace

from spatial_context.simulation import Camera, drive_scans
from spatial_context.warm_up import warm_everything, warm_naming


def main(_arguments: Namespace) -> None:
    # Numba compiles on one core, so a second process begins with what this one needs last.
    ahead = multiprocessing.get_context("fork").Process(target=_compile_ahead, daemon=True)
    ahead.start()
    warm_everything()
    ahead.join()
    print("Compiled. The nodes and the commands now start at once.")


def _compile_ahead() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The parent does the talking.
    logging.disable(logging.WARNING)
    warm_naming()
    list(drive_scans(0, 1, Camera(80, 60)))  # For the demo.
