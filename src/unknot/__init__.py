"""Regression with correlated predictors: which are collinear, the cost, and what to do.

>>> import unknot as uk
>>> uk.check(uk.example(), "CAL_change ~ CAL + PPD + GMP + age").findings[0].code
'dependency'
"""

# Nothing is imported until it is used. Importing every analysis would take longer than running a
# small one, and the command cannot answer Ctrl-C until this file has run.


def __getattr__(name: str) -> object:
    import lazy_loader

    from unknot.arguments import checked
    from unknot.data.snapshots import checked_once

    load, _, names = lazy_loader.attach_stub(__name__, __file__)
    found = names if name == "__all__" else load(name)
    if callable(found) and not isinstance(found, type):
        found = checked(checked_once()(found))
        found.__module__ = __name__  # Where pickle will look for it.
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return __getattr__("__all__")
