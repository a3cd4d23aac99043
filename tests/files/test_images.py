"""Images come back upright and at full depth, or with a message; never quietly changed."""

import gzip
import io
import pickle
import struct
import sys
import warnings
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from boolmodel import Haralick
from boolmodel.errors import BoolmodelError
from boolmodel.files.images import is_image, read_channels, read_image, read_volume, write_image

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
EXTRA = r'pip install "\.\[microscopy\]"'


@pytest.fixture
def tifffile():
    pytest.importorskip("imagecodecs")
    return pytest.importorskip("tifffile")


def hide_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tifffile", None)
    monkeypatch.setitem(sys.modules, "imagecodecs", None)


def png(width, height, bits, colour_type, rows=()):
    """A PNG file put together by hand, since Pillow writes no 16-bit colour."""
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows), 1),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def assert_same(found, expected):
    assert found.dtype == expected.dtype and found.dtype.isnative
    np.testing.assert_array_equal(np.asarray(found), np.asarray(expected))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "big-endian.tif", "a.npy", "a.pgm"])
def test_16_bit_grey_keeps_its_values(tmp_path, name, monkeypatch):
    hide_extra(monkeypatch)
    values = np.array([[0, 300, 4095, 37_530, 65_535]], np.uint16)
    path, big_endian = tmp_path / name, values.astype(">u2")
    if name == "a.npy":
        np.save(path, big_endian)
    elif name == "a.pgm":
        path.write_bytes(b"P5 5 1 65535 " + big_endian.tobytes())
    else:
        Image.fromarray(big_endian if "big" in name else values).save(path)
    assert_same(read_image(path), values)


def test_16_bit_colour_is_read_in_full_or_names_the_extra(tmp_path, monkeypatch):
    pytest.importorskip("imagecodecs")
    values = np.array([[[4095, 300, 1], [2, 65_535, 3]]], np.uint16)
    path = tmp_path / "deep.png"
    path.write_bytes(png(2, 1, 16, 2, [values.astype(">u2").tobytes()]))
    assert_same(read_image(path), values)
    hide_extra(monkeypatch)
    with pytest.raises(BoolmodelError, match=EXTRA):
        read_image(path)


