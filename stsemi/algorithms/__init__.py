"""The scikit-learn estimators, with one module for each method.

A module's name, with dashes, is the method's name in configs, and `stsemi list` prints the first
line of its docstring. `base`, `self_labeling` and `learner` hold what the methods share.
"""
