"""The menu table: every command's words, keys and icon."""

from dataclasses import dataclass
from enum import Enum, auto

from tiepoint.algorithms.choices import FLAT_ONLY, Method, Model
from tiepoint.display.mixing import Mix
from tiepoint.gui.wording import spelt
from tiepoint.resources.examples import EXAMPLES


class Need(Enum):
    """What there must be for a command to be enabled."""

    NOTHING = auto()
    AN_INPUT = auto()
    BOTH_INPUTS = auto()
    FILES_ONLY = auto()
    TWO_FILES = auto()
    """In these two, typed coordinates do not stand in for B."""
    TWO_IMAGES = auto()
    A_RESULT = auto()
    A_MATRIX = auto()
    DEPTH = auto()
    NO_DEPTH = auto()
    NO_DEPTH_IN_2D = auto()
    AN_IMAGE_AS_A = auto()
    COORDINATES_IN_A = auto()
    COORDINATES_IN_B = auto()
    CHANNELS = auto()
    Z_AXES = auto()
    IN_3D = auto()
    IN_2D = auto()
    PAIRS = auto()
    HAND_PAIRS = auto()
    A_SELECTION = auto()
    A_DRAFT = auto()
    REGIONS = auto()
    RIVALS = auto()


HIDDEN_WITHOUT = (
    *(Need.Z_AXES, Need.IN_3D, Need.IN_2D),
    *(Need.DEPTH, Need.NO_DEPTH, Need.NO_DEPTH_IN_2D, Need.CHANNELS),
    *(Need.AN_IMAGE_AS_A, Need.COORDINATES_IN_A, Need.COORDINATES_IN_B),
)
"""Without these, a command has no meaning, and is hidden too."""


@dataclass(frozen=True)
class Command:
    name: str
    text: str
    tip: str
    keys: str = ""
    """Alternatives are separated by "; "."""
    icon: str = ""
    needs: Need = Need.NOTHING
    opens: str = ""
    """"module:function", imported on first use and called with the workspace. The other
    commands are bound by name, in the controllers."""


@dataclass(frozen=True)
class Menu:
    title: str
    entries: tuple["Command | Menu | None", ...] = ()
    """None is a separator."""


_AN_INPUT, _BOTH, _SELECTION = Need.AN_INPUT, Need.BOTH_INPUTS, Need.A_SELECTION
_METHODS = {
    Method.AUTO: "Try each method in turn, and stop at the first proof",
    Method.LEVSORT: "Sort leverage scores. Needs the very same keypoints on both sides",
    Method.CLUSTERING: "Match keypoints by their positions alone, as for stars, beads or nuclei",
    Method.FEATURES: "Match by what surrounds each keypoint, as for photographs",
    Method.STRUCTURE: "Match by the directions of edges, as for different sensors or stains",
}
_MODELS = {
    Model.AUTO: "The simplest map that the pairs support",
    Model.TRANSLATION: "A shift",
    Model.RIGID: "A shift and a turn",
    Model.SIMILARITY: "A shift, a turn and one scale",
    Model.AFFINE: "A shift, a turn, two scales and a shear",
    Model.HOMOGRAPHY: "A plane seen in perspective",
    Model.ELASTIC: "A smooth bend on top, as of tissue, a lens or old paper",
    Model.EPIPOLAR: "Two photographs of a scene with depth: pairs, but no one map",
}


def _need_for(choice: Method | Model) -> Need:
    return Need.IN_2D if choice in FLAT_ONLY else Need.NOTHING


