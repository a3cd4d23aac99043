"""A TIFF's axes, series, thumbnails and pixel size are honoured; its display settings are not."""

import sys

import numpy as np
import pytest
from PIL import Image

from boolmodel.core.dataset import Sample
from boolmodel.errors import BoolmodelError, Note
from boolmodel.files import images
from boolmodel.files.binary import read_binary
from boolmodel.files.images import read_channels, read_image, read_pixel_size, read_volume
from boolmodel.files.masks import read_mask
from boolmodel.files.samples import load_sample

pytest.importorskip("imagecodecs")
tifffile = pytest.importorskip("tifffile")
same = np.testing.assert_array_equal

STACK = np.random.default_rng(0).integers(0, 4000, (5, 4, 6, 8), np.uint16)  # ZCYX
GREY = (STACK[0, 0] % 256).astype(np.uint8)
REGION = np.pad(np.ones((2, 3), bool), 2)
RAMP = np.arange(256)
HEAT = np.array([np.clip(3 * RAMP - 255 * k, 0, 255) for k in range(3)], np.uint16) * 256
INVERTED = np.array([255 - RAMP] * 3, np.uint16) * 256
NAMES = ["DAPI", "Red", "488", "Cy5 µ"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.fixture(params=["with the extra", "without it"])
def either_way(request, monkeypatch):
    if request.param == "without it":
        monkeypatch.setitem(sys.modules, "tifffile", None)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("colours", [HEAT, INVERTED, HEAT[:, RAMP * 77 % 256]])
def test_an_imagej_lookup_table_changes_nothing(path, either_way, dtype, colours):
    values = STACK[0, 0].astype(dtype)
    tifffile.imwrite(path, values, imagej=True, colormap=colours)
    same(read_image(path), values, strict=True)
    tifffile.imwrite(path, REGION.astype(dtype) * 255, imagej=True, colormap=colours)
    same(read_mask(path), REGION, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_an_inverted_display_changes_nothing(path, dtype):
    options = {"description": "ImageJ=1.54f\n", "metadata": None, "software": False}
    tifffile.imwrite(path, GREY.astype(dtype), photometric="miniswhite", **options)
    same(read_image(path), GREY.astype(dtype), strict=True)


def test_a_palette_keeps_the_depth_and_may_have_8_bit_entries(path):
    deep = np.repeat(HEAT, 256, axis=1)
    tifffile.imwrite(path, STACK[0, 0], photometric="palette", colormap=deep)
    same(read_image(path), STACK[0, 0], strict=True)
    colours = np.random.default_rng(0).integers(0, 256, (3, 256), np.uint16)
    tifffile.imwrite(path, GREY, photometric="palette", colormap=colours)
    same(read_image(path), colours.T[GREY])


def test_white_is_zero_in_a_scan_but_not_in_a_saved_array(path, either_way):
    for options in {}, {"metadata": None}, {"software": False}:
        tifffile.imwrite(path, REGION, **options)
        same(read_mask(path), REGION)
    for stored in ~REGION, ~REGION * np.uint8(255):
        tifffile.imwrite(path, stored, photometric="miniswhite", metadata=None, software="scanner")
        same(read_mask(path), REGION)


@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {"bigtiff": True}])
def test_declared_axes_are_honoured(path, kind):
    grey = {"photometric": "minisblack", **kind}
    tifffile.imwrite(path, STACK, metadata={"axes": "ZCYX"}, **grey)
    same(read_image(path, channel=3, page=1), STACK[1, 3])
    same(read_volume(path, channel=2), STACK[:, 2])
    same(read_channels(path, page=4)[1], np.moveaxis(STACK[4], 0, 2))
    tifffile.imwrite(path, STACK[0], metadata={"axes": "CYX"}, **grey)
    for read in read_image, read_volume:
        with pytest.raises(BoolmodelError, match="has 4 channels: choose one with --channel"):
            read(path)
    with pytest.raises(BoolmodelError, match="has 4 channels: save the one"):
        read_mask(path)
    tifffile.imwrite(path, STACK, metadata={"axes": "TZYX"}, **grey)
    with pytest.raises(BoolmodelError, match="several stacks"):
        read_volume(path)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("axes", ["ZCYX", "CZYX", "ZYXC", "CYXZ", "ZCXY"])
