from .estimator import Estimator as Estimator
from .self_expressive import SelfExpressive as SelfExpressive
from .subspace import SubspaceEstimator as SubspaceEstimator
