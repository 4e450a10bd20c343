from .distributed import on_cluster as on_cluster
