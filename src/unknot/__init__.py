"""Regression with correlated predictors: what is tangled, what it costs, and what to do.

>>> import unknot as uk
>>> uk.check(uk.example(), "CAL_change ~ CAL + PPD + GMP + age").findings[0].code
'dependency'
"""

import lazy_loader

# Importing every analysis would take longer than running a small one.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
