"""Instruments' own formats, each written here by a library or from its layout."""

import struct
import sys

import mrcfile
import numpy as np
import pydicom
import pytest
import zarr
from matches import result_for
from pylibCZIrw import czi

import tiepoint
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import translation
from tiepoint.algorithms.transform import IDENTITY
from tiepoint.batch.folder import reference_stamp
from tiepoint.batch.plan import Task
from tiepoint.formats.atomic import write_file
from tiepoint.formats.images.writing import image_content
from tiepoint.formats.rasters import limits
from tiepoint.formats.rasters.raster import Axis
from tiepoint.formats.records import Match
from tiepoint.formats.saved_map import SavedMap
from tiepoint.formats.sources import listed_paths, read_source
from tiepoint.formats.warping.rules import Warping
from tiepoint.project.digests import has_digest
from tiepoint.project.inputs import open_input

STACK = np.random.default_rng(0).integers(0, 4000, (3, 2, 40, 50), np.uint16)  # ZCYX


def write_czi(path):
    with czi.create_czi(str(path)) as file:
        for z, channel in np.ndindex(3, 2):
            file.write(STACK[z, channel, ..., None], (7, -3), {"Z": z, "C": channel})
        names = {0: "DAPI", 1: "GFP"}
        file.write_metadata(channel_names=names, scale_x=2e-7, scale_y=3e-7, scale_z=1.5e-6)


def write_zarr(path, version=3):
    units = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    scale = [{"type": "scale", "scale": [1, 1.5, 0.3, 0.2]}]
    pyramid = {
        "axes": [{"name": "c", "type": "channel"}, *units],
        "datasets": [{"path": "0", "coordinateTransformations": scale}],
    }
    fields = {
        "multiscales": [pyramid],
        "omero": {"channels": [{"label": "DAPI"}, {"label": "GFP"}]},
    }
    group = zarr.create_group(
        path, zarr_format=version, attributes={"ome": fields} if version == 3 else fields
    )
    group.create_array("0", data=STACK.swapaxes(0, 1), chunks=(1, 2, 32, 16))


def write_lif(path, attached=""):
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" LUTName="{name}" '
        'NameOfMeasuredQuantity="" Min="0" Max="65535" Unit="" IsLUTInverted="0" BitInc="0" '
        f'BytesInc="{4000 * index}"/>'
        for index, name in enumerate(["DAPI", "GFP"])
    )
    axes = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{count}" Origin="0" '
        f'Length="{(count - 1) * step}" Unit="m" BytesInc="{stride}" BitInc="0"/>'
        for number, count, step, stride in [
            (1, 50, 2e-7, 2),
            (2, 40, 3e-7, 100),
            (3, 3, 15e-7, 8000),
        ]
    )
    images = "".join(
        f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
        f"<Dimensions>{axes}</Dimensions></ImageDescription>{attached}</Image></Data>"
        f'<Memory Size="{STACK.nbytes}" MemoryBlockID="{name}"/></Element>'
        for name in ("left", "right")
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="all">'
        f"<Children>{images}</Children></Element></LMSDataContainerHeader>"
    )
    content = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    for name, pixels in ("left", STACK), ("right", STACK + 1):
        head = struct.pack("<IIBQBI", 0x70, 2 * len(name) + 14, 0x2A, STACK.nbytes, 0x2A, len(name))
        content += head + name.encode("utf-16-le") + pixels.tobytes()
    path.write_bytes(content)


WRITERS = {
    "a.czi": write_czi,
    "a.lif": write_lif,
    "a.zarr": write_zarr,
    "old.zarr": lambda path: write_zarr(path, 2),
}


@pytest.mark.parametrize("small_bytes", [limits.SMALL_BYTES, 0])
@pytest.mark.parametrize("name", WRITERS)
def test_axes_names_and_calibration_are_read_and_written(tmp_path, monkeypatch, name, small_bytes):
    monkeypatch.setattr(limits, "SMALL_BYTES", small_bytes)
    WRITERS[name](tmp_path / name)
    image, target = read_source(tmp_path / name), tmp_path / "out.tif"
    write_file(target, image_content(Warping(IDENTITY, image.grid)(image), target), overwrite=False)
    assert "ome" in read_source(target).metadata
    for each in image, read_source(target):
        assert np.array_equal(each.pixels, np.moveaxis(STACK, 1, 3))
        assert each.page_axes == (Axis("Z", 3, pytest.approx(1.5), "µm"),)
        assert (each.pixel_size, each.unit) == (pytest.approx((0.2, 0.3)), "µm")
        assert each.metadata["channel_names"] == ("DAPI", "GFP")


