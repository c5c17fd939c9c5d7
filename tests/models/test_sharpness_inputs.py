"""`fs.sharpness` on the models and data of a training loop, against the dense float64 Hessian."""

import copy
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from dense_oracle import dense_hessian, top_eigenvalue
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

import funcspace as fs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error:Using a target size")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def mlp(outputs=1, middle=None):
    return nn.Sequential(nn.Linear(3, 4), middle or nn.Tanh(), nn.Linear(4, outputs)).double()


def data(n=11):
    return torch.randn(n, 3).double(), torch.randn(n).double()


def loader(*arrays, batch_size=4, **options):
    return DataLoader(TensorDataset(*arrays), batch_size, **options)


def exactly(value):
    return pytest.approx(value, rel=1e-9)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("batch_size", [1, 4, 11])
def test_a_loader_gives_the_hessian_of_all_its_samples(batch_size, shuffle):
    model, (X, y) = mlp(), data()
    batches = loader(X.float(), y, batch_size=batch_size, shuffle=shuffle)
    expected = exactly(top_eigenvalue(model, X.float().double(), y))
    assert fs.sharpness(model, batches).value == expected
    assert fs.sharpness(model, list(batches), batch_size=3).value == expected


def test_a_loaders_randomness_is_replayed_and_then_given_back():
    def jitter(samples):
        X, y = torch.utils.data.default_collate(samples)
        return X + torch.randn(3) + random.random() + np.random.rand(), y  # noqa: NPY002

    own = torch.Generator().manual_seed(3)
    batches = loader(*data(), shuffle=True, drop_last=True, generator=own, collate_fn=jitter)
    model, states = mlp(), (own.get_state(), random.getstate())
    top = fs.sharpness(model, batches)
    assert torch.equal(own.get_state(), states[0]) and random.getstate() == states[1]
    torch.manual_seed(0)
    X, y = map(torch.cat, zip(*batches, strict=True))
    assert top.value == exactly(top_eigenvalue(model, X, y))


def test_a_loader_that_cannot_be_replayed_is_refused():
    rng, (X, y) = np.random.default_rng(0), data()
    batches = loader(X, y, collate_fn=lambda _: (rng.normal(size=(4, 3)), y[:4]))
    with pytest.raises(ValueError, match="changed between two passes"):
        fs.sharpness(mlp(), batches)