@pytest.mark.parametrize(("depth", "channels"), [(3, 2), (2, 3), (5, 4), (4, 2)])
def test_axes_hold_wherever_tifffile_puts_them(path, axes, depth, channels):
    stack = STACK[:depth, :channels]
    stored = stack.transpose(["ZCYX".index(axis) for axis in axes])
    tifffile.imwrite(path, stored, metadata={"axes": axes})
    same(read_volume(path, channel=1), stack[:, 1])
    same(read_channels(path, page=1)[1], np.moveaxis(stack[1], 0, 2))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_channels_have_their_names(path, kind, order):
    names = {"Labels": NAMES, "Info": "x"} if kind == "imagej" else {"Channel": {"Name": NAMES}}
    options = {kind: True, "photometric": "minisblack", "byteorder": order}
    tifffile.imwrite(path, STACK[0], metadata={"axes": "CYX", **names}, **options)
    assert read_channels(path)[0] == NAMES
    for index, name in enumerate(["dapi", "red", "488", "Cy5 µ"]):
        same(read_image(path, name), STACK[0, index])
    with pytest.raises(BoolmodelError, match=r"no channel GFP: .* by name \(DAPI, Red"):
        read_image(path, "GFP")


@pytest.mark.parametrize("labels", [["a", "A"], ["a", ""], ["1", "2"], ["c:1/2 - x", "c:2/2 - x"]])
def test_names_that_tell_nothing_apart_give_way_to_numbers(path, labels):
    tifffile.imwrite(path, STACK[0, :2], imagej=True, metadata={"axes": "CYX", "Labels": labels})
    assert read_channels(path)[0] == ["0", "1"]


@pytest.mark.parametrize("ome", [True, False])
def test_series_are_pages_and_thumbnails_are_not(path, ome):
    with tifffile.TiffWriter(path, ome=ome) as file:
        for position in STACK[:2, :2]:
            file.write(position, metadata={"axes": "CYX"})
    same(read_image(path, channel=1, page=1), STACK[1, 1])
    with pytest.raises(BoolmodelError, match="has 2 pages"):
        read_image(path, channel=1)
    with tifffile.TiffWriter(path) as file:
        file.write(GREY[::2, ::2], subfiletype=1, metadata=None)
        file.write(GREY, metadata=None)
        file.write(GREY[::4, ::4], subfiletype=1, metadata=None)
    same(read_image(path), GREY)


def test_each_file_of_an_ome_set_gives_its_own_pixels(tmp_path):
    """Two depths in two files, each of which stores channel 1 before channel 0."""
    runs = "".join(
        f'<TiffData FirstZ="{z}" FirstC="{c}" IFD="{1 - c}">'
        f'<UUID FileName="{z}.tif">id{z}</UUID></TiffData>'
        for z, c in np.ndindex(2, 2)
    )
    sizes = 'SizeX="8" SizeY="6" SizeZ="2" SizeC="2" SizeT="1"'
    pixels = f'<Pixels DimensionOrder="XYZCT" {sizes}>{runs}</Pixels>'
    for z in range(2):
        xml = f'<OME xmlns="urn:ome" UUID="id{z}"><Image>{pixels}</Image></OME>'
        tifffile.imwrite(tmp_path / f"{z}.tif", STACK[z, 1::-1], description=xml, metadata=None)
    for z, c in np.ndindex(2, 2):
        same(read_image(tmp_path / f"{z}.tif", channel=c), STACK[z, c])


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("kind", ["assocalpha", "unassalpha"])
def test_extra_samples_may_be_opacity(path, dtype, kind):
    opacity = (REGION * np.iinfo(dtype).max).astype(dtype)
    noise = np.random.default_rng(0).integers(1, 50, REGION.shape).astype(dtype)
    tifffile.imwrite(path, np.dstack([noise, opacity]), extrasamples=[kind], planarconfig="contig")
    same(read_mask(path), REGION)
    same(read_image(path).mask, ~REGION)
    stored, kinds = np.dstack([noise, opacity, noise + 1]), [kind, "unspecified"]
    tifffile.imwrite(
        path, stored, photometric="minisblack", planarconfig="contig", extrasamples=kinds
    )
    same(read_image(path, 1).filled(0), (noise + 1) * REGION)


