"""Find communities from links and attributes together.

    python examples/network.py

In this simulated network the attributes alone say little, and the links make up for it.
"""

import fastsc
import numpy as np

rng = np.random.default_rng(0)
n_nodes, k = 800, 4
community = rng.integers(k, size=n_nodes)
attributes = rng.normal(0, 0.3, (k, 30))[community] + rng.normal(size=(n_nodes, 30))
chance = np.where(community[:, None] == community, 0.025, 0.003)
edges = np.argwhere(np.triu(rng.random((n_nodes, n_nodes)) < chance, 1))

alone = fastsc.apps.cluster_table(attributes, k, random_state=0)
linked = fastsc.apps.find_communities(attributes, edges, k, random_state=0)
print(linked)
print(f"Accuracy from attributes alone: {fastsc.metrics.accuracy(community, alone.labels):.2f}")
print(f"With the links: {fastsc.metrics.accuracy(community, linked.labels):.2f}")
