import json
import re
import socket
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from pointuq_edge import PointUQError, Recognizer
from pointuq_edge.runtime.model.folder import DEFAULT_CHECKPOINT
from pointuq_edge.simulation.random_shapes import random_shape
from pointuq_edge.training import loop
from pointuq_edge.training.checkpoint import Checkpoint
from pointuq_edge.training.datasets import simulate
from pointuq_edge.training.options import PretrainOptions, TrainOptions
from pointuq_edge.training.pretrain import pretrain
from pointuq_edge.training.train import train
from tests.support import contents, everyday_scans

SHORT_PRETRAIN = PretrainOptions(shapes=8, views=3, steps=6, batch_size=8)
SHORT_TRAIN = TrainOptions(steps=6, batch_size=8, text="none", fine_tune=True)


def fingerprint(folder):
    return Checkpoint.load(folder).fingerprint()


def interrupt(run, at_step):
    rate_at = loop.Schedule.rate_at

    def rate_or_interrupt(schedule, step):
        if step == at_step:
            raise KeyboardInterrupt
        return rate_at(schedule, step)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(loop.Schedule, "rate_at", rate_or_interrupt)
        run()


@pytest.mark.parametrize("command", ["pretrain", "train"])
def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(
    command, class_folders, tmp_path, capsys, small_encoders
):
    def run(out, seed=0):
        if command == "pretrain":
            pretrain(tmp_path / out, replace(SHORT_PRETRAIN, seed=seed))
        else:
            train(class_folders, tmp_path / "encoder", tmp_path / out, replace(SHORT_TRAIN, seed=seed))

    pretrain(tmp_path / "encoder", SHORT_PRETRAIN)
    run("unbroken")
    run("other_seed", seed=1)
    interrupt(lambda: run("resumed"), at_step=4)
    with pytest.raises(PointUQError, match="differs in seed"):
        run("resumed", seed=1)
    capsys.readouterr()
    run("resumed")
    progress = capsys.readouterr().err
    assert " 4/6 " in progress and " 0/6 " not in progress
    assert fingerprint(tmp_path / "resumed") == fingerprint(tmp_path / "unbroken")
    assert fingerprint(tmp_path / "other_seed") != fingerprint(tmp_path / "unbroken")
    assert not (tmp_path / "resumed.unfinished").exists()


def test_pretraining_brings_unseen_views_of_a_shape_together(tmp_path, small_encoders):
    preprocessing, options = small_encoders, PretrainOptions(shapes=100, views=4, steps=200, batch_size=32)
    unseen = preprocessing.group(
        [sample.points for sample, *_ in simulate([random_shape], 100, 2, preprocessing, [99])]
    )

    def mean_rank_of_the_other_view(options):
        pretrain(tmp_path / "encoder", options)
        with torch.no_grad():
            inputs = map(torch.from_numpy, unseen.values())
            features = Checkpoint.load(tmp_path / "encoder").backbone.encoder(*inputs).main
        features = torch.nn.functional.normalize(features - features.mean(dim=0))
        similarity = features[::2] @ features[1::2].T
        return (similarity > similarity.diag()[:, None]).float().sum(dim=1).mean()

    untaught = replace(options, shapes=16, steps=30, learning_rate=0)  # enough for the norms' statistics to settle
    assert mean_rank_of_the_other_view(options) < 0.8 * mean_rank_of_the_other_view(untaught)


def test_a_trained_and_exported_model_knows_its_classes(other_model):
    with Recognizer(other_model.bundle) as robot:
        assert robot.base_classes == ["ball", "box", "wine_glass"]
        for name in robot.base_classes:
            assert [p.ranking[0][0] for p in robot.classify_many(everyday_scans(name, 3, seed=5))] == [name] * 3


def test_the_encoder_is_frozen_unless_fine_tuning_is_asked_for(other_model, class_folders, tmp_path):
    def unchanged(folder):
        start, end = (Checkpoint.load(f).backbone.state_dict() for f in (DEFAULT_CHECKPOINT, folder))
        return [torch.equal(start[name], end[name]) for name in start]

    train(class_folders, DEFAULT_CHECKPOINT, tmp_path / "tuned", replace(SHORT_TRAIN, keep_frame=True))
    assert all(unchanged(other_model.checkpoint))
    assert not any(unchanged(tmp_path / "tuned"))
    assert Checkpoint.load(tmp_path / "tuned").preprocessing.keep_frame


