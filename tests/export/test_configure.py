import json
import shutil
from dataclasses import replace

import pytest

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.config import Config
from pointuq_edge.config.segmenting import Segmenting
from pointuq_edge.export.configure import configure
from pointuq_edge.runtime.model.bundle import BUNDLE_FORMAT, CONFIG, Bundle
from pointuq_edge.runtime.model.folder import CHECKSUMS, DEFAULT_BUNDLE
from tests.segment.test_built_in import THREE, frame_of


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")


def with_settings(bundle, settings):
    (bundle / CONFIG).write_text(json.dumps(settings))
    BUNDLE_FORMAT.seal(bundle, json.loads((bundle / "bundle.json").read_text()))
    return Bundle.load(bundle)


def test_the_shipped_bundle_holds_the_defaults(bundle):
    configure(bundle, Config())
    for name in (CONFIG, CHECKSUMS):
        remedy = "run python -m pointuq_edge.export.configure"
        assert (bundle / name).read_text() == (DEFAULT_BUNDLE / name).read_text(), remedy
    loaded = Bundle.load(DEFAULT_BUNDLE)
    assert loaded.config == Config(loaded.knowledge.settings)


def test_the_robot_takes_its_numbers_from_the_bundle(bundle):
    configure(bundle, Config(segmenting=Segmenting(least_objectness=1.1)))
    cloud = replace(frame_of(THREE).cloud(), rgb=None)
    with Recognizer(bundle) as strict, Recognizer() as usual:
        assert (len(strict.detect(cloud)), len(usual.detect(cloud))) == (0, 3)


def test_a_missing_setting_takes_its_default_and_an_unknown_one_is_refused(bundle):
    config = with_settings(bundle, {"segmenting": {"facet_points": [30]}}).config
    assert config == Config(config.scoring, segmenting=Segmenting(facet_points=(30,)))
    with pytest.raises(PointUQError, match="no setting 'speed'"):
        with_settings(bundle, {"tracking": {"speed": 1}})