class TwoInputs(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(5, 3, sparse=True), mlp(2)

    def forward(self, x, ids, keep=None):
        hidden = self.head(x + self.table(ids))
        return {"logits": hidden if keep is None else hidden.masked_fill(~keep, 0), "x": x}


class Packed(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, batch):
        return self.inner(**batch) if isinstance(batch, dict) else self.inner(*batch)


def on_logits(output, y):
    return F.cross_entropy(output["logits"], y)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("batch_size", [None, 4])
def test_several_inputs_and_a_dict_output(packed, batch_size):
    model, x, y = TwoInputs().double(), data()[0], torch.randint(2, (11,))
    inputs = {"x": x, "ids": torch.randint(5, (11,)), "keep": torch.rand(11, 2) < 0.8}
    oracle = Packed(copy.deepcopy(model))
    oracle.inner.table.sparse = False
    expected = exactly(top_eigenvalue(oracle, inputs, y, on_logits))
    rows = [{"labels": y[i]} | {key: part[i] for key, part in inputs.items()} for i in range(11)]
    forms = [
        (inputs, y),
        ({key: part.tolist() for key, part in inputs.items()}, y.tolist()),
        (tuple(part.numpy() for part in inputs.values()), y),
        (loader(*inputs.values(), y, batch_size=6),),
        (DataLoader(rows, 6),),
    ]
    for form in forms:
        top = fs.sharpness(
            Packed(model) if packed else model, *form, loss=on_logits, batch_size=batch_size
        )
        assert top.value == expected


def test_a_dict_output_needs_a_loss_that_reads_it():
    inputs = data()[0], torch.randint(5, (11,))
    for loss in (None, nn.CrossEntropyLoss()):
        with pytest.raises(ValueError, match="a dict .*out\\['logits'\\]"):
            fs.sharpness(TwoInputs().double(), inputs, torch.randint(2, (11,)), loss=loss)


WEIGHTS = torch.tensor([0.2, 1.0, 5.0]).double()
CLASS_LOSSES = {
    "weights": nn.CrossEntropyLoss(WEIGHTS),
    "ignored": nn.CrossEntropyLoss(),
    "smoothed": nn.CrossEntropyLoss(WEIGHTS, label_smoothing=0.1),
    "sum": nn.CrossEntropyLoss(WEIGHTS, reduction="sum"),
    "nll": lambda out, y: F.nll_loss(out.log_softmax(1), y, WEIGHTS),
    "selected": lambda out, y: F.cross_entropy(out[y > 0], y[y > 0], WEIGHTS),
    "mixture": lambda out, y: (
        F.cross_entropy(out, y, WEIGHTS) + F.cross_entropy(-out, y) + out.square().mean()
    ),
}


@pytest.mark.parametrize("name", CLASS_LOSSES)
def test_class_weights_and_ignored_labels_survive_batching(name):
    model, X, loss = mlp(3), data()[0], CLASS_LOSSES[name]
    y = torch.tensor([0, 0, 1, -100, -100, -100, 2, 2, -100, 1, 0])  # One batch has no label.
    expected = exactly(top_eigenvalue(model, X, y, loss))
    assert fs.sharpness(model, X, y, loss=loss, batch_size=3).value == expected
    assert fs.sharpness(model, loader(X, y, shuffle=True), loss=loss).value == expected


def test_sequences_padded_batch_by_batch_weigh_each_token_alike():
    model = nn.Sequential(nn.Embedding(4, 3), mlp(4)).double()
    batches = [(torch.randint(4, (2, T)), torch.randint(4, (2, T))) for T in (2, 5, 3)]
    batches[1][1][0, 2:] = -100

    def loss(output, y):
        return F.cross_entropy(output.reshape(-1, 4), y.flatten())

    X, y = (torch.cat([batch[side].flatten() for batch in batches]) for side in (0, 1))
    assert fs.sharpness(model, batches, loss=loss).value == exactly(
        top_eigenvalue(model, X, y, loss)
    )


@pytest.mark.parametrize(
    "loss",
    [
        lambda out, y: F.mse_loss(out, y).sqrt(),
        lambda out, y: ((out[:, 0] - y).square() * y.abs()).sum() / y.abs().sum(),
    ],
)
def test_a_loss_that_does_not_add_up_over_batches_is_refused(loss):
    with pytest.raises(ValueError, match="neither a mean nor a sum"):
        fs.sharpness(mlp(), loader(*data()), loss=loss)


def test_weight_decay_in_the_loss_counts_once():
    model, (X, y) = mlp(), data()

    def loss(output, y):
        return F.mse_loss(output, y) / 2 + sum(p.square().sum() for p in model.parameters())

    top = fs.sharpness(model, X, y, loss=loss, batch_size=4)
    assert top.value == exactly(top_eigenvalue(model, X, y) + 2)


@pytest.mark.parametrize("batch_size", [None, 5])
@pytest.mark.parametrize("dtype", [torch.long, torch.float64])
@pytest.mark.parametrize(
    "loss",
    [
        F.mse_loss,
        lambda out, y: F.mse_loss(y, out),
        lambda out, y: F.mse_loss(out[:, 0], y[:, None]),
    ],
)
def test_a_column_of_outputs_never_broadcasts_against_the_labels(loss, dtype, batch_size):
    model, X, y = mlp(), data()[0], torch.randint(4, (11,))
    top = fs.sharpness(model, X, y.to(dtype), loss=loss, batch_size=batch_size)
    assert top.value == exactly(2 * top_eigenvalue(model, X, y))


def test_a_loss_that_broadcasts_by_hand_is_refused():
    with pytest.raises(ValueError, match="every output with every label"):
        fs.sharpness(mlp(), *data(), loss=lambda out, y: (y - out).square().mean())


def normalised(**options):
    model = mlp(1, nn.Sequential(nn.BatchNorm1d(4, **options), nn.Tanh(), nn.Dropout()))
    model(3 * data()[0] + 1)  # Running statistics unlike the data's.
    return model


@pytest.mark.parametrize("training", [None, False, True])
@pytest.mark.parametrize("mode", [False, True])
def test_batch_norm_in_either_mode(training, mode):
    model, (X, y) = normalised().train(mode), data()
    state, oracle = copy.deepcopy(model.state_dict()), copy.deepcopy(model).eval()
    oracle[1][0].train(mode if training is None else training)
    top = fs.sharpness(model, X, y, training=training)
    assert top.value == exactly(top_eigenvalue(oracle, X, y))

    H = sum(len(y) / 11 * dense_hessian(oracle, X, y) for X, y in loader(X, y))
    top = fs.sharpness(model, loader(X, y), training=training)
    assert top.value == exactly(torch.linalg.eigvalsh(H)[-1].item())
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)
    assert all(module.training == mode for module in model.modules())


