"""What a warped image covers, and how finely."""

from dataclasses import dataclass

from tiepoint.algorithms.errors import InputError

CHOICES = {"extent": ("reference", "moving", "union"), "resolution": ("reference", "moving")}


@dataclass(frozen=True)
class Framing:
    extent: str = "reference"
    resolution: str = "reference"

    def __post_init__(self) -> None:
        for name, words in CHOICES.items():
            if (word := getattr(self, name)) not in words:
                raise InputError(f"No {name} is called {word!r}. Choose from {', '.join(words)}.")
