from .subspaces import make_subspaces as make_subspaces