class Centred(nn.Module):
    def forward(self, x):
        return x - x.mean(0)


@pytest.mark.parametrize(
    "build, options",
    [
        (lambda: normalised(track_running_stats=False), {}),
        (normalised, {}),
        (lambda: normalised().eval(), {"training": True}),
        (lambda: mlp(1, Centred()), {}),
    ],
)
def test_batch_size_is_refused_where_samples_interact(build, options):
    with pytest.raises(ValueError, match="depends on the others in its batch"):
        fs.sharpness(build(), *data(), batch_size=4, **options)


@pytest.mark.parametrize("batch_size", [None, 4])
def test_a_forward_that_rewrites_weights_leaves_the_users_alone(batch_size):
    model = nn.Sequential(nn.Embedding(5, 3, max_norm=0.5), mlp()).double()
    X, y, before = torch.randint(5, (11,)), data()[1], model[0].weight.detach().clone()
    top = fs.sharpness(model, X, y, batch_size=batch_size)
    assert torch.equal(model[0].weight, before)
    model(X)
    model[0].max_norm = None
    assert top.value == exactly(top_eigenvalue(model, X, y))


def test_gradient_hooks_do_not_bend_the_hessian_and_stay_in_place():
    model, (X, y) = mlp(), data()
    expected = top_eigenvalue(model, X, y)
    model[0].weight.register_hook(torch.zeros_like)
    model[1].register_full_backward_hook(lambda _, inputs, __: (3 * inputs[0],))
    assert fs.sharpness(model, X, y).value == exactly(expected)
    model(X).sum().backward()
    assert not model[0].weight.grad.any() and model[1]._backward_hooks


@pytest.mark.parametrize("inplace", [False, True])
def test_hardsigmoid(inplace):
    class Clamped(nn.Module):
        def forward(self, x):
            return (x / 6 + 0.5).clamp(0, 1)

    model, (X, y) = mlp(1, nn.Hardsigmoid(inplace)), data()
    expected = top_eigenvalue(nn.Sequential(model[0], Clamped(), model[2]), 5 * X, y)
    assert fs.sharpness(model, 5 * X, y).value == exactly(expected)


def test_weight_norm_has_the_hessian_of_its_formula():
    model, (X, y) = mlp(), data()
    oracle = copy.deepcopy(model)
    for network in (model, oracle):
        nn.utils.parametrizations.weight_norm(network[0])
    oracle[0].parametrizations.weight[0].forward = lambda g, v: g * F.normalize(v)
    assert fs.sharpness(model, X, y).value == exactly(top_eigenvalue(oracle, X, y))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    "wrap", [lambda m: torch.compile(m, backend="eager"), torch.jit.script, nn.DataParallel]
)
def test_wrapped_models(wrap):
    model, (X, y) = normalised(), data()
    expected = top_eigenvalue(copy.deepcopy(model).eval(), X, y)
    wrapped = wrap(model)
    assert fs.sharpness(wrapped, (X,), y, batch_size=4, training=False).value == exactly(expected)
    assert all(module.training for module in wrapped.modules())


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_torchscript_that_has_optimised_its_graph_is_right_or_refused():
    inner = nn.Sequential(nn.Linear(3, 5), nn.BatchNorm1d(5), nn.Tanh(), nn.Dropout())
    model, (X, y) = nn.Sequential(inner, nn.Linear(5, 1)).double().eval(), data()
    expected, scripted = top_eigenvalue(model, X, y), torch.jit.script(model)
    for _ in range(4):
        scripted(X)
    try:
        assert fs.sharpness(scripted, X, y).value == exactly(expected)
    except ValueError as error:
        assert "cannot differentiate" in str(error) and "DifferentiableGraph" in str(error)


