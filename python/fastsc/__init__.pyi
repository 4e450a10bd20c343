from . import blocks as blocks
from . import io as io
from . import linalg as linalg
from ._registry import all_estimators as all_estimators
from ._runtime import execution as execution