def test_a_plane_may_be_the_opacity_of_another(path):
    with tifffile.TiffWriter(path) as file:
        file.write(np.full(REGION.shape, 9, np.uint8), metadata=None)
        file.write(REGION, photometric="mask", subfiletype=4, metadata=None)
    same(read_mask(path), REGION)


def test_a_fourth_channel_is_not_taken_for_opacity(path):
    tifffile.imwrite(path, np.moveaxis(STACK[0], 0, 2), photometric="rgb")
    with pytest.raises(BoolmodelError, match="has 4 channels"):
        read_image(path)
    same(read_image(path, 3), STACK[0, 3], strict=True)


def test_pages_make_a_volume_if_they_are_alike(path, monkeypatch):
    with tifffile.TiffWriter(path) as file:
        for plane in STACK[:, 0]:
            file.write(plane)
    same(read_volume(path), STACK[:, 0], strict=True)
    tifffile.imwrite(path, GREY, append=True)
    with pytest.raises(BoolmodelError, match="page 5 differs"):
        read_volume(path)
    monkeypatch.setattr(images, "MAX_VOXELS", 100)
    with pytest.raises(BoolmodelError, match="288 voxels; the limit is 100"):
        read_volume(path)


@pytest.mark.parametrize(
    ("unit", "per_unit", "microns"),
    [
        ("micron", 4, 0.25),
        ("\\u00B5m", 4, 0.25),
        ("nm", 0.01, 0.1),
        ("mm", 2000, 0.5),
        ("\\u03BCm", 4, 0.25),
        ("\\u212B", 0.5, 2e-4),
        ("Angstroms", 0.5, 2e-4),
        ("cm", 5000, 2),
        ("inches", 2540, 10),
        ("pixel", 1, None),
        ("inch", 220, None),
        ("cm", 300 / 2.54, None),
    ],
)
def test_pixel_size_from_imagej(path, unit, per_unit, microns):
    resolution = per_unit, per_unit
    tifffile.imwrite(
        path, GREY / np.float32(2), imagej=True, resolution=resolution, metadata={"unit": unit}
    )
    assert read_pixel_size(path) == pytest.approx(microns)


def test_pixel_size_from_ome(path):
    def size(**metadata):
        tifffile.imwrite(path, GREY / 2, ome=True, metadata=metadata)
        return read_pixel_size(path)

    assert size() is None
    assert size(PhysicalSizeX=0.3, PhysicalSizeY=0.3) == 0.3
    assert size(PhysicalSizeX=300, PhysicalSizeXUnit="nm", PhysicalSizeY=0.3) == pytest.approx(0.3)
    assert size(PhysicalSizeX=352.78, PhysicalSizeY=352.78) is None  # 72 dpi
    with pytest.warns(Note, match=r"both 0\.3 and 0\.6 microns"):
        assert size(PhysicalSizeX=0.3, PhysicalSizeY=0.6) is None


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg"])
def test_dots_per_inch_are_no_pixel_size(tmp_path, name):
    Image.fromarray(GREY).save(tmp_path / name, dpi=(5000, 5000))
    assert read_pixel_size(tmp_path / name) is None


def test_real_files_from_imagej(data):
    path = data / "formats/tiff/imagej-stack.tif"
    same(read_volume(path), tifffile.imread(path))
    assert read_pixel_size(path) == pytest.approx(1 / 5.928571)