# fmt: off
_FILE = (
    Command("open", "&Open…", "Open a project, or one or two images or point tables", "Ctrl+O"),
    Command("open_a", "Open &A…", "Open the image or point table to be moved", "Ctrl+1", "open"),
    Command("open_b", "Open &B…", "Open the reference image or point table", "Ctrl+2", "open"),
    Menu("Open &Recent"),
    Command("swap", "S&wap A and B", "Make A the reference, and B the one to be moved", "Ctrl+Shift+W", "swap", Need.FILES_ONLY),
    None,
    Command("save", "&Save Project", "Save the pairs, edits, regions and settings", "Ctrl+S", needs=_AN_INPUT),
    Command("save_as", "Save &Project As…", "Save the project under another name", "Ctrl+Shift+S", needs=_AN_INPUT),
    None,
    Command("georeference", "&Georeference A…", "Place A by coordinates that you type or import, with no reference image", "Ctrl+G", needs=Need.AN_IMAGE_AS_A, opens="tiepoint.gui.places.systems:georeference"),
    Command("system_a", "Coordinate System of A…", "State which system A's map or sky coordinates are in", needs=Need.COORDINATES_IN_A, opens="tiepoint.gui.places.systems:state_system_of_a"),
    Command("system_b", "Coordinate System of B…", "State which system B's map or sky coordinates are in", needs=Need.COORDINATES_IN_B, opens="tiepoint.gui.places.systems:state_system_of_b"),
    Command("import_pairs", "&Import Pairs…", "Bring in and judge pairs from Tiepoint, BigWarp, QGIS, Hugin or another matcher", "Ctrl+I", needs=_BOTH, opens="tiepoint.gui.export.importing:show"),
    Command("export", "&Export…", "Write the map, the pairs, the warped image or a report", "Ctrl+E", "export", Need.A_RESULT, "tiepoint.gui.export.dialog:show"),
    Command("save_picture", "Save Pict&ure…", "Save a view or a plot as PNG or SVG", "Ctrl+Shift+E", opens="tiepoint.gui.export.pictures:show"),
    Command("apply_map", "Apply &Map to Files…", "Take other images, point tables and annotations from A's frame to B's", opens="tiepoint.gui.export.applying:show"),
    Command("batch", "Ba&tch…", "Match many images to one reference", "Ctrl+B", opens="tiepoint.gui.batch.dialog:show"),
    Command("stabilize", "Stabili&ze a Stack…", "Align the time points or slices of one file", opens="tiepoint.gui.batch.stabilizing:show"),
    None,
    Command("close", "&Close", "Close both inputs and their pairs", "Ctrl+W", needs=_AN_INPUT),
    Command("quit", "&Quit", "Leave Tiepoint", "Ctrl+Q"),
)
_EDIT = (
    Command("undo", "&Undo", "Take back the last change", "Ctrl+Z", "undo"),
    Command("redo", "&Redo", "Make the change again", "Ctrl+Shift+Z; Ctrl+Y", "redo"),
    None,
    Command("tool_select", "&Select", "Click a pair to select it, then drag it to move it. Shift-drag selects a box", "V", "select", _BOTH),
    Command("tool_add", "Add &Pairs", "Click a spot in one image, and its partner is proposed in the other", "A", "add", _BOTH),
    Command("accept", "A&ccept Proposed Pair", "Add the pair that is being placed", "Return; Enter", needs=Need.A_DRAFT),
    Command("snapping", "S&nap Clicks", "Move each click to the centre of the spot, or to the best fit nearby", "S"),
    None,
    Command("select_all", "Select &All", "Select every pair", "Ctrl+A", needs=Need.PAIRS),
    Command("select_suspects", "Select Suspects", "Select the pairs that disagree with the rest", "Ctrl+Shift+A", needs=Need.PAIRS),
    Command("next_pair", "Ne&xt Pair, Worst First", "Step through the pairs, from the largest residual down", "N", "next", Need.PAIRS),
    Command("previous_pair", "Pre&vious Pair", "Step back towards the worst pair", "Shift+N", "previous", Need.PAIRS),
    None,
    Command("toggle_pairs", "Disable or &Enable", "Leave the selected pairs out of the fit, or bring them back", "D", needs=_SELECTION),
    Command("delete_pairs", "&Delete", "Delete the selected pairs", "Del; Backspace", needs=_SELECTION),
    None,
    Command("copy_matrix", "Copy &Matrix", "Copy the matrix from A to B, an elastic map's flat part, or the fundamental matrix, in full precision", "Ctrl+Shift+C", needs=Need.A_MATRIX),
)
_MATCH = (
    Command("match", "&Match", "Find the pairs and the map. Your edits are kept", "Ctrl+R; F5", "match", Need.TWO_FILES),
    Command("match_guided", "Match from My &Pairs", "Find the rest, starting from three or more rough pairs of yours", "G", needs=Need.HAND_PAIRS),
    Command("cancel", "&Cancel", "Drop the proposed pair, stop the running job, or go back to selecting", "Esc"),
    None,
    Menu("Met&hod", tuple(Command(f"method_{m}", spelt(m), tip, needs=_need_for(m)) for m, tip in _METHODS.items())),
    Menu("Mo&del", tuple(Command(f"model_{m}", spelt(m), tip, needs=_need_for(m)) for m, tip in _MODELS.items())),
    Command("in_3d", "In &3-D", "Match whole z-stacks by their spots or labels, and tables by x, y and z", "Z", needs=Need.Z_AXES),
    Command("mirror", "&Allow Mirror Images", "Untick this if B cannot be a mirror image of A"),
    Command("match_options", "&Keypoints…", "Choose the detector and the number of keypoints", icon="options"),
    None,
    Command("tool_within", "Match &Within a Region", "Drag a box to match within. Shift-drag draws freehand", "R", "within", Need.TWO_FILES),
    Command("tool_ignore", "&Ignore a Region", "Drag a box to leave out of matching. Shift-drag draws freehand", "I", "ignore", Need.TWO_FILES),
    Command("clear_regions", "C&lear Regions", "Match on the whole of both inputs again", needs=Need.REGIONS),
    None,
    Command("previous_rival", "Previous Map", "Show the previous of the maps that fit about as well", "[", "previous", Need.RIVALS),
    Command("next_rival", "Next Map", "Show the next of the maps that fit about as well", "]", "next", Need.RIVALS),
    Command("choose_rival", "&Use This Map", "Take the map on show as the right one", needs=Need.RIVALS),
    None,
    Command("attempts", "What Was &Tried", "List each stage of the last search, and why it ended", needs=Need.A_RESULT, opens="tiepoint.gui.attempts:show"),
    Command("compare", "C&ompare Methods", "Run every method on these inputs, and list the results", needs=Need.TWO_FILES),
)
_VIEW = (
    Command("overlay", "&Overlay", "Show A warped onto B, or go back to side by side", "O", "overlay", _BOTH),
    Menu("Overlay &Mode", tuple(
        Command(f"mix_{mix.name.lower()}", mix, f"Overlay A on B: {mix.lower()}", str(key), needs=Need.TWO_IMAGES)
        for key, mix in enumerate(Mix, 1)
    )),
    None,
    Command("zoom_in", "Zoom &In", "Look closer", "+; =", needs=_AN_INPUT),
    Command("zoom_out", "Zoom O&ut", "See more", "-", needs=_AN_INPUT),
    Command("zoom_actual", "&Actual Size", "Show one image pixel on each screen pixel", "Ctrl+0", needs=_AN_INPUT),
    Command("zoom_fit", "&Fit", "Show the whole of both inputs", "F", "fit", _AN_INPUT),
    Command("deeper", "&Deeper", "Move the slab away by one step", ".", needs=Need.IN_3D),
    Command("shallower", "S&hallower", "Move the slab nearer by one step", ",", needs=Need.IN_3D),
    Command("linked", "&Link Views", "Make each view follow the other through the map", "L", "link"),
    None,
    Menu("&Show", (
        Command("markers", "&Markers", "Hide all markers and lines to see the images bare, or bring them back", "H"),
        Command("pairs", "&Pairs", "Mark the pairs", "P"),
        Command("lines", "Match &Lines", "Join a sample of the pairs across the two views", "M"),
        Command("unmatched", "&Unmatched Keypoints", "Mark the keypoints that have no partner", "U"),
        Command("arrows", "Residual &Arrows", "Magnify the residuals on B, to expose distortion that the model misses", "W"),
        Command("error_map", "Predicted &Error", "Shade the map's expected error, and mark where another pair would help most", "E", needs=Need.NO_DEPTH),
        Command("grid", "Deformation &Grid", "Draw a square grid on A, and on B as the map bends it", "B", needs=Need.NO_DEPTH_IN_2D),
        None,
        Command("colour_kind", "Colour by &Kind", "Tell automatic, imported, hand-placed and suspect pairs apart"),
        Command("colour_leverage", "Colour by Le&verage", "Colour keypoints by their leverage score"),
        Command("colour_residual", "Colour by &Residual", "Colour pairs by the length of their residual"),
        Command("colour_parallax", "Colour by Paralla&x", "In a scene with depth, colour pairs by how far they stand from its main plane", needs=Need.DEPTH),
    )),
    Command("composite", "Colour &Composite", "Show the channels together, each in its colour. The chosen one is still what is matched", "C", "composite", Need.CHANNELS),
    Command("contrast_a", "Contrast of A…", "Set how A's values are shown. Matching is not affected", icon="contrast"),
    Command("contrast_b", "Contrast of B…", "Set how B's values are shown. Matching is not affected", icon="contrast"),
    None,
    Menu("&Panels"),
    Command("reset_layout", "&Reset Layout", "Put the panels back where they started"),
    Menu("&Theme", (
        Command("theme_system", "&System", "Be light or dark as the desktop is"),
        Command("theme_light", "&Light", "Use the light theme"),
        Command("theme_dark", "&Dark", "Use the dark theme"),
    )),
)
_TOOLS = (
    Command("regress", "&Regress…", "Pair the shuffled rows of two numeric tables, and find the linear map", opens="tiepoint.gui.analysis.tools:RegressDialog.open_in"),
    Command("denoise", "&Denoise…", "Remove the noise from a wide numeric table", opens="tiepoint.gui.analysis.tools:DenoiseDialog.open_in"),
    Command("embed", "&Embed…", "Show what two numeric tables have in common", opens="tiepoint.gui.analysis.tools:EmbedDialog.open_in"),
)
_HELP = (
    Command("shortcuts", "&Keys and Mouse", "List the shortcuts", "F1", opens="tiepoint.gui.help:show_shortcuts"),
    Command("about", "&About Tiepoint", "Show the version", opens="tiepoint.gui.help:show_about"),
)
# fmt: on

_EXAMPLES = tuple(Command(f"example_{e.name}", e.title, e.description) for e in EXAMPLES.values())

MENUS = (
    Menu("&File", _FILE),
    Menu("&Edit", _EDIT),
    Menu("&Match", _MATCH),
    Menu("&View", _VIEW),
    Menu("&Tools", _TOOLS),
    Menu("E&xamples", _EXAMPLES),
    Menu("&Help", _HELP),
)
