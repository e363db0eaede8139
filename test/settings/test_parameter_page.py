"""docs/parameters.md comes from the declarations. To rewrite it, run this file with Python."""

from collections import defaultdict
from pathlib import Path

from spatial_context.settings import NODE_DECLARATIONS

PAGE = Path(__file__).parents[2] / "docs" / "parameters.md"
HEADER = "| Name | Default | Range | Meaning |\n|---|---|---|---|\n"


def row(name, declaration):
    default = declaration.default
    shown = (
        str(default).lower() if isinstance(default, bool) else '""' if default == "" else default
    )
    allowed = ", ".join(f"`{choice}`" for choice in declaration.choices)
    if declaration.bounds:
        allowed = "{:,} to {:,} {}".format(*declaration.bounds, declaration.unit).strip()
    fixed = "" if declaration.live else "†"
    return f"| `{name}`{fixed} | `{shown}` | {allowed} | {declaration.meaning} |\n"


def page():
    """Each parameter stands once, under all the nodes that have it."""
    owners, tables = defaultdict(list), defaultdict(str)
    for node, declared in NODE_DECLARATIONS.items():
        for it in declared.items():
            owners[row(*it)].append(node)
    for line, nodes in sorted(owners.items(), key=lambda it: len(it[1])):
        tables[", ".join(nodes)] += line
    introduction = PAGE.read_text().partition("\n## ")[0]
    return introduction + "".join(f"\n## {nodes}\n\n{HEADER}{tables[nodes]}" for nodes in tables)


def test_the_page_lists_every_parameter_as_declared():
    assert PAGE.read_text() == page(), f"out of date: run python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(page())
