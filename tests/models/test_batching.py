"""However the data are cut into batches, `fs.sharpness` gives the whole's value or refuses."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from dense_oracle import top_eigenvalue
from torch import nn

import funcspace as fs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
REFUSAL = "batches would change|batch_size would change"
WEIGHTS = torch.tensor([0.5, 1.0, 3.0]).double()


class Net(nn.Module):
    def __init__(self, middle):
        super().__init__()
        self.first, self.middle, self.last = nn.Linear(2, 2), middle, nn.Linear(2, 3)

    def forward(self, x):
        return self.last(self.middle(self.first(x)))


def each(out, y):
    return F.cross_entropy(out, y, reduction="none")


def squares(out, y):
    return (out - F.one_hot(y, 3)).square()


# Each with whether batches must be accepted.
MIDDLES = {
    "tanh": (torch.tanh, True),
    "softmax over features": (lambda x: x.softmax(1), True),
    "centred": (lambda x: x - x.mean(0), False),
    "recurrent over rows": (lambda x: x.cumsum(0).tanh(), False),
    "by position": (lambda x: x.tanh() + torch.arange(len(x))[:, None], False),
}
LOSSES = {
    "mean": (lambda out, y: squares(out, y).mean(), True),
    "sum": (lambda out, y: each(out, y).sum(), True),
    "old sum": (lambda out, y: F.cross_entropy(out, y, reduce=False).sum(), True),
    "old mean": (lambda out, y: F.cross_entropy(out, y, WEIGHTS, reduce=True), True),
    "class weights": (lambda out, y: F.cross_entropy(out, y, WEIGHTS), True),
    "ignored class": (lambda out, y: F.cross_entropy(out, y, ignore_index=1), True),
    "two means": (lambda out, y: F.cross_entropy(out, y, WEIGHTS) + out.square().mean(), True),
    "mean plus sum": (lambda out, y: each(out, y).mean() + out.square().sum() / 99, False),
    "weighted by hand": (lambda out, y: each(out, y) @ WEIGHTS[y] / WEIGHTS[y].sum(), False),
    "root": (lambda out, y: squares(out, y).mean().sqrt(), False),
    "worst": (lambda out, y: each(out, y).max(), False),
    "variance": (lambda out, y: each(out, y).mean() + out.var(0, correction=0).sum(), False),
}


@pytest.mark.filterwarnings("ignore:size_average and reduce")
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "middle, loss", [("tanh", loss) for loss in LOSSES] + [(m, "mean") for m in list(MIDDLES)[1:]]
)
def test_any_cut_gives_the_wholes_value_or_is_refused(middle, loss, seed):
    rng = np.random.default_rng([seed, *f"{middle}{loss}".encode()])
    torch.manual_seed(rng.integers(2**31))
    (layer, separate), (criterion, additive) = MIDDLES[middle], LOSSES[loss]
    model, n = Net(layer).double(), int(rng.integers(5, 10))
    X, y = torch.randn(n, 2).double(), torch.arange(n).remainder(3).sort().values
    if seed:  # Every sample then has the same loss, so values alone would show nothing.
        nn.init.zeros_(model.last.weight), nn.init.zeros_(model.last.bias)
    whole = top_eigenvalue(model, X, y, criterion)
    ends = np.sort(rng.choice(range(1, n), rng.integers(1, 4), replace=False)).tolist()
    listed = list(zip(X.tensor_split(ends), y.tensor_split(ends), strict=True))
    for data, rows in [((listed,), None), ((X, y), int(rng.integers(1, n)))]:
        try:
            top = fs.sharpness(model, *data, loss=criterion, batch_size=rows, tol=1e-4)
        except ValueError as error:
            assert not (separate and additive) and "would change" in str(error)
        else:
            assert top.value == pytest.approx(whole, rel=1e-5)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def padded():
    shapes = (4, 2), (3, 9), (1, 5)
    batches = [(torch.randn(*shape, 2).double(), torch.randint(3, shape)) for shape in shapes]
    return batches, *(torch.cat([b[side].flatten(0, 1) for b in batches]) for side in (0, 1))


def on_tokens(loss):
    return lambda out, y: loss(out.flatten(0, 1), y.flatten())


@pytest.mark.parametrize("name", ["sum", "class weights"])
def test_batches_of_different_lengths_weigh_each_token_alike(name):
    model, loss, (batches, X, y) = Net(torch.tanh).double(), LOSSES[name][0], padded()
    top = fs.sharpness(model, batches, loss=on_tokens(loss))
    assert top.value == pytest.approx(top_eigenvalue(model, X, y, loss))


@pytest.mark.parametrize(
    "loss",
    [
        lambda out, y: each(out, y).mean(),
        lambda out, y: F.cross_entropy(out, F.one_hot(y, 3).double()),
        LOSSES["two means"][0],
    ],
)
def test_any_other_mean_over_different_lengths_is_refused(loss):
    with pytest.raises(ValueError, match="padded to different lengths"):
        fs.sharpness(Net(torch.tanh).double(), padded()[0], loss=on_tokens(loss))


class OwnLoss(Net):
    def forward(self, x, labels=None):
        out = super().forward(x)
        return {"logits": out, "loss": None if labels is None else self.loss(out, labels)}


def test_a_model_that_returns_its_loss_gets_the_labels():
    model, (batches, X, y) = OwnLoss(torch.tanh).double(), padded()
    batches = [{"x": x, "labels": labels} for x, labels in batches]
    expected = top_eigenvalue(model, X, y, lambda out, y: F.cross_entropy(out["logits"], y))
    model.loss = on_tokens(F.cross_entropy)
    top = fs.sharpness(model, batches, loss=lambda out, _: out["loss"])
    assert top.value == pytest.approx(expected)
    for name in ("root", "mean"):
        model.loss = on_tokens(LOSSES[name][0])
        with pytest.raises(ValueError, match=REFUSAL):
            fs.sharpness(model, batches, loss=lambda out, _: out["loss"])


def test_a_recurrent_layer_is_not_cut_along_time():
    model, X, y = nn.GRU(2, 2).double(), torch.randn(12, 3, 2), torch.randn(12, 3, 2)
    with pytest.raises(ValueError, match="first axis does not count samples"):
        fs.sharpness(model, X, y, loss=lambda out, y: F.mse_loss(out[0], y), batch_size=4)
    model.batch_first = True
    problem = model, X.double(), y.double()
    top = fs.sharpness(*problem, loss=lambda out, y: F.mse_loss(out[0], y), batch_size=5)
    assert top.value == pytest.approx(top_eigenvalue(*problem, lambda o, y: F.mse_loss(o[0], y)))


def test_a_sum_with_weight_decay_would_count_it_once_a_batch():
    model, X, y = nn.Linear(2, 1), torch.randn(6, 2), 1e3 * torch.randn(6, 1)

    def loss(out, y):
        return (out - y).square().sum() + model.weight.square().sum()

    with pytest.raises(ValueError, match=REFUSAL):
        fs.sharpness(model, X, y, loss=loss, batch_size=3)


class Slope(Net):
    def forward(self, x):
        total = super().forward(x.requires_grad_()).sum()
        return torch.autograd.grad(total, x, create_graph=True)[0].sum(1, keepdim=True).squeeze()


def test_a_model_that_differentiates_in_its_input_and_squeezes_its_output():
    model, X, y = Slope(torch.tanh).double(), torch.randn(7, 2).double(), torch.randn(7).double()
    top = fs.sharpness(model, X, y, batch_size=3)
    assert not X.requires_grad and top.value == pytest.approx(top_eigenvalue(model, X, y))