def test_the_text_projection_takes_each_name_to_its_class(cli, class_folders, tmp_path):
    names = ["Ball", "box", "wine glass", "teapot"]
    np.savez(tmp_path / "words.npz", names=names, vectors=np.random.default_rng(0).normal(size=(4, 20)))
    result = cli(
        *("train", class_folders, "--text", tmp_path / "words.npz", "--out", tmp_path / "out"),
        *("--steps", 60, "--batch-size", 8, "--learning-rate", 0.01, "--json"),
    )
    assert json.loads(result.out)["held_out_accuracy"] == 1
    knowledge = Checkpoint.load(tmp_path / "out").knowledge
    assert knowledge.class_probabilities(np.stack([knowledge.text_vector(n) for n in names[:3]])).diagonal().min() > 0.8
    assert knowledge.text_vector("teapot") is not None


def test_a_folder_of_other_files_is_never_replaced(class_folders):
    before = contents(class_folders)
    with pytest.raises(PointUQError, match="already holds 'ball'"):
        train(class_folders, DEFAULT_CHECKPOINT, class_folders, SHORT_TRAIN)
    assert contents(class_folders) == before


@pytest.mark.parametrize("device", ["cuda:99", "mps", "gpu"])
def test_a_missing_device_is_an_error_and_not_the_cpu(device, tmp_path):
    with pytest.raises(PointUQError, match=device):
        pretrain(tmp_path / "out", SHORT_PRETRAIN, device)


@pytest.fixture(scope="module")
def under_torchrun(class_folders, tmp_path_factory):
    """Each command's arguments and output. torchrun forks its workers here, so PyTorch is imported only once."""
    folder, brief = tmp_path_factory.mktemp("two"), ["--steps", "6", "--batch-size", "8", "--json", "--out"]
    own = {"pretrain": ["--shapes", "8", "--views", "3"], "train": [str(class_folders), "--text", "none"]}
    arguments = {command: [command, *own[command], *brief] for command in own}
    script = ["import torch._dynamo, torch.distributed.run, pointuq_edge.training.train"]
    for command in own:
        torchrun = ["--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--start-method", "fork"]
        with socket.create_server(("127.0.0.1", 0)) as probe:
            torchrun += ["--master-port", str(probe.getsockname()[1])]
        torchrun += ["--run-path", find_spec("pointuq_edge.__main__").origin]
        script.append(f"torch.distributed.run.main({[*torchrun, *arguments[command], str(folder / command)]})")
    printed = subprocess.check_output([sys.executable, "-c", "\n".join(script)], timeout=200, text=True)
    results = map(json.loads, re.findall(r"\{.*?\}", printed, re.DOTALL))
    return {name: (arguments[name], folder / name, result) for name, result in zip(own, results, strict=True)}


@pytest.mark.parametrize("command", ["pretrain", "train"])
def test_two_processes_train_one_model_between_them(command, under_torchrun, tmp_path, cli):
    arguments, out, printed = under_torchrun[command]
    assert printed["checkpoint"] == str(out)
    assert Checkpoint.load(out).recipe[command]["processes"] == 2

    # The first process draws the batches that a lone one does, so only the second's gradients set the two apart.
    cli(*arguments, tmp_path / "one")
    two, one = (parameters_to_vector(Checkpoint.load(f).model.parameters()) for f in (out, tmp_path / "one"))
    assert (two - one).abs().mean() > 1e-4


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_both_commands_run_on_cuda(class_folders, tmp_path):
    pretrain(tmp_path / "encoder", SHORT_PRETRAIN, "cuda")
    train(class_folders, tmp_path / "encoder", tmp_path / "model", SHORT_TRAIN, "cuda")
    assert torch.cuda.max_memory_allocated() > 0
    assert Checkpoint.load(tmp_path / "model").knowledge.classes == ["ball", "box", "wine_glass"]
