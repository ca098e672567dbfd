import numpy as np
import pytest
from PIL import ExifTags, Image

from rtsnn import InputError
from rtsnn.io.datasets.images import read_images


@pytest.mark.parametrize("mode", ["L", "I;16", "RGB"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_a_rotated_uncompressed_tiff_is_set_upright(mode, orientation, turns, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (20, 30), np.uint8)
    Image.fromarray(pixels).convert(mode).save(tmp_path / "a.tif", tiffinfo={ExifTags.Base.Orientation: orientation})
    np.testing.assert_array_equal(read_images([tmp_path / "a.tif"], ())[0], np.rot90(pixels, turns))


def test_a_huge_image_is_refused_by_its_size(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 20000 20000 255\n")
    with pytest.raises(InputError, match=r"a.pgm has 400 megapixels, and the limit is 178"):
        read_images([tmp_path / "a.pgm"], ())
