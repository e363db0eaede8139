"""What a user waits for before the first result: with kernels cached, and on the first run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.tables import at_most, print_table, run_sections
from benchmarks.timing import CLOCK_NAME
from benchmarks.workloads import REPORTING_SEED, command, depth_frames, scratch, typical
from spatial_context.cli.arguments import COMMANDS
from spatial_context.common.kernels import COMPILING
from spatial_context.formats.scene_files import read_scenes, write_scenes
from spatial_context.simulation import Camera

Row = Sequence[object]


def cached(data: Path) -> None:
    def rows(folder: Path) -> Iterator[Row]:
        helps = {name: typical(name, "--help") for name in COMMANDS}
        slowest = max(helps, key=lambda name: helps[name].seconds)
        frame = depth_frames(folder / "frame", Camera(), 1)
        for name, usage, target in [
            ("`--help`", typical("--help"), 0.3),
            (f"`{slowest} --help`, the slowest of its kind", helps[slowest], 0.3),
            ("`label`, one scene", typical("label", _one_scene(data, folder)), 1.5),
            ("`run`, one 640×480 frame", typical("run", *frame, "--out", folder / "out"), 3),
            ("`demo`", typical("demo", "--out", folder / "demo"), None),
        ]:
            yield name, usage.seconds, usage.megabytes, target and at_most(usage.seconds, target)

    with scratch() as folder:
        header = ["Command", "Seconds", "Peak MB", "Target"]
        print_table(f"Kernels cached ({CLOCK_NAME})", header, rows(folder))


def first_run(data: Path) -> None:
    """Each starts with an empty cache outside the package, as in a read-only install."""

    def row(name: str, *words: object, target: float = 60) -> Row:
        with scratch() as cache:
            usage = command(*words, environment={"NUMBA_CACHE_DIR": str(cache)})
        told = "yes" if COMPILING in usage.output else "**no**"
        return name, usage.seconds, usage.megabytes, told, at_most(usage.seconds, target)

    def rows(folder: Path) -> Iterator[Row]:
        room = folder / "room"
        command("simulate", "fused-room", "--seed", REPORTING_SEED, "--out", room)
        yield row("`compile`", "compile", target=180)  # As its message says.
        yield row("`demo`", "demo", "--out", folder / "demo")
        yield row("`run`, a fused room", "run", room, "--preset", "room", "--out", folder / "out")
        yield row("`label`, one scene", "label", _one_scene(data, folder))

    with scratch() as folder:
        header = ["Command", "Seconds", "Peak MB", "Says that it compiles", "Target"]
        print_table(f"First run ({CLOCK_NAME})", header, rows(folder))


def _one_scene(data: Path, folder: Path) -> Path:
    write_scenes(path := folder / "one.jsonl", read_scenes(data / "kth" / "scenes.jsonl")[:1])
    return path


if __name__ == "__main__":
    run_sections(__doc__, {"cached": cached, "first_run": first_run})
