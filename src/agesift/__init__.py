"""Tells aging researchers whether the signal in their cohort is real.

The public names are those of this package, of `agesift.clocks` and of `agesift.simulate`. Every module whose name
starts with an underscore is private.
"""

import lazy_loader

# The stub beside this file lists the names. Each loads on first use, so that help need not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
