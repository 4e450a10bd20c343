"""Photographs, sets of images, and ENVI cubes."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fastsc._arrays import Array
from fastsc._optional import require
from fastsc.io.dataset import Dataset
from fastsc.io.options import Kind, Options, ReadError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
# Pillow goes by content, not by name, and would hand PostScript to an interpreter.
_IMAGE_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_SIXTEEN_BITS = 65535


def scene_dataset(scene: Array, kind: Kind) -> Dataset:
    """Return the pixels of an array of height x width x bands as rows."""
    height, width = scene.shape[:2]
    notes = [f"The scene is {height} pixels high and {width} wide."]
    return Dataset(
        scene.reshape(height * width, -1), kind, scene_shape=(height, width), notes=notes
    )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    pillow = require("PIL.Image", "Reading images")
    try:
        with pillow.open(path, formats=_IMAGE_FORMATS) as image:
            yield image
    except (OSError, pillow.DecompressionBombError) as error:
        raise ReadError(f"{path.name} is not a readable image ({error}).") from error


def _upright(image: Any) -> Any:
    """Return an image as a viewer shows it, in RGB or in one channel from 0 to 255."""
    pillow = require("PIL.Image", "Reading images")
    image = require("PIL.ImageOps", "Reading images").exif_transpose(image)
    if image.mode.startswith("I"):
        return pillow.fromarray(np.asarray(image, np.float32) * (255 / _SIXTEEN_BITS))
    if image.has_transparency_data:
        image = pillow.alpha_composite(
            pillow.new("RGBA", image.size, "white"), image.convert("RGBA")
        )
    return image.convert("F" if image.mode in ("1", "L", "F") else "RGB")


def read_pixels(path: Path) -> Array:
    """Return one value for each pixel of a mask or a map of classes; black is 0."""
    with _opened(path) as image:
        if len(image.getbands()) == 1:
            return np.asarray(image)
        return np.asarray(image.convert("RGB")) @ np.array([2**16, 2**8, 1])


def read_photo(path: Path, options: Options) -> Dataset:
    """Read one picture, whose pixels are the rows."""
    with _opened(path) as image:
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
            raise ReadError(
                f"it has {image.n_frames} frames. Save them as a folder of images, "
                "or as an NPY array or ENVI cube if they are bands."
            )
        return scene_dataset(np.asarray(_upright(image)), "photo")


def read_picture(path: Path, least_side: int) -> Array:
    """Return an image's values from 0 to 255. A large JPEG is shrunk towards `least_side`."""
    with _opened(path) as image:
        image.draft(None, (least_side, least_side))
        return np.asarray(_upright(image))


def read_images(files: list[Path], longest_side: int) -> Dataset:
    """Read images as rows, all shrunk to the commonest shape among them."""
    pillow = require("PIL.Image", "Reading images")

    def shrink(path: Path) -> Any:
        with _opened(path) as image:
            image.draft(None, (2 * longest_side, 2 * longest_side))  # Decodes a JPEG at low cost.
            small = _upright(image)
        small.thumbnail((longest_side, longest_side), pillow.Resampling.BOX, reducing_gap=None)
        return small

    with ThreadPoolExecutor() as pool:
        images = list(pool.map(shrink, files))
    size, n_usual = Counter(image.size for image in images).most_common(1)[0]
    planes = [np.atleast_3d(image.resize(size, pillow.Resampling.BILINEAR)) for image in images]
    coloured = any((plane != plane[..., :1]).any() for plane in planes)
    shape = (size[1], size[0], 3) if coloured else (size[1], size[0])
    planes = [np.broadcast_to(x, shape) if coloured else x[..., 0] for x in planes]
    notes = [
        f"Each is taken at {size[0]} x {size[1]} pixels, in {'colour' if coloured else 'grey'}."
    ]
    if n_usual < len(files):
        notes.append(f"Stretched to that shape: {len(files) - n_usual:,} images.")
    X = np.array(planes, np.float32).reshape(len(files), -1)
    return Dataset(X, "images", image_shape=shape, sources=list(files), notes=notes)


def take_as_squares(data: Dataset, by_columns: bool) -> None:
    """Give flat images a shape, if they can be square. MATLAB lists their pixels `by_columns`."""
    side = math.isqrt(data.X.shape[1])
    if side**2 == data.X.shape[1]:
        data.image_shape = (side, side)
        data.notes.append(f"Each is taken as {side} x {side} pixels.")
        if by_columns:
            data.X = data.X[:, np.arange(side**2).reshape(side, side).ravel("F")]


def envi_header(path: Path) -> Path | None:
    """Return the header that belongs to an ENVI data file, if there is one."""
    headers = (path.with_suffix(".hdr"), path.with_name(f"{path.name}.hdr"))
    return next((header for header in headers if header.is_file()), None)


def read_envi(path: Path, options: Options) -> Dataset:
    """Read an ENVI cube from its header or its data file, without the bands marked as bad."""
    envi = require("spectral.io.envi", "Reading an ENVI cube")
    header = path if path.suffix.lower() == ".hdr" else envi_header(path)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Parameters with non-lowercase names")
        image = envi.open(str(header), None if header == path else str(path))
    with image.fid:
        needed = image.offset + int(np.prod(image.shape)) * image.sample_size
        if (size := Path(image.filename).stat().st_size) < needed:
            raise ReadError(f"its header promises {needed:,} bytes, but the data have {size:,}.")
        stored = image.open_memmap(interleave="bip")
    good = np.array(image.metadata.get("bbl", [1] * image.nbands), float) != 0
    cube = np.ascontiguousarray(stored[..., good], stored.dtype.newbyteorder("="))
    data = scene_dataset(cube, "hyperspectral")
    data.files = [Path(str(header)), Path(image.filename)]
    if names := image.metadata.get("wavelength") or image.metadata.get("band names"):
        data.feature_names = np.array(names, object)[good]
    if not good.all():
        data.notes.append(f"Left out, marked as bad: {np.count_nonzero(~good)} bands.")
    if "data ignore value" in image.metadata:
        data.no_data = float(image.metadata["data ignore value"])
        data.notes.append(f"The value {data.no_data:g} marks pixels without data.")
    return data