def write_volume(path, **options):
    tifffile.imwrite(path, np.zeros((5, 6, 7), np.uint8), **options)


def scale(path, **options):
    found = read_binary(path, **options)
    return pytest.approx(found.spacing), found.unit


def test_each_axis_has_its_spacing_across_units(path):
    ome = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 1500}
    imagej = {"axes": "ZYX", "unit": "um", "zunit": "nm", "spacing": 1500}
    for how in (
        {"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeZUnit": "nm", **ome}},
        {"imagej": True, "metadata": imagej},
    ):
        write_volume(path, resolution=(2, 4), **how)
        assert scale(path) == ((1.5, 0.25, 0.5), "um")
        assert scale(path, page=1) == ((0.25, 0.5), "um")
        assert scale(path, spacing=3) == ((3, 3, 3), "um")
    with pytest.raises(BoolmodelError, match="give 1 or 3"):
        scale(path, spacing=(1, 2))


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({"unit": "mm"}, ((1000, 250, 250), "um")),  # ImageJ omits a step of 1 unit.
        ({"unit": "pixel", "spacing": 2}, ((8, 1, 1), "px")),
        ({"unit": "cubit", "spacing": 2}, ((2, 0.25, 0.25), "cubit")),
        ({}, (None, "px")),
    ],
)
def test_spacing_from_imagej(path, stated, expected):
    write_volume(path, imagej=True, resolution=(4, 4), metadata={"axes": "ZYX", **stated})
    assert scale(path) == expected


def test_what_is_assumed_or_not_used_is_noted(path):
    write_volume(path, ome=True, metadata={"axes": "ZYX", "PhysicalSizeX": 2, "PhysicalSizeY": 2})
    with pytest.warns(Note, match="distance between slices"):
        assert scale(path) == ((2, 2, 2), "um")
    tifffile.imwrite(path, GREY, imagej=True, resolution=(4, 4), metadata={"unit": "1/nm"})
    with pytest.warns(Note, match="unknown unit '1/nm'"):
        assert read_pixel_size(path) is None
    tifffile.imwrite(path, GREY, resolution=(5000, 5000), resolutionunit="centimeter")
    with pytest.warns(Note, match="2 microns a pixel"):
        assert read_pixel_size(path) is None
    tifffile.imwrite(path, REGION, resolution=(200, 100))
    assert scale(path) == ((2, 1), "px")


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_times_are_not_depths(path, kind):
    write_volume(path, metadata={"axes": "TYX"}, **{kind: True})
    with pytest.raises(BoolmodelError, match="5 pages are time points"):
        read_binary(path)
    assert read_binary(path, page=2).binary.shape == (6, 7)


def test_positions_are_not_depths(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        for plane in STACK[:, 0]:
            file.write(plane)
    with pytest.raises(BoolmodelError, match="5 pages are positions"):
        read_volume(path)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"imagej": True, "truncate": True}])
