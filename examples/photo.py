"""Cut a photograph into segments.

    python examples/photo.py [photo.jpg]

Without a file, it takes scikit-image's cup of coffee. Writes photo.png.
"""

import sys

import fastsc
import skimage

photo = sys.argv[1] if sys.argv[1:] else skimage.data.coffee()
result = fastsc.apps.segment_photo(photo, 5, random_state=0)
print(result)
fastsc.plot.overlay(result).figure.savefig("photo.png")