def test_autocast_around_the_call_costs_no_accuracy():
    model, (X, y) = mlp(), data()
    expected = top_eigenvalue(model, X, y)
    with torch.autocast("cpu"):
        assert fs.sharpness(model.float(), X, y).value == pytest.approx(expected, rel=1e-5)


def test_memory_follows_the_batch():
    """Count what autograd holds at once, and what is converted at once."""
    live = peak = 0

    class Held:
        def __init__(self, tensor):
            nonlocal live, peak
            self.tensor = tensor.detach()
            live += tensor.numel()
            peak = max(peak, live)

        def __del__(self):
            nonlocal live
            live -= self.tensor.numel()

    peaks = []
    for n in (40, 160):
        peak = 0
        with torch.autograd.graph.saved_tensors_hooks(Held, lambda held: held.tensor):
            fs.sharpness(mlp(), loader(*data(n), batch_size=20), tol=0.1)
        peaks.append(peak)
    assert 0 < peaks[0] == peaks[1]


@pytest.mark.parametrize(
    "form, message",
    [
        (lambda X, y: (X,), "y is missing"),
        (lambda X, y: (loader(X, y), y), "leave out y"),
        (lambda X, y: (iter(loader(X, y)),), "only once"),
        (lambda X, y: (TensorDataset(X, y),), "pass DataLoader"),
        (lambda X, y: (loader(X),), "each batch of X must be"),
        (lambda X, y: ([],), "no batches"),
        (lambda X, y: (loader(X / 0 * 0, y),), "Batch 0 of X holds a NaN"),
        (lambda X, y: ((X, X[:5]), y), "a row for each of the 11"),
    ],
)
def test_data_in_no_known_form_names_the_remedy(form, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fs.sharpness(mlp(), *form(*data()), batch_size=4)


@pytest.mark.parametrize("loss", [F.binary_cross_entropy_with_logits, F.huber_loss, F.mse_loss])
def test_a_loss_function_that_has_no_classes_takes_whole_labels(loss):
    model, (X, y) = mlp(), data()
    expected = top_eigenvalue(model, X, (y[:, None] > 0).double(), loss)
    assert fs.sharpness(model, X, (y > 0).long(), loss=loss).value == pytest.approx(expected)


def test_an_activation_checkpoint_changes_nothing_or_is_refused():
    class Checkpointed(nn.Sequential):
        def forward(self, x):
            return checkpoint(super().forward, x, use_reentrant=False)

    model, (X, y) = mlp(), data()
    normed = nn.utils.parametrizations.weight_norm(nn.Linear(4, 4))
    always = ByMode(lambda x, on: F.dropout(x))
    refused = {"hardsigmoid": nn.Hardsigmoid(), "weight_norm": normed, "dropout": always}
    for name, middle in refused.items():
        with pytest.raises(ValueError, match=f"{name} .* inside an activation checkpoint"):
            fs.sharpness(Checkpointed(*mlp(middle=middle)), X, y)
    expected = top_eigenvalue(model, X, y)
    assert fs.sharpness(Checkpointed(*model), X, y).value == pytest.approx(expected)
    told = ByMode(lambda x, on: F.dropout(x, training=on))
    assert fs.sharpness(Checkpointed(*model, told), X, y).value == pytest.approx(expected)
    with pytest.raises(ValueError, match="in training mode but"):
        fs.sharpness(Checkpointed(*model, told, ByMode(lambda x, on: x * (1 + on))), X, y)


class LowRank(nn.Linear):
    """As in loralib, `eval()` adds the adapter to the weight, and `train()` takes it off."""

    def __init__(self):
        super().__init__(4, 4)
        self.A, self.B = nn.Parameter(torch.randn(2, 4)), nn.Parameter(torch.randn(4, 2))
        self.merged = False

    def train(self, mode=True):
        if mode == self.merged:
            self.weight.data += (-1 if mode else 1) * self.B @ self.A
        self.merged = not mode
        return super().train(mode)

    def forward(self, x):
        return super().forward(x) + (0 if self.merged else x @ self.A.T @ self.B.T)


def test_an_adapter_is_not_merged_away():
    model, (X, y) = mlp(middle=LowRank()), data()
    assert fs.sharpness(model, X, y).value == exactly(top_eigenvalue(model, X, y))


def logistic(out, y):
    return -(y * F.logsigmoid(out[:, 0]) + ~y * F.logsigmoid(-out[:, 0])).mean()


def test_types_of_labels_that_are_true_or_false():
    model, X, y = mlp(2), data()[0], torch.rand(11) < 0.5
    for loss, labels in (logistic, y), (F.cross_entropy, y.long()):
        expected = exactly(top_eigenvalue(model, X, labels, loss))
        assert fs.sharpness(model, X, y, loss=loss).value == expected
        assert fs.sharpness(model, loader(X, y), loss=loss).value == expected
    model = mlp()
    assert fs.sharpness(model, X, y).value == exactly(top_eigenvalue(model, X, y.double()))


class Prepared(nn.Module):
    def __init__(self, prepare):
        super().__init__()
        self.prepare, self.inner = prepare, mlp()

    def forward(self, x):
        return self.inner(self.prepare(x).double())


@pytest.mark.parametrize(
    "dtype, prepare",
    [
        (torch.long, lambda x: torch.linspace(0, 1, 9)[x]),
        (torch.uint8, lambda x: x / 255 if x.dtype == torch.uint8 else x),
    ],
)
def test_types_of_whole_numbers_reach_the_models_own_code(dtype, prepare):
    model, X, y = Prepared(prepare), torch.randint(9, (11, 3), dtype=dtype), data()[1]
    assert fs.sharpness(model, X, y).value == exactly(top_eigenvalue(model, X, y))
    plain = model.inner
    assert fs.sharpness(plain, X, y).value == exactly(top_eigenvalue(plain, X.double(), y))
    with pytest.raises(ValueError, match="The model failed"):
        fs.sharpness(Prepared(lambda x: y[x]), X.double(), y)


def test_types_of_class_weights_follow_a_half_precision_model():
    model, X, y = mlp(2).bfloat16(), data()[0].float(), torch.randint(2, (11,))
    loss = nn.CrossEntropyLoss(torch.tensor([1.0, 3.0])).bfloat16()
    top = fs.sharpness(model, X, y, loss=loss, batch_size=4)
    assert top.value == pytest.approx(top_eigenvalue(model.float(), X, y, loss.float()), 1e-4)


class ByMode(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x, self.training)


def test_dropout_is_off_even_where_it_ignores_the_mode():
    (X, y), middle = data(), ByMode(lambda x, on: F.dropout(x))
    model = nn.Sequential(nn.Linear(3, 4), middle, nn.Linear(4, 1)).double()
    found = fs.sharpness(model, X, y).value, fs.hyperplanes(model, X, layer="2").g
    middle.function = lambda x, on: x
    assert found[0] == exactly(top_eigenvalue(model, X, y))
    assert found[1] == exactly(fs.hyperplanes(model, X, layer="2").g)


def test_training_mode_may_add_noise_and_nothing_else():
    X, y = data()
    for noisy in (
        lambda x, on: F.dropout(x, training=on),
        lambda x, on: x + torch.randn_like(x) if on else x,
        lambda x, on: x * random.random() if on else x,
        lambda x, on: x * np.random.rand() if on else x,  # noqa: NPY002
    ):
        model = mlp(middle=ByMode(noisy))
        assert fs.sharpness(model, X, y).value == exactly(top_eigenvalue(model.eval(), X, y))
    model = nn.Sequential(mlp(), ByMode(lambda x, on: F.dropout(x) if on else x.sigmoid()))
    with pytest.raises(ValueError, match="in training mode but"):
        fs.sharpness(model, loader(X, y))
    assert fs.sharpness(model.eval(), X, y).value == exactly(top_eigenvalue(model, X, y))
