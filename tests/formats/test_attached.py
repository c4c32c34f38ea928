"""What instruments attach to an image goes to its output, or is refused by name."""

import struct
import zlib

import numpy as np
import pydicom
import pytest
import tifffile
from matches import result_for
from pylibCZIrw import czi
from roifile import ROI_TYPE, ImagejRoi

import tiepoint
from tiepoint.algorithms.matrices import translation
from tiepoint.formats.rasters import limits
from tiepoint.formats.records import Match
from tiepoint.formats.saved_map import SavedMap

FRAMES = np.random.default_rng(0).integers(0, 4000, (2, 40, 50), np.uint16)


def shifted(path, name="out.tif"):
    """By (3.25, 2): whole pixels for what is copied."""
    image = tiepoint.read_source(path)
    saved = SavedMap.of(Match(result_for(translation([3.25, 2])), image, image))
    return tiepoint.apply_map(saved, path, path.with_name(name), overwrite=True)[0]


def overlay_of(path):
    overlay = tiepoint.read_source(path).metadata["imagej_rois"]["Overlays"]
    return list(map(ImagejRoi.frombytes, overlay))


def series_of(path):
    with tifffile.TiffFile(path) as tiff:
        return {each.name: each.asarray() for each in tiff.series}


def test_dicom_overlays_are_laid_at_their_origin_and_frame(tmp_path):
    file = pydicom.Dataset()
    file.set_pixel_data(FRAMES, "MONOCHROME2", 16)
    file.SOPClassUID = pydicom.uid.CTImageStorage
    for group in 0x6000, 0x6002:
        fields = {0x10: 2, 0x11: 8, 0x100: 1, 0x50: [6, 0], 0x3000: bytes([0b101, 0])}
        for element, value in fields.items():
            file.add_new((group, element), {0x50: "SS", 0x3000: "OB"}.get(element, "US"), value)
    file.add_new((0x6002, 0x51), "US", 2)
    file.add_new((0x6002, 0x1500), "LO", "lesion")
    file.save_as(path := tmp_path / "a.dcm", enforce_file_format=True)
    written = series_of(shifted(path))
    assert np.argwhere(written["Overlay 6000"]).tolist() == [[7, 4]]
    assert np.argwhere(written["lesion"]).tolist() == [[1, 7, 4]]
    assert series_of(shifted(tmp_path / "out.tif", "again.tif")).keys() == written.keys()
    with pytest.raises(tiepoint.InputError, match="Overlay 6000, lesion"):
        shifted(path, "out.fits")


def write_czi(path, pixels, attached=(), shapes="", corner=(0, 0)):
    with czi.create_czi(str(path)) as file:
        file.write(pixels, corner)
    content, entries = bytearray(path.read_bytes()), b""

    def segment(name, body):
        content.extend(struct.pack("<16sqq", name, len(body), len(body)) + body)

    if shapes:
        layers = f"<Layers><Layer><Elements>{shapes}</Elements></Layer></Layers>"
        xml = f"<ImageDocument><Metadata>{layers}</Metadata></ImageDocument>".encode()
        content[92:100] = struct.pack("<q", len(content))
        segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml)
    for name, kind, data in attached:
        entries += (entry := struct.pack("<2s10xq20x8s80s", b"A1", len(content), kind, name))
        segment(b"ZISRAWATTACH", struct.pack("<i12x128s112x", len(data), entry) + data)
    content[104:112] = struct.pack("<q", len(content))
    segment(b"ZISRAWATTDIR", struct.pack("<i252x", len(attached)) + entries)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("small_bytes", [limits.SMALL_BYTES, 0])
def test_a_czis_label_times_and_events_are_kept(tmp_path, monkeypatch, small_bytes):
    monkeypatch.setattr(limits, "SMALL_BYTES", small_bytes)
    label = FRAMES[:, :9, :7].astype(np.uint8)[[0, 1, 0]].transpose(1, 2, 0).copy()
    attached = [
        (b"SlidePreview", b"CZI", write_czi(tmp_path / "label.czi", label).read_bytes()),
        (b"TimeStamps", b"CZTIMS", struct.pack("<iidd", 24, 2, 0.5, 1.75)),
        (b"EventList", b"CZEVL", struct.pack("<iiidii5s", 33, 1, 25, 1.5, 2, 5, b"spot")),
        (b"Profile", b"Zip-Comp", b"abc"),
    ]
    out = shifted(write_czi(tmp_path / "a.czi", FRAMES[0, ..., None], attached))
    assert np.array_equal(series_of(shifted(out, "again.tif"))["SlidePreview"], label)
    for text in "TimeStamps: 0.5 s, 1.75 s", "bleach start at 1.5 s spot", "Base64 YWJj":
        assert text in tifffile.tiffcomment(out)


