from . import blocks as blocks
from ._registry import all_estimators as all_estimators
from ._runtime import execution as execution
