import json
from math import e, exp

import pytest
import torch

from pointuq_edge import Recognizer
from pointuq_edge.training.point_augment import Verdict, augmentor_loss, point_augment_loss
from tests.support import everyday_scans


@pytest.mark.usefixtures("small_encoders", "few_probes")
@pytest.mark.parametrize(
    "choice", [["pointnet"], ["dgcnn"], ["pointconv"], ["pointnet", "--point-augment"]], ids=" ".join
)
def test_a_backbone_trains_exports_and_tells_a_ball_from_a_glass(choice, cli, class_folders, tmp_path):
    budget = ["--points", 64, "--steps", 40, "--batch-size", 8, "--text", "none"]
    assert cli("train", class_folders, "--backbone", *choice, *budget, "--out", tmp_path / "checkpoint").code == 0
    exported = cli("export", tmp_path / "checkpoint", "--out", tmp_path / "bundle", "--json")
    assert exported.code == 0, exported.err
    assert json.loads(exported.out)["label_agreement"] > 0.99
    with Recognizer(tmp_path / "bundle", use_size=False) as robot:
        for name in (pair := ["ball", "wine_glass"]):
            assert [p.ranking[0][0] for p in robot.classify_many(everyday_scans(name, 3, seed=5), pair)] == [name] * 3


def test_point_augment_is_refused_for_an_encoder_that_reads_patches(cli, class_folders, tmp_path):
    assert "--backbone pointnet" in cli("train", class_folders, "--point-augment", "--out", tmp_path / "out").err


def test_the_augmentor_wants_the_loss_to_rise_by_rho():
    plain, wanted = torch.tensor([1.0]), exp(1 / e)
    assert augmentor_loss(plain, torch.tensor([wanted])).item() == pytest.approx(wanted)
    assert augmentor_loss(plain, plain).item() == pytest.approx(1 + 1 - exp(1 - wanted))


def test_the_augmentor_and_the_classifier_each_follow_their_own_loss():
    weight, shift = torch.tensor(2.0, requires_grad=True), torch.tensor(0.0, requires_grad=True)

    def judge(points):
        return Verdict((weight * points).sum(), torch.zeros(1), weight * points)

    point_augment_loss(torch.ones(1), torch.ones(1) + shift, judge).backward()
    assert weight.grad == 2
    assert shift.grad.item() == pytest.approx(2 * (1 - exp(2 - 2 * exp(exp(-2)))), rel=1e-4)
