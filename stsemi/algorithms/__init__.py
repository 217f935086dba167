"""The scikit-learn estimators, one module a method.

A module's name, with dashes, is its method's name in configs, and its docstring is what
`stsemi list` says of it. `base`, `self_labeling`, `state` and `learner` define what a method is.
"""