def test_a_stack_is_read_whole_or_not_at_all(path, options):
    tifffile.imwrite(path, STACK[:, 0], metadata={"axes": "ZYX"}, **options)
    same(read_volume(path), STACK[:, 0], strict=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(BoolmodelError, match="damaged"):
        read_volume(path)


FEI = "[Scan]\r\nPixelWidth=2.5e-008\r\nPixelHeight=2.5e-008\r\n[Image]\r\nResolutionY=4\r\n"
TESCAN = b"\xff\x00ImageStripSize=2\r\nPixelSizeX=25.0e-9\r\nPixelSizeY=25.0e-9\r\n"
ZEISS = "0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 25.00 nm\r\n"


@pytest.mark.parametrize(
    ("tag", "rows"),
    [
        ((34682, "s", 0, FEI), 4),
        ((50431, "B", len(TESCAN), TESCAN), 4),
        ((34118, "s", 0, ZEISS), 6),
    ],
)
def test_an_electron_microscope_states_its_data_bar_and_pixel_size(path, monkeypatch, tag, rows):
    tifffile.imwrite(path, GREY, metadata=None, extratags=[tag])
    same(read_image(path), GREY[:rows])
    assert read_pixel_size(path) == pytest.approx(0.025)
    window = np.pad(np.ones((4, 4), bool), ((1, 1), (2, 2)))
    for drawn in window, window[:rows]:
        images.write_image(path.with_suffix(".png"), drawn)
        same(read_binary(path, path.with_suffix(".png"), threshold=9).mask, window[:rows])
        same(load_sample(Sample(path, path.with_suffix(".png")), None, None)[1], window[:rows])
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(BoolmodelError, match="pip install"):
        read_image(path)


def test_a_pixel_size_that_is_not_read_is_noted(path):
    text = "0\r\nAP_PIXEL_SIZE\r\nPixel Size = 25.00 nm\r\n"
    tifffile.imwrite(path, GREY, metadata=None, extratags=[(34118, "s", 0, text)])
    with pytest.warns(Note, match="give --pixel-size"):
        assert read_pixel_size(path) is None


def test_real_electron_micrographs(data):
    assert read_image(data / "formats/tiff/fei-uint16.tif").shape == (442, 512)
    for name, microns in ("fei-uint16", 3.3724), ("digitalmicrograph-int32", 0.168675):
        assert read_pixel_size(data / f"formats/tiff/{name}.tif") == pytest.approx(microns, 1e-5)


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (STACK[:, 0], {}),
        (GREY, {"ome": True}),
        (GREY, {"imagej": True, "metadata": {"unit": "nm"}}),
        (STACK[:, 0], {"imagej": True, "truncate": True}),
        (STACK[:, 0], {"truncate": True}),
        (np.stack([GREY] * 3), {"photometric": "rgb", "metadata": {"axes": "ZYX"}}),
    ],
)
def test_planes_and_metadata_name_the_extra(path, monkeypatch, array, options):
    tifffile.imwrite(path, array, **options)
    monkeypatch.setitem(sys.modules, "tifffile", None)
    for read in read_image, read_volume, read_pixel_size, read_mask:
        with pytest.raises(BoolmodelError, match="pip install"):
            read(path)


def test_a_confocal_stack_from_zeiss(path):
    """LSM stores the channels of a depth in one plane, and a thumbnail after each."""
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    sizes = {"DimensionX": 8, "DimensionY": 6, "DimensionZ": 5, "DimensionChannels": 4}
    sides = {"VoxelSizeX": 2e-7, "VoxelSizeY": 2e-7, "VoxelSizeZ": 1e-6}
    header = {"MagicNumber": 0x0400494C, "StructureSize": info.nbytes, "DimensionTime": 1}
    for key, value in (sizes | sides | header).items():
        info[key] = value
    options = {"metadata": None, "planarconfig": "separate"}
    with tifffile.TiffWriter(path) as file:
        for plane in STACK:
            tag = 34412, "B", info.nbytes, info.tobytes()
            file.write(plane, photometric="minisblack", extratags=[tag], **options)
            file.write(np.zeros((3, 2, 2), np.uint8), photometric="rgb", subfiletype=1, **options)
    same(read_volume(path, channel=1), STACK[:, 1])
    assert scale(path, channel="1", threshold=9) == ((1, 0.2, 0.2), "um")


def test_pixel_size_from_metamorph(path):
    stated = [
        ("state", "bool", "on"),
        ("x", "float", 65),
        ("y", "float", 65),
        ("units", "string", "nm"),
    ]
    properties = "".join(
        f'<prop id="spatial-calibration-{key}" type="{kind}" value="{value}"/>'
        for key, kind, value in stated
    )
    text = f"<MetaData><PlaneInfo>{properties}</PlaneInfo></MetaData>"
    tifffile.imwrite(path, GREY, description=text, software="MetaSeries", metadata=None)
    assert read_pixel_size(path) == pytest.approx(0.065)
