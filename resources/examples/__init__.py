"""The Examples menu: images and stacks drawn from a seed, with their true maps or main planes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tiepoint.algorithms.choices import Method

if TYPE_CHECKING:
    from tiepoint.resources.examples.scenes import Scene


@dataclass(frozen=True)
class Example:
    name: str
    title: str
    description: str
    method: Method = Method.AUTO
    is_3d: bool = False

    def draw(self) -> "Scene":
        # Imported late: the empty window lists the examples without loading OpenCV.
        from tiepoint.resources.examples.scenes import SCENES

        return SCENES[self.name]()


EXAMPLES = {
    example.name: example
    for example in (
        Example("stars", "Star field", "Two 16-bit exposures, turned, with the same hot pixels."),
        Example("cells", "Cells in two modalities", "Fluorescent nuclei against a mirrored stain."),
        Example("town", "Textured scene", "A town from above, and again from an angle."),
        Example("tissue", "Bent tissue", "Two stains of a section that was stretched unevenly."),
        Example("blocks", "Scene with depth", "Blocks on a map, from two places: no one map fits."),
        Example(
            "nuclei",
            "Nuclei in 3-D",
            "Two z-stacks of one specimen, turned and tilted.",
            is_3d=True,
        ),
        Example(
            "paper",
            "The paper's demonstration",
            "The same keypoints, for which plain LevSort is exact.",
            Method.LEVSORT,
        ),
    )
}
