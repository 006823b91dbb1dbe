"""Commands whose packages are installed only on request."""

from importlib.util import find_spec

import alexandria_li


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise alexandria_li.AlexandriaError(
                f'This command needs {module}, which is not installed. Run: pip install "alexandria-li[{extra}]"'
            )
