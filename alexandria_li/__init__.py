"""Hierarchical retrieval for a personal library, as LlamaIndex components.

`__init__.pyi` is the export list. Each name is imported on first use, since LlamaIndex takes seconds.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
