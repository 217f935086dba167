"""Self-training semi-supervised classification."""

import lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi, and imported on first use, so that `stsemi --help`
# does not wait for scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
