"""``spatial-context compile``: do now what the first scans would otherwise wait for."""

import argparse


def add_arguments(_parser: argparse.ArgumentParser) -> None:
    pass


def main(_arguments: argparse.Namespace) -> int:
    from spatial_context.warm_up import warm_everything

    warm_everything()
    print("Compiled. The nodes and the commands now start at once.")
    return 0
