"""``spatial-context compile``: do now what the first scans would otherwise wait for."""

import argparse
import logging
import multiprocessing
import signal


def add_arguments(_parser: argparse.ArgumentParser) -> None:
    pass


def main(_arguments: argparse.Namespace) -> int:
    from spatial_context.warm_up import warm_everything

    # Numba compiles on one core, so a second process begins with what this one needs last.
    ahead = multiprocessing.get_context("fork").Process(target=_compile_ahead, daemon=True)
    ahead.start()
    warm_everything()
    ahead.join()
    print("Compiled. The nodes and the commands now start at once.")
    return 0


def _compile_ahead() -> None:
    from spatial_context.simulation import Camera, drive_scans
    from spatial_context.warm_up import warm_naming

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The parent does the talking.
    logging.disable(logging.WARNING)
    warm_naming()
    list(drive_scans(0, 1, Camera(80, 60)))  # For the demo.
