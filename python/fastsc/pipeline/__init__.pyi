from .alternating import Alternating as Alternating
from .coded import Coded as Coded
from .descent import Descending as Descending
from .estimator import Estimator as Estimator
from .kernelized import Kernelized as Kernelized
from .regularized import Regularized as Regularized
from .self_expressive import SelfExpressive as SelfExpressive
from .subspace import SubspaceEstimator as SubspaceEstimator
