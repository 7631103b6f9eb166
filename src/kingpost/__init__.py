"""Find the components that bring a system down, and forecast how it recovers.

`__init__.pyi` lists the public names. Each is imported on first use, so that the command starts
without NumPy, pandas or Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
