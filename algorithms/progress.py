"""How a long job reports its stage and learns that it should stop."""

from collections.abc import Callable

Progress = Callable[[str], None]
"""Called with the stage's name at least every 0.2 s of work. It may raise `Cancelled`."""


def silent(stage: str) -> None:
    """The progress callback of a job that nobody watches."""


def as_stage(progress: Progress, stage: str) -> Progress:
    """For a part of a job, all of whose own stages are reported under this one name."""
    return lambda _: progress(stage)
