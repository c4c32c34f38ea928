from .algorithms.errors import InputError as InputError
from .algorithms.result import Result as Result
from .matching import match as match
from .matching import match_images as match_images
from .matching import match_points as match_points
