"""The LSTM and the TCN: what they learn, and that NumPy runs them as torch does."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

from cagewatch.behavior.tracks import Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.learning.frames.dataset import Dataset, Example, Task, signalled
from cagewatch.learning.frames.decoder import ScoreDecoder, f1_scores
from cagewatch.learning.frames.model import FrameModel, load_frame_model
from cagewatch.learning.frames.scorers import fit
from cagewatch.learning.frames.signals import Senses, Signalled
from cagewatch.learning.frames.training import train
from cagewatch.learning.networks.crops import Crops
from cagewatch.learning.networks.running import Scaling

KINDS, CAUSAL = ["lstm", "bilstm", "tcn"], ["lstm", "tcn"]
MEMORY, SIGNALS, LAG = 16, 4, 1
PIXELS = Senses(unit="px")


@pytest.fixture(scope="module")
def torch(lacking):
    try:
        return import_module("torch")
    except ImportError:
        lacking("torch is not installed; see docs/development.md")


@pytest.fixture
def training(torch, monkeypatch):
    """With small batches, for speed."""
    module = import_module("cagewatch.learning.networks.training")
    monkeypatch.setattr(module, "BATCH_ROWS", 512)
    return module


@pytest.fixture
def untrained(torch, training):
    """Call for a network of random weights, in torch and in NumPy."""

    def make(kind, signals=SIGNALS):
        torch.manual_seed(0)
        layers = training.Layers(kind, 2 * signals, 2, MEMORY)
        for weight in layers.parameters():
            weight.data *= 2  # So that the far past still shows.
        scaling = Scaling(np.full(signals, 0.5, np.float32), np.full(signals, 2, np.float32))
        return layers, training.exported(layers, kind, MEMORY, scaling)

    return make


def noise(ticks, animals=2, seed=0):
    random = np.random.default_rng(seed)
    values = random.standard_normal((ticks, animals, SIGNALS), np.float32)
    values[random.random(values.shape) < 0.1] = np.nan
    return values


def example(values, truth):
    """With a frame for each tick."""
    ticks = np.arange(len(values))
    signals = Signalled(ticks / 10, values, np.ones(values.shape[:2], bool), ticks)
    return Example("", "", ticks, ticks / 10, signals, truth, np.ones(len(ticks), bool))


def echoes(lengths, task, seed=0):
    """The first behavior follows the first signal late; the second, rarer, is the second signal's peaks."""
    examples = []
    for index, ticks in enumerate(lengths):
        values = noise(ticks, 1 + index % 2, seed + index)
        if not task.per_animal:
            values[:] = values[:, :1]
        late = np.concatenate([np.zeros_like(values[:LAG]), values])[:ticks, :, 0] > 0
        peak = values[..., 1] > 1
        truth = np.dstack([late & ~peak, peak, ~late & ~peak] if task.exclusive else [late, peak])
        values[..., 2], values[..., 3] = np.nan, 7
        examples.append(example(values * 100 + 1000, truth if task.per_animal else truth[:, :1]))
    return Dataset(examples, Senses(), task)


EXCLUSIVE = Task(("late", "peak", "idle"), exclusive=True, per_animal=False)
OVERLAPPING = Task(("late", "peak"), exclusive=False, per_animal=True)


@pytest.mark.parametrize("kind", KINDS)
def test_numpy_gives_what_torch_does(kind, untrained, torch):
    layers, network = untrained(kind)
    values = noise(100 if kind == "tcn" else MEMORY)
    expected = layers(torch.from_numpy(network.scaling.inputs(values))).detach().numpy()
    np.testing.assert_allclose(network.start()(values), expected, atol=1e-4, rtol=1e-4)


