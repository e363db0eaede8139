"""``spatial-context categories``: see, name, merge and forget what a memory has learned."""

import argparse
from pathlib import Path

from spatial_context.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", dest="action", required=True)

    def action(name: str, summary: str, *ids: str) -> argparse.ArgumentParser:
        subparser = actions.add_parser(name, help=summary, description=summary)
        for operand in ids:
            subparser.add_argument(operand.lower(), type=int, metavar=operand)
        subparser.add_argument("--memory", type=Path, required=True, metavar="FILE")
        return subparser

    action("list", "list the categories; works while a node has the memory open").add_argument(
        "--picture", type=Path, metavar="PNG", help="also draw a picture of each, on one sheet"
    )
    action("name", "name a category, which makes it evidence for labels", "ID").add_argument(
        "name", metavar="NAME", help='a class such as Mug; "" removes the name'
    )
    action("merge", "make two categories one, under the first id", "ID", "OTHER")
    action("forget", "forget a category and its examples", "ID")


def main(arguments: argparse.Namespace) -> int:
    from spatial_context.discovery import edit_memory

    if arguments.action == "list":
        _list(arguments.memory, arguments.picture)
        return 0
    with edit_memory(arguments.memory) as catalogue:
        category = catalogue.resolve(arguments.id)
        match arguments.action:
            case "name":
                catalogue.name(arguments.id, arguments.name)
                done = f"is {catalogue.names.get(category or 0, 'unnamed')}"
            case "merge":
                catalogue.merge(arguments.id, arguments.other)
                done = f"now includes {arguments.other}"
            case "forget":
                catalogue.forget(arguments.id)
                done = "is forgotten"
    print(f"Category {category} {done}.")
    return 0


def _list(memory: Path, picture: Path | None) -> None:
    from spatial_context.discovery import read_memory

    if picture and (picture.suffix.lower() != ".png" or picture.resolve() == memory.resolve()):
        raise InputError(f"{picture}: the picture must be a .png file")
    categories = read_memory(memory).categories()
    if categories:
        print(f"{'id':>5}  {'size (cm)':15}  examples  sightings  name")
    else:
        print("The memory has no categories yet.")
    for one in categories:
        size = " x ".join(f"{100 * side:.0f}" for side in one.size)
        row = f"{one.id:5}  {size:15}  {one.examples:8}  {one.sightings:9}  {one.name or ''}"
        print(row.rstrip())
    if picture:
        from spatial_context.report.gallery import draw_gallery

        draw_gallery(picture, categories)
