"""Statistical tests as pure functions.

The modules say `import scipy`, so that `scipy.stats`, which is slow to import, loads on first use.
"""
