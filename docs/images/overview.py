"""Draws the README's picture: python docs/images/overview.py

The digits (Alpaydin and Kaynak) come with scikit-learn, and the photograph (Rachel Michetti, CC0)
with scikit-image.
"""

from pathlib import Path

import skimage
from fastsc import apps, plot
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_digits

digits = apps.cluster_images(load_digits().images, 10, random_state=0)
cup = apps.segment_photo(skimage.data.coffee()[:, 60:510], 5, random_state=0)

figure = Figure((10, 3.3), dpi=110, layout="constrained")
left, middle, right = figure.subplots(1, 3, width_ratios=[1, 1.15, 1.15])
plot.typical_images(digits, ax=left).set_title("Handwritten digits, by cluster")
plot.embedding(digits, ax=middle).set_title("Their embedding")
middle.set_axis_off()
plot.overlay(cup, ax=right).set_title("A photograph in five segments")
right.get_legend().remove()
path = Path(__file__).with_suffix(".png")
figure.savefig(path)
Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