def test_far_into_a_recording_an_lstm_gives_what_torch_does_on_a_crop(untrained, torch):
    layers, network = untrained("lstm")
    values = noise(10 * MEMORY)
    odds, inputs = network.start()(values), torch.from_numpy(network.scaling.inputs(values))
    for start in range(0, 9 * MEMORY, MEMORY // 2):
        expected = layers(inputs[start : start + MEMORY]).detach().numpy()[MEMORY // 2 :]
        np.testing.assert_allclose(odds[start + MEMORY // 2 : start + MEMORY], expected, atol=1e-4)


@pytest.mark.parametrize("kind", CAUSAL)
def test_steps_of_any_size_give_the_batch_result(kind, untrained):
    network, values = untrained(kind)[1], noise(200)
    for cuts in (range(1, 200), np.unique(np.random.default_rng(0).integers(1, 200, 15))):
        stepped = np.concatenate([*map(network.start(), np.split(values, cuts))])
        np.testing.assert_allclose(stepped, network.start()(values), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_tick_bears_on_its_own_animal_within_the_memory_and_on_no_more(kind, untrained):
    network, values, at = untrained(kind)[1], noise(3000), 1020
    changed = values.copy()
    changed[at, 0] = 1e30
    difference = abs(network.start()(changed) - network.start()(values)).max(axis=2)
    ticks, animals = np.nonzero(difference > 1e-6)
    assert not animals.any()
    assert at + MEMORY // 2 <= ticks.max() < at + MEMORY
    assert ticks.min() == at if network.causal else at - MEMORY < ticks.min() <= at - MEMORY // 2


@pytest.mark.parametrize("kind", CAUSAL)
def test_running_holds_no_more_memory_as_it_goes(kind, untrained):
    step, values, held = untrained(kind)[1].start(), noise(10), []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(100):
            step(values)
        snapshot = tracemalloc.take_snapshot()
        arrays = snapshot.filter_traces([tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)])
        held.append(sum(trace.size for trace in arrays.traces))
    tracemalloc.stop()
    assert 0 < held[1] <= held[0]


@pytest.mark.parametrize("task", [EXCLUSIVE, OVERLAPPING], ids=["exclusive", "overlapping"])
@pytest.mark.parametrize("kind", KINDS)
def test_what_is_learned_from_short_clips_holds_for_twenty_minutes(kind, task, training):
    network = fit(echoes([1, 5, *[30] * 40, 300], task), kind, 0)
    assert network.memory == 8
    (long,) = echoes([12_000], task, seed=1000).examples
    odds = network.start()(long.signals.values)[-2000:, 0]
    found = odds == odds.max(axis=1, keepdims=True) if task.exclusive else odds > 0
    assert f1_scores(long.truth[-2000:, 0], found).min() > 0.8


def test_the_seed_alone_decides_the_weights(training, torch, monkeypatch):
    monkeypatch.setattr(training, "FEWEST_STEPS", 20)
    dataset, state = echoes([30] * 4, EXCLUSIVE), torch.get_rng_state()
    first, again, other = (fit(dataset, "lstm", seed).weights["0.last.weight"] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()
    assert torch.equal(state, torch.get_rng_state())


def test_the_loss_weighs_rare_behaviors_and_hard_ticks_more(training, torch):
    exclusive = training.class_weights(np.array([90, 10, 0]), 100, True)
    np.testing.assert_allclose(exclusive, [[0, 0, 0], [5 / 6, 2.5, 0]], rtol=1e-6)
    overlapping = training.class_weights(np.array([10, 0]), 100, False)
    np.testing.assert_allclose(overlapping, [[5 / 6, 1], [2.5, 0]], rtol=1e-6)
    odds, truth = torch.tensor([[0.2, 0.7, 0.1]]).log(), torch.tensor([[0.0, 1, 0]])
    loss = training.focal_loss(odds, truth, torch.from_numpy(exclusive), True)
    assert loss.item() == pytest.approx(2.5 * 0.3 * -np.log(0.7), rel=1e-5)
    odds, truth = torch.tensor([[0.7, 0.2]]).logit(), torch.tensor([[1.0, 0]])
    loss = training.focal_loss(odds, truth, torch.from_numpy(overlapping), False)
    assert loss.item() == pytest.approx(2.5 * 0.3 * -np.log(0.7) + 0.2 * -np.log(0.8), rel=1e-5)


def test_only_labelled_ticks_are_learned_from_and_set_the_scaling():
    (whole,) = echoes([400], EXCLUSIVE).examples
    labelled = whole.frame < 50
    whole.signals.values[~labelled] = 1e6
    whole.truth[:] = np.where(labelled[:, None, None], [True, False, False], [False, True, False])
    crops = Crops(Dataset([replace(whole, labelled=labelled)], Senses(), EXCLUSIVE), 0)
    np.testing.assert_allclose(crops.scaling.mean, [1000, 1000, np.nan, 1700], atol=50)
    batch = crops.batch(20, 32)
    learned = batch.shares.any(axis=2)
    assert learned.any(axis=0).all() and (batch.truth[learned] == [1, 0, 0]).all()
    steady = batch.inputs[learned][:, 0, 3]
    assert 0.05 < steady.std() < 0.2  # The noise.
    with pytest.raises(InputError, match="No animal is seen"):
        Crops(Dataset([replace(whole, labelled=labelled & False)], Senses(), EXCLUSIVE), 0)


def test_without_torch_training_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for name in ("training", "layers"):
        monkeypatch.delitem(sys.modules, f"cagewatch.learning.networks.{name}", raising=False)
    with pytest.raises(InputError, match=r"needs torch.*pip install 'cagewatch\[deep\]'"):
        fit(echoes([30], EXCLUSIVE), "tcn", 0)


def walk():
    """Frames, times and signals of a centre that is now and then lost."""
    steps = np.random.default_rng(0).standard_normal((300, 1, 2)) @ [1, 1j]
    centre = np.where(abs(steps) < 1.5, steps.cumsum(axis=0), np.nan)
    return signalled([Tracks.of(Layout("", ("0",)), np.arange(300) / 30, centre)], PIXELS)


def test_a_whole_model_with_unknown_signals_comes_back_from_its_file(training, monkeypatch, tmp_path):
    monkeypatch.setattr(training, "FEWEST_STEPS", 20)
    frame, time_s, signals = walk()
    truth = np.stack([time_s % 2 < 1, time_s % 3 < 1], axis=1)[:, None]
    examples = [Example(name, name, frame, time_s, signals, truth, frame >= 0) for name in "ab"]
    model = train(Dataset(examples, PIXELS, OVERLAPPING), "lstm")
    (path := tmp_path / "model.cagewatch").write_bytes(model.to_bytes())
    before, after = (each.start().judge(signals).probabilities for each in (model, load_frame_model(path)))
    assert np.isnan(signals.values).any() and np.nanstd(before) > 0
    np.testing.assert_array_equal(before, after)


@pytest.fixture
def saved(untrained, tmp_path):
    """Call for a model, its file and the signals of a walk."""

    def save(kind, **changes):
        signals = walk()[2]
        network = replace(untrained(kind, signals.values.shape[2])[1], **changes)
        model = FrameModel(PIXELS, OVERLAPPING, network, ScoreDecoder((0.0, 0.0)), "")
        (path := tmp_path / f"{kind}.cagewatch").write_bytes(model.to_bytes())
        return model, path, signals

    return save


def test_a_saved_network_gives_the_same_without_importing_torch(saved):
    paths = []
    for kind in KINDS:
        model, path, signals = saved(kind)
        before, after = (
            each.start().judge(signals).probabilities for each in (model, load_frame_model(path))
        )
        assert np.nanstd(before) > 0 and np.array_equal(before, after, equal_nan=True)
        paths.append(path)
    code = """if True:
        import sys
        from cagewatch.learning.frames.model import load_frame_model
        from cagewatch.learning.frames.signals import blank
        for model in map(load_frame_model, sys.argv[1:]):
            model.start().update(blank(model.senses))
            print(model.scorer.kind)
        print("torch" in sys.modules)"""
    printed = subprocess.check_output([sys.executable, "-c", code, *paths], text=True)
    assert printed.split() == [*KINDS, "False"]


@pytest.mark.parametrize("changes", [{"memory": 2**40}, {"memory": 2 * MEMORY}, {"weights": {}}])
def test_a_damaged_network_is_refused(saved, changes):
    with pytest.raises(InputError, match="is damaged"):
        load_frame_model(saved("tcn", **changes)[1])
