"""Statistical tests as pure functions.

`scipy.stats` is slow to import. So distributions come from `scipy.special` where it has them, and
the modules say `import scipy`, which loads a subpackage on first use.
"""