def test_the_shapes_on_a_lif_are_refused_but_not_its_scale_bar(tmp_path):
    path, target = tmp_path / "a.lif", tmp_path / "out.tif"
    write_lif(path, '<Attachment><Annotation type="8192"/><ROISet/></Attachment>')
    assert "unread" not in read_source(path).metadata
    for shape in '<Annotation type="16"/>', '<ROISingle RoiType="32"/>':
        write_lif(path, f"<Attachment>{shape}</Attachment>")
        with pytest.raises(InputError, match="cannot hold the image's drawn ROIs"):
            image_content(read_source(path), target)


def test_scenes_of_other_sizes_are_read_one_at_a_time(tmp_path):
    colour = STACK[:, 0].transpose(1, 2, 0).astype(np.uint8)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(colour[:20, :30].copy(), scene=0)
        file.write(colour[..., ::-1].copy(), (100, 0), scene=1)
    first = read_source(tmp_path / "a.czi")
    second = first.scenes.read(1)
    assert (first.size, second.is_rgb) == ((30, 20), True)
    assert np.array_equal(second.pixels[0], colour)


def test_a_plates_fields_and_their_labels_are_scenes(tmp_path):
    def describe(path, **fields):
        zarr.create_group(tmp_path / "p.zarr" / path, attributes={"ome": fields})

    describe("", plate={"wells": [{"path": "A/1"}, {"path": "B/2"}]})
    for row, column in "A1", "B2":
        describe(row)
        describe(f"{row}/{column}", well={"images": [{"path": "0"}]})
        write_zarr(tmp_path / "p.zarr" / row / column / "0")
    describe("B/2/0/labels", labels=["cells"])
    write_zarr(labels := tmp_path / "p.zarr/B/2/0/labels/cells")
    fields = zarr.open_group(labels).attrs
    fields["ome"] |= {"image-label": {}}
    plate, out = read_source(tmp_path / "p.zarr"), tmp_path / "out.tif"
    assert plate.scenes.names == ("A/1/0", "B/2/0", "B/2/0/labels/cells")
    saved = SavedMap.of(Match(result_for(translation([0.3, 0])), plate, plate))
    with pytest.raises(InputError, match=r"3 separate images \(A/1/0, B/2/0, "):
        tiepoint.apply_map(saved, plate.path, out)
    for scene, is_copied in ("B/2/0", False), ("B/2/0/labels/cells", True):
        tiepoint.apply_map(saved, plate.path, out, scene=scene, overwrite=True)
        assert np.array_equal(read_source(out).pixels, plate.pixels) == is_copied


def test_an_mrc_map_has_the_spacing_of_the_axes_as_they_are_stored(tmp_path):
    with mrcfile.new(tmp_path / "a.map", STACK[:, 0].astype(">f4")) as file:
        file.voxel_size = 1, 2, 3
        file.header.mapc, file.header.mapr, file.header.maps = 3, 1, 2
    image = read_source(tmp_path / "a.map")
    assert (image.pixel_size, image.unit) == ((3, 1), "Å")
    assert image.page_axes == (Axis("Z", 3, 2, "Å"),)
    assert np.array_equal(image.pixels[..., 0], STACK[:, 0])


def test_dicom_values_are_rescaled_and_its_spacing_is_rows_first(tmp_path):
    file = pydicom.Dataset()
    file.set_pixel_data(STACK[:, 0], "MONOCHROME2", 16)
    file.SOPClassUID = pydicom.uid.CTImageStorage
    file.PixelSpacing, file.SliceThickness = [0.3, 0.2], 2
    file.RescaleSlope, file.RescaleIntercept = 2, -1024
    file.save_as(tmp_path / "IM0001", enforce_file_format=True)
    image = read_source(tmp_path / "IM0001")
    assert (image.pixel_size, image.unit) == ((0.2, 0.3), "mm")
    assert image.page_axes == (Axis("Z", 3, 2, "mm"),)
    assert np.array_equal(image.pixels[..., 0], 2.0 * STACK[:, 0] - 1024)


def test_a_zarr_folder_is_one_input_whose_changes_are_noticed(tmp_path):
    write_zarr(path := tmp_path / "a.zarr")
    assert listed_paths(path) == listed_paths(tmp_path) == [path]
    opened = open_input(path / "zarr.json")
    assert opened.path == path
    assert has_digest(path, opened.digest)
    stamp = reference_stamp(task := Task(path, tmp_path))
    zarr.open(path)["0"][0, 0, 0, 0] += 1
    assert reference_stamp(task) != stamp
    assert not has_digest(path, opened.digest)


def test_a_missing_library_is_named_with_its_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nd2", None)
    (path := tmp_path / "a.nd2").write_bytes(b"\xda\xce\xbe\x0a" + bytes(99))
    with pytest.raises(InputError, match="pip install nd2"):
        tiepoint.match(path, path)


@pytest.mark.parametrize("name", ["a.czi", "a.lif"])
def test_a_cut_file_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match="damaged or incomplete"):
        read_source(path)
