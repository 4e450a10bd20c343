"""Group a folder of aligned pictures, such as faces or objects.

    python examples/images.py [FOLDER]

Without a folder, it saves scikit-learn's handwritten digits in digits/. Writes images.html.
"""

import sys
from pathlib import Path

import fastsc
from PIL import Image
from sklearn.datasets import load_digits


def save_digits(folder: Path) -> Path:
    """Write the digits 0 to 4. Each has a subfolder, which serves only for scoring."""
    digits = load_digits(n_class=5)
    for number, (image, digit) in enumerate(zip(digits.images, digits.target, strict=True)):
        (folder / str(digit)).mkdir(parents=True, exist_ok=True)
        Image.fromarray((15 * image).astype("uint8")).save(folder / str(digit) / f"{number}.png")
    return folder


folder, k = (sys.argv[1], None) if sys.argv[1:] else (save_digits(Path("digits")), 5)
result = fastsc.apps.cluster_images(folder, k, random_state=0)
print(result)
fastsc.plot.report(result, "images.html")