def test_a_czis_molecules_are_refused_but_not_its_thumbnail(tmp_path):
    pixels = FRAMES[0, ..., None]
    path = write_czi(tmp_path / "a.czi", pixels, [(b"Thumbnail", b"JPG", b"...")])
    assert tiepoint.read_source(shifted(path, "out.png")).size == (50, 40)
    with pytest.raises(tiepoint.InputError, match="attachment “Molecules”"):
        shifted(write_czi(tmp_path / "b.czi", pixels, [(b"Molecules", b"CZPML", b"...")]))


def czi_shape(kind, more="", **geometry):
    numbers = "".join(f"<{key}>{value}</{key}>" for key, value in geometry.items())
    return f'<{kind} Id="7"><Attributes>{more}</Attributes><Geometry>{numbers}</Geometry></{kind}>'


def test_the_shapes_on_a_czi_follow_the_map(tmp_path):
    shapes = [
        czi_shape(
            "Rectangle", "<Name>cell</Name><Font>Arial</Font>", Left=10, Top=5, Width=8, Height=4
        ),
        czi_shape("Ellipse", CenterX=14, CenterY=7, RadiusX=4, RadiusY=2),
        czi_shape("Polygon", Points="10,5 18,5 18,9"),
        czi_shape("Line", X1=10.5, Y1=5.5, X2=18.5, Y2=9.5),
        czi_shape("ScaleBar", X1=1, Y1=1, X2=9, Y2=1),
    ]
    out = shifted(write_czi(tmp_path / "a.czi", FRAMES[0, ..., None], shapes="".join(shapes)))
    rois = overlay_of(out)
    assert [roi.name for roi in rois] == ["cell", "Ellipse 7", "Polygon 7", "Line 7"]
    for corners in map(ImagejRoi.coordinates, rois):
        assert [*corners.min(0), *corners.max(0)] == pytest.approx([13.25, 7, 21.25, 11])
    text = tifffile.tiffcomment(out)
    assert ("Arial" in text, "CenterX" in text) == (True, False)


@pytest.mark.parametrize(
    ("shape", "corner"),
    [
        (czi_shape("Bezier", Points="1,1 5,1 5,5"), (0, 0)),
        (czi_shape("Circle", CenterX=9, CenterY=9), (0, 0)),
        (czi_shape("Polygon", "<Rotation>30</Rotation>", Points="1,1 5,1 5,5"), (0, 0)),
        (czi_shape("Polygon", Points="1,1 5,1 5,5"), (70, -3)),
    ],
)
def test_a_shape_on_a_czi_whose_outline_is_in_doubt_is_refused(tmp_path, shape, corner):
    path = write_czi(tmp_path / "a.czi", FRAMES[0, ..., None], shapes=shape, corner=corner)
    with pytest.raises(
        tiepoint.InputError, match=f"cannot hold .* shape “{shape.split()[0][1:]} 7”"
    ):
        shifted(path)


def variant(name, value):
    if isinstance(value, dict):
        return f"<{name}>{''.join(variant(*each) for each in value.items())}</{name}>"
    kind = {int: "lx_int32", float: "double", str: "CLxStringW"}[type(value)]
    return f'<{name} runtype="{kind}" value="{value}"/>'


