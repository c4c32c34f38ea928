"""Find which point is which in two images or point tables, and the map between them.

The public names are listed in `__init__.pyi` and load on first use, which keeps start-up short.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
