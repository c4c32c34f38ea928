from .algorithms.errors import InputError as InputError
from .algorithms.result import Result as Result