def test_16_bit_ppm_is_refused(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 1 1 4095 " + bytes(6))
    with pytest.raises(BoolmodelError, match="more than 8 bits"):
        read_image(tmp_path / "a.ppm")


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("layout", ["grey", "contig", "separate"])
def test_every_kind_of_tiff_is_right_or_names_the_extra(
    tmp_path, tifffile, monkeypatch, dtype, order, layout
):
    values = RGB[..., 0] if layout == "grey" else RGB
    if dtype[0] == "f":
        values = np.where(values > 20, values / 255, np.nan).astype(dtype)
    else:
        values = np.random.default_rng(1).bytes(values.size * int(dtype[1]))
        values = np.frombuffer(values, dtype).reshape((6, 8) if layout == "grey" else RGB.shape)
    options = {} if layout == "grey" else {"photometric": "rgb", "planarconfig": layout}
    stored = np.moveaxis(values, 2, 0) if layout == "separate" else values
    paths = [tmp_path / "raw.tif", tmp_path / "packed.tif"]
    for path, compression in zip(paths, [None, "zlib"], strict=True):
        tifffile.imwrite(path, stored, byteorder=order, compression=compression, **options)
        assert_same(read_image(path), values)
    hide_extra(monkeypatch)
    for path in paths:
        try:
            assert_same(read_image(path), values)
        except BoolmodelError as error:
            assert dtype != "u1" and "microscopy" in str(error)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_larger_is_brighter_whatever_the_tiff_stores(tmp_path, tifffile, dtype):
    white = np.iinfo(dtype).max
    tifffile.imwrite(tmp_path / "w.tif", np.array([[0, 5]], dtype), photometric="miniswhite")
    assert read_image(tmp_path / "w.tif").tolist() == [[white, white - 5]]
    inks = np.array([[[white, 0, 0, 0], [0, 0, 0, white]]], dtype)
    tifffile.imwrite(tmp_path / "cmyk.tif", inks, photometric="separated")
    assert read_image(tmp_path / "cmyk.tif").tolist() == [[[0, white, white], [0, 0, 0]]]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P", "CMYK"])
def test_grey_is_grey_however_it_is_stored(tmp_path, mode):
    Image.fromarray(RGB[..., 0]).convert(mode).save(tmp_path / "a.tif")
    assert_same(read_image(tmp_path / "a.tif"), RGB[..., 0])
    assert_same(read_image(tmp_path / "a.tif", "green"), RGB[..., 0])


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
def test_a_palette_photograph_gives_its_colours(tmp_path, suffix):
    image = Image.fromarray(np.arange(48, dtype=np.uint8).reshape(6, 8))
    image.putpalette(RGB.tobytes())
    image.save(tmp_path / f"a.{suffix}")
    assert_same(read_image(tmp_path / f"a.{suffix}"), RGB)


@pytest.mark.parametrize("suffix", ["png", "bmp", "ppm", "webp"])
def test_channels_by_name_and_by_index(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    green_only = RGB * np.array([0, 1, 0], np.uint8)
    Image.fromarray(green_only).save(path, lossless=True)
    assert_same(read_image(path), green_only)
    for channel in ["green", "Green", 1, "1"]:
        assert_same(read_image(path, channel), RGB[..., 1])
    for channel, message in [(3, "no channel 3"), ("pink", "red, green, blue"), (-1, "from 0")]:
        with pytest.raises(BoolmodelError, match=message):
            read_image(path, channel)


def test_a_page_must_be_chosen(tmp_path, tifffile):
    first, *rest = (Image.new("L", (3, 2), value) for value in range(5))
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    assert [read_image(tmp_path / "a.tif", page=n)[0, 0] for n in range(5)] == [0, 1, 2, 3, 4]
    for page, message in [(None, "has 5 pages"), (5, "no page 5"), (-1, "from 0")]:
        with pytest.raises(BoolmodelError, match=message):
            read_image(tmp_path / "a.tif", page=page)


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("count", [2, 4, 5])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_channel_must_be_chosen(tmp_path, tifffile, planar, count, dtype):
    planes = np.arange(count * 48, dtype=dtype).reshape(count, 6, 8)
    stored = planes if planar == "separate" else np.moveaxis(planes, 0, 2)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack", planarconfig=planar)
    assert_same(read_image(tmp_path / "a.tif", count - 1), planes[-1])
    with pytest.raises(BoolmodelError, match=f"has {count} channels"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_channels_that_are_stored_as_pages(tmp_path, tifffile, kind):
    stack = np.arange(2 * 3 * 48, dtype=np.uint16).reshape(2, 3, 6, 8)
    options = {kind: True, "photometric": "minisblack"}
    tifffile.imwrite(tmp_path / "z.tif", stack, metadata={"axes": "ZCYX"}, **options)
    tifffile.imwrite(tmp_path / "c.tif", stack[0], metadata={"axes": "CYX"}, **options)
    assert_same(read_image(tmp_path / "c.tif", channel=2), stack[0, 2])
    assert_same(read_image(tmp_path / "z.tif", channel=2, page=1), stack[1, 2])
    assert_same(read_image(tmp_path / "z.tif", page=4), stack[1, 1])
    with pytest.raises(BoolmodelError, match="has 2 pages"):
        read_image(tmp_path / "z.tif", channel=0)


def test_an_imagej_stack_with_one_directory_is_not_taken_for_one_page(tmp_path, tifffile):
    stack = np.arange(5 * 48, dtype=np.uint16).reshape(5, 6, 8)
    tifffile.imwrite(
        tmp_path / "a.tif", stack, imagej=True, truncate=True, metadata={"axes": "ZYX"}
    )
    with pytest.raises(BoolmodelError, match="has 5 pages"):
        read_image(tmp_path / "a.tif")
    assert_same(read_image(tmp_path / "a.tif", page=3), stack[3])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_exif_orientation(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(tmp_path / f"turned.{suffix}", exif=exif)
    Image.fromarray(RGB).save(tmp_path / f"plain.{suffix}")
    stored = Image.fromarray(read_image(tmp_path / f"plain.{suffix}"))
    stored.getexif()[274] = orientation
    expected = np.array(ImageOps.exif_transpose(stored))
    assert_same(read_image(tmp_path / f"turned.{suffix}"), expected)


def test_orientation_of_a_deep_tiff(tmp_path, tifffile):
    tifffile.imwrite(tmp_path / "a.tif", RGB / 2, photometric="rgb", extratags=[(274, "H", 1, 6)])
    assert_same(read_image(tmp_path / "a.tif"), np.rot90(RGB / 2, -1))


@pytest.mark.parametrize("array", [RGB, RGB / 255, RGB[..., 0].astype(np.int16) - 100])
def test_npy_is_read_as_it_is(tmp_path, array):
    write_image(tmp_path / "a.npy", array)
    assert_same(read_image(tmp_path / "a.npy"), array)


@pytest.mark.parametrize(
    "array",
    [
        np.array([[{}]]),
        np.zeros(5),
        np.zeros((2, 2, 2, 2, 2)),
        np.zeros((0, 4)),
        np.eye(2, dtype=complex),
    ],
)
def test_npy_that_is_no_image_is_refused(tmp_path, array):
    np.save(tmp_path / "a.npy", array, allow_pickle=True)
    with pytest.raises(BoolmodelError, match=r"a\.npy"):
        read_image(tmp_path / "a.npy")


def test_npy_stacks_and_channels_read_back(tmp_path):
    path, values = tmp_path / "a.npy", np.random.default_rng(0).random((9, 8, 8))
    write_image(path, values)
    assert_same(read_image(path, page=8), values[8])
    with pytest.raises(BoolmodelError, match="has 9 pages"):
        read_image(path)
    write_image(path, values[..., :6])
    names, channels = read_channels(path)
    assert names == list("012345")
    assert_same(channels, values[..., :6])


def test_a_volume_is_mapped_and_may_have_a_thousand_voxels_a_side(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", bool, (1000, 1000, 1000))[5, 6, 7] = True
    volume = read_volume(tmp_path / "a.npy")
    assert isinstance(volume, np.memmap) and volume[5].nonzero() == ([6], [7])
    np.lib.format.open_memmap(tmp_path / "b.npy", "w+", bool, (1100, 1000, 1000))
    with pytest.raises(BoolmodelError, match="1,100,000,000 voxels; the limit"):
        read_volume(tmp_path / "b.npy")


@pytest.mark.parametrize("name", ["a.png", "a.npy"])
def test_a_colour_image_as_channels_and_as_a_volume(tmp_path, name):
    write_image(tmp_path / name, RGB)
    names, channels = read_channels(tmp_path / name)
    assert names == ["red", "green", "blue"]
    assert_same(channels, RGB)
    assert_same(read_volume(tmp_path / name, "blue"), RGB[None, ..., 2])
    with pytest.raises(BoolmodelError, match="--channel"):
        read_volume(tmp_path / name)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "NPY"])
def test_file_objects_serve_as_paths_do(tmp_path, kind):
    file = io.BytesIO()
    if kind == "NPY":
        np.save(file, RGB)
    else:
        Image.fromarray(RGB).save(file, kind, compression="tiff_lzw")
    assert_same(read_image(file), RGB)
    assert not file.closed
    (tmp_path / "a.gz").write_bytes(gzip.compress(file.getvalue()))
    with gzip.open(tmp_path / "a.gz") as packed:
        assert_same(read_image(packed), RGB)
    for wrong in io.StringIO("text"), file.getvalue(), None:
        with pytest.raises(BoolmodelError, match="opened with 'rb'"):
            read_image(wrong)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
def test_a_lookup_table_is_not_data_but_a_sorted_palette_is(tmp_path, suffix):
    path, ramp = tmp_path / f"a.{suffix}", np.arange(256, dtype=np.uint8)
    for colours in [ramp * 0, ramp, ramp // 2], [~ramp] * 3:
        image = Image.fromarray(RGB[..., 0])
        image.putpalette(np.column_stack(colours).tobytes())
        image.save(path)
        assert_same(read_image(path), RGB[..., 0])
    for grey in ramp.reshape(16, 16), RGB[..., 0]:
        Image.fromarray(grey).quantize().save(path)
        assert_same(read_image(path), grey)


def test_transparent_pixels_are_not_measured(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a.png"
    grey, shown = rng.integers(0, 256, (20, 20), np.uint8), np.pad(np.ones((12, 12), bool), 4)
    Image.fromarray(np.dstack([grey, shown * np.uint8(255)])).save(path)
    assert_same(read_image(path).data, grey)
    found = Haralick().transform([read_image(path)])
    np.testing.assert_array_equal(found, Haralick().transform([grey], [shown]))
    Image.fromarray(np.dstack([grey, grey * 0 + 255])).save(path)
    assert type(read_image(path)) is np.ndarray


def test_transparency_in_the_png_suite_against_libpng(data):
    codecs = pytest.importorskip("imagecodecs")
    cut_outs = 0
    for path in (data / "formats/png").glob("*.png"):
        pixels = np.atleast_3d(codecs.png_decode(path.read_bytes()))
        opacity = pixels[..., -1] if pixels.shape[2] in (2, 4) else np.ones(pixels.shape[:2])
        hidden = np.atleast_3d(np.ma.getmaskarray(read_image(path)))[..., 0]
        np.testing.assert_array_equal(hidden, opacity < opacity.max() / 2, err_msg=path.name)
        cut_outs += hidden.any()
    assert cut_outs > 20


def test_written_images_lose_nothing(tmp_path):
    path = tmp_path / "a.png"
    for array in [RGB, RGB[..., 0], np.array([[0, 300, 65_535]])]:
        write_image(path, array)
        np.testing.assert_array_equal(read_image(path), array)
    write_image(path, np.array([[False, True]]))
    assert read_image(path).tolist() == [[0, 255]]
    for array in [np.array([[65_536]]), np.array([[-1]]), RGB / 255, RGB.astype(int) * 2]:
        with pytest.raises(BoolmodelError, match=r"use \.npy"):
            write_image(path, array)
    with pytest.raises(BoolmodelError, match=r"as \.png or \.npy"):
        write_image(tmp_path / "a.jpg", RGB)


def test_a_large_image_loads_without_a_warning(tmp_path):
    (tmp_path / "a.png").write_bytes(png(10_000, 9_000, 8, 0, [bytes(10_000)] * 9_000))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert read_image(tmp_path / "a.png").shape == (9_000, 10_000)


@pytest.mark.parametrize("side", [12_500, 1_000_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    (tmp_path / "a.png").write_bytes(png(side, side, 8, 0))
    with pytest.raises(BoolmodelError, match="the limit is 150,000,000 pixels"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP"])
def test_a_file_cut_short_is_refused(tmp_path, kind):
    Image.fromarray(np.tile(RGB, (9, 9, 1))).save(file := io.BytesIO(), kind)
    for length in [0, 10, len(file.getvalue()) * 2 // 3]:
        (tmp_path / "cut").write_bytes(file.getvalue()[:length])
        with pytest.raises(BoolmodelError, match="cut: "):
            read_image(tmp_path / "cut")


@given(st.sampled_from(["PNG", "JPEG", "GIF", "TIFF"]), st.integers(0, 150), st.binary(max_size=4))
def test_damage_raises_only_our_error(tmp_path, kind, at, junk):
    Image.fromarray(RGB).save(file := io.BytesIO(), kind)
    (tmp_path / "a").write_bytes(file.getvalue()[:at] + junk + file.getvalue()[at + 1 :])
    try:
        assert read_image(tmp_path / "a").ndim in (2, 3)
    except BoolmodelError as error:
        assert str(error).startswith(str(tmp_path / "a"))


def as_we_give_it(pixels):
    """An oracle's pixels without opacity, and as grey if all channels are equal."""
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., : 3 if pixels.shape[2] >= 3 else 1]
    return pixels[..., 0] if (pixels == pixels[..., :1]).all() else pixels


def test_png_suite_against_opencv(data):
    cv2 = pytest.importorskip("cv2")
    pytest.importorskip("imagecodecs")
    paths = sorted((data / "formats/png").glob("*.png"))
    assert len(paths) > 150
    for path in paths:
        pixels = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        assert_same(read_image(path), as_we_give_it(pixels[..., 2::-1]))


def test_real_tiffs_against_tifffile(data, tifffile):
    paths = sorted((data / "formats/tiff").glob("*.tif"))
    assert len(paths) >= 15
    for path in paths:
        with tifffile.TiffFile(path) as tiff:
            for number, page in enumerate(tiff.pages):
                pixels = page.asarray()
                if tiff.is_fei:
                    pixels = pixels[: -tiff.fei_metadata["PrivateFei"]["DatabarHeight"]]
                if page.axes == "SYX":
                    pixels = np.moveaxis(pixels, 0, 2)
                if page.colormap is not None:
                    pixels = (page.colormap.T[pixels] >> 8).astype(np.uint8)
                assert_same(read_image(path, page=number), as_we_give_it(pixels))


def test_without_the_extra_real_files_are_the_same_or_name_it(data, tifffile, monkeypatch):
    images = {path: read_image(path, page=0) for path in (data / "formats").glob("*/*.[pt]*")}
    hide_extra(monkeypatch)
    for path, image in images.items():
        try:
            assert_same(read_image(path, page=0), image)
        except BoolmodelError as error:
            assert "microscopy" in str(error)
            assert image.itemsize > 1 or "multi" in path.name or "zstd" in path.name


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "GIF", "PPM", "WEBP"])
def test_reading_never_touches_the_warning_filters(tmp_path, monkeypatch, kind):
    """All threads share the filters, so even a change that is undone afterwards can leak."""
    Image.fromarray(RGB).save(tmp_path / "a", kind)
    read_image(tmp_path / "a")  # Importing a decoder may set filters of its own.
    filters, seen, fill = warnings.filters, [], Image.Image.tobytes

    def tobytes(*args, **options):
        seen.append(warnings.filters is filters and list(filters))
        return fill(*args, **options)

    monkeypatch.setattr(Image.Image, "tobytes", tobytes)
    before = list(filters)
    assert read_image(tmp_path / "a").shape == RGB.shape
    assert seen and all(during == before for during in seen)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "GIF", "PPM"])
def test_pillows_own_size_limit_is_neither_applied_nor_changed(tmp_path, monkeypatch, kind):
    Image.fromarray(RGB).save(tmp_path / "a", kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 40)
    assert read_image(tmp_path / "a").shape == RGB.shape
    assert Image.MAX_IMAGE_PIXELS == 40


def test_the_preview_in_a_cameras_jpeg_is_no_page(tmp_path):
    photo, preview = Image.fromarray(RGB), Image.fromarray(RGB[:3, :4])
    photo.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[preview])
    with Image.open(tmp_path / "a.jpg") as both:
        assert both.n_frames == 2
        assert np.array_equal(read_image(tmp_path / "a.jpg"), np.array(both))


def test_the_error_of_a_file_can_leave_a_worker_process(tmp_path):
    with pytest.raises(BoolmodelError, match=r"absent\.png: no such file") as caught:
        read_image(tmp_path / "absent.png")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("suffix", ["tga", "pcx", "sgi", "dib", "jp2"])
def test_what_pillow_calls_an_image_is_read(tmp_path, suffix):
    if suffix == "jp2":
        pytest.importorskip("imagecodecs")
    Image.fromarray(RGB).save(path := tmp_path / f"a.{suffix}")
    assert is_image(path)
    assert_same(read_image(path), RGB)


def test_rare_formats_lose_no_bits(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.sgi", bpc=2)
    with pytest.raises(BoolmodelError, match="more than 8 bits"):
        read_image(tmp_path / "a.sgi")
    deep = RGB.astype(np.uint16) * 16
    (tmp_path / "a.jp2").write_bytes(pytest.importorskip("imagecodecs").jpeg2k_encode(deep))
    assert_same(read_image(tmp_path / "a.jp2"), deep)


def write_slices(folder, names):
    for value, name in enumerate(names.split()):
        write_image(folder / f"{name}.png", np.full((2, 3), value, np.uint8))


def test_a_folder_of_slices_is_a_volume_in_the_order_of_its_numbers(tmp_path):
    write_slices(tmp_path, "scan2_8 scan2_9 scan2_10 scan2_11 ._scan2_8")
    (tmp_path / "scan2.log").write_text("settings")
    assert read_volume(tmp_path)[:, 0, 0].tolist() == [0, 1, 2, 3]
    write_image(tmp_path / "scan2_12.png", np.zeros((3, 3), np.uint8))
    with pytest.raises(BoolmodelError, match=r"scan2_12\.png differs from .*scan2_8\.png in size"):
        read_volume(tmp_path)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("s1 s2 s4", r"s2\.png and s4\.png have a gap"),
        ("s1 s01 s2", "the same number"),
        ("a1 a2 b1 b2", "not slices of one stack"),
        ("c0_z0 c0_z1 c1_z0 c1_z1", "not slices of one stack"),
        ("", "no stack"),
    ],
)
def test_a_folder_that_is_not_one_whole_stack_is_refused(tmp_path, names, message):
    write_slices(tmp_path, names)
    with pytest.raises(BoolmodelError, match=message):
        read_volume(tmp_path)
