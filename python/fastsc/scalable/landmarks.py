"""What the methods that code rows on a few landmarks share."""


def require_landmarks(n_landmarks: int, n_clusters: int) -> None:
    """Refuse a number of landmarks that cannot stand for the clusters."""
    if n_landmarks < max(2, n_clusters):
        raise ValueError(
            f"n_landmarks={n_landmarks} must be at least 2, and at least n_clusters={n_clusters}."
        )
