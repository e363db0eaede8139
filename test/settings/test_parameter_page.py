"""docs/parameters.md comes from the declarations. To rewrite it, run this file with Python."""

from pathlib import Path

from spatial_context.settings import NODE_DECLARATIONS

PAGE = Path(__file__).parents[2] / "docs" / "parameters.md"
FIRST_TABLE = "\n## assembler_node\n"
HEADER = "| Name | Default | Range | Live | Meaning |\n|---|---|---|---|---|\n"


def row(name, declaration):
    default = declaration.default
    shown = (
        str(default).lower() if isinstance(default, bool) else '""' if default == "" else default
    )
    allowed = ", ".join(f"`{choice}`" for choice in declaration.choices)
    if declaration.bounds:
        allowed = "{:,} to {:,} {}".format(*declaration.bounds, declaration.unit).strip()
    live = "yes" if declaration.live else "no"
    return f"| `{name}` | `{shown}` | {allowed} | {live} | {declaration.meaning} |\n"


def page():
    text = PAGE.read_text().partition(FIRST_TABLE)[0]
    for node, declared in NODE_DECLARATIONS.items():
        if declared:
            text += f"\n## {node}\n\n{HEADER}"
            text += "".join(row(*it) for it in declared.items())
    return text


def test_the_page_lists_every_parameter_as_declared():
    assert PAGE.read_text() == page(), f"out of date: run python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(page())