def write_nd2(path, rois=(), masked=False, **other_fields):
    """Two time points. The second may have an object 7 of 3 × 2 pixels at (10, 20)."""
    sizes = {"uiWidth": 50, "uiWidthBytes": 100, "uiHeight": 40, "uiComp": 1, "uiSequenceCount": 2}
    planes = {"uiCount": 1, "sPlaneNew": {"a0": {"pFluorescentProbe": {"m_sName": "GFP"}}}}
    times = {"uiCount": 2, "dStart": 0.0, "dPeriod": 500.0, "dDuration": 0.0}
    listed = {f"Global_{i}": roi for i, roi in enumerate(rois)}
    fields = {
        "ImageAttributesLV": sizes | {"uiBpcInMemory": 16, "uiBpcSignificant": 16},
        "ImageMetadataSeqLV|0": {"bCalibrated": 1, "dCalibration": 0.5, "sPicturePlanes": planes},
        "ImageMetadataLV": {"eType": 1, "uLoopPars": times},
        "CustomData|RoiMetadata_v1": {"RoiMetadata_v1": {"Global_Size": len(rois)} | listed},
    }
    chunks = {f"ImageDataSeq|{i}": bytes(8) + frame.tobytes() for i, frame in enumerate(FRAMES)}
    chunks["CustomData|AcqTimesCache"] = struct.pack("<dd", 250, 875)
    if masked:
        layer = {"BinaryItem": {"FileTag": "Mask", "Name": "nuclei"}}
        fields["CustomDataVar|BinaryMetadata_v1"] = {"BinaryMetadata_v1": layer}
        runs = [3, 50, 40, 1, 0, 0, 0, 7, 0, 0, 0, 0, 0, 2, 0, 0, 20, 1, 10, 3, 21, 1, 10, 3]
        chunks["CustomDataSeq|Mask|1"] = bytes(4) + zlib.compress(np.array(runs, "<u4").tobytes())
    fields |= other_fields
    chunks |= {key: variant("variant", value).encode() for key, value in fields.items()}

    def chunk(name, data):
        return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data)) + name + data

    content, places = chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, data in chunks.items():
        places += f"{name}!".encode() + struct.pack("<QQ", len(content), len(data))
        content += chunk(f"{name}!".encode().ljust(4072, b"\0"), data)
    places += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(content))
    path.write_bytes(content + chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", places))
    return path


def nd2_roi(number, shape, **more):
    place = {"CenterX": -0.2, "CenterY": 0.5, "BoxShape": {"SizeX": 0.4, "SizeY": 0.2}} | more
    info = {"ShapeType": shape, "InterpType": 4, "Label": "spot"}
    return {"Id": number, "Info": info, "AnimParams_Size": 1, "AnimParams_0": place}


def test_an_nd2s_rois_and_binary_layers_follow_the_map(tmp_path):
    path = write_nd2(tmp_path / "a.nd2", [nd2_roi(1, 3), nd2_roi(2, 2)], masked=True)
    assert np.array_equal(tiepoint.read_source(path).pixels[..., 0], FRAMES)
    expected = np.zeros_like(FRAMES)
    expected[1, 22:24, 13:16] = 7
    out = shifted(path)
    assert np.array_equal(series_of(out)["nuclei"], expected)
    assert "Time [s]: 0.25, 0.875" in tifffile.tiffcomment(out)
    box, point = overlay_of(out)
    assert (box.name, point.roitype) == ("spot (stimulation)", ROI_TYPE.POINT)
    corners = box.coordinates()
    assert [*corners.min(0), *corners.max(0)] == [18.25, 30, 28.25, 34]
    assert point.coordinates().tolist() == [[22.75, 31.5]]


@pytest.mark.parametrize(
    ("roi", "name"),
    [(nd2_roi(5, 11), "ring ROI 5"), (nd2_roi(6, 4, RotationZ=1.0), "ellipse ROI 6")],
)
def test_an_nd2_roi_whose_outline_is_in_doubt_is_refused(tmp_path, roi, name):
    with pytest.raises(tiepoint.InputError, match=name):
        shifted(write_nd2(tmp_path / "a.nd2", [roi]))


def test_an_nd2_whose_frame_log_is_damaged_is_read_but_not_written_without_it(tmp_path):
    log = {"CustomDataVar|CustomDataV2_0": {"CustomTagDescription_v1.0": {"Tag0": {"ID": "X"}}}}
    path = write_nd2(tmp_path / "a.nd2", [nd2_roi(5, 11)], **log)
    assert np.array_equal(tiepoint.read_source(path).pixels[..., 0], FRAMES)
    with pytest.raises(tiepoint.InputError, match=r"frame log.*ring ROI 5"):
        shifted(path)


@pytest.mark.parametrize("step", [2.5, 0.0])
def test_an_nd2s_slices_have_a_step_only_if_it_states_one(tmp_path, step):
    slices = {"uiCount": 2, "dZStep": step, "dZLow": 0.0, "dZHigh": step, "dZHome": 0.0, "iType": 4}
    path = write_nd2(tmp_path / "a.nd2", ImageMetadataLV={"eType": 4, "uLoopPars": slices})
    assert tiepoint.read_source(path).page_axes[0][:3] == ("Z", 2, step or None)
