"""What a user can set about labelling."""

from dataclasses import dataclass

from spatial_context.common.declarations import Parameters, parameter


@dataclass(frozen=True, kw_only=True)
class ContextParameters(Parameters):
    features: str = parameter(
        "all",
        "all: size, height and the room together. ifrc: the paper's spatial relations alone.",
        choices=("all", "ifrc"),
    )
    inference: str = parameter(
        "joint",
        "joint: the labels in a scene are settled together. approximate: each box on its own.",
        choices=("joint", "approximate"),
    )
    builtin: str = parameter(
        "auto",
        "Whether the built-in knowledge serves beside a bank. "
        "auto: yes, but with ifrc features only while the bank is empty.",
        choices=("auto", "always", "never"),
    )
    min_score: float = parameter(
        0.5,
        "A name that is less probable is withheld. Not with ifrc features, or builtin never.",
        bounds=(0.0, 1.0),
    )
    voting: str = parameter(
        "knn",
        "With ifrc features, who votes on a relation: the nearest remembered ones, "
        "or all within a radius.",
        choices=("knn", "rbnn"),
    )
    neighbours: int = parameter(80, "The k of knn voting.", bounds=(1, 1000))
    radius: float = parameter(0.2, "The r of rbnn voting, in IFRC space.", bounds=(0.001, 3.0))
    work_budget: int = parameter(
        3_000_000,
        "With ifrc features, joint inference stops here and marks its answer unproven.",
        unit="factor entries",
        bounds=(1, 2_000_000_000),
    )
