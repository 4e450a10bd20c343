# The compiled core is private. `fastsc.blocks` is its typed and documented face.
from typing import Any

def __getattr__(name: str) -> Any: ...
