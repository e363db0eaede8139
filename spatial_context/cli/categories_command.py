"""``spatial-context categories``: see, name, merge and forget what a memory has learned."""

from argparse import Namespace
from pathlib import Path

from spatial_context.cli.terminal import centimetres
from spatial_context.discovery import edit_memory, read_memory
from spatial_context.errors import InputError


def main(arguments: Namespace) -> None:
    if arguments.action == "list":
        _list(arguments.memory, arguments.picture)
        return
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


def _list(memory: Path, picture: Path | None) -> None:
    if picture and (picture.suffix.lower() != ".png" or picture.resolve() == memory.resolve()):
        raise InputError(f"{picture}: the picture must be a .png file")
    categories = read_memory(memory).categories()
    if categories:
        print(f"{'id':>5}  {'size (cm)':15}  examples  sightings  name")
    else:
        print("The memory has no categories yet.")
    for one in categories:
        size = centimetres(one.size)
        row = f"{one.id:5}  {size:15}  {one.examples:8}  {one.sightings:9}  {one.name or ''}"
        print(row.rstrip())
    if picture:
        from spatial_context.report.gallery import draw_gallery

        draw_gallery(picture, categories)
