"""What follows from your rules, and how much of it your model learned.

Names are imported on first use, so that `import neurosym` loads neither torch nor pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
