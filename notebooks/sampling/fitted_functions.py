# %% [markdown]
# # What a network does between its samples (Figures 2 and 4)
#
# A wide network can pass through a few samples of a band-limited function in many ways. As the paper
# says, the ones that training finds are neither the target nor the straight lines between the
# samples. They get the low frequencies nearly right, and add a tail of high ones. So a band-limited
# target does not make the network band-limited: expect an error between the samples, and bound it.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np

import funcspace as fs
from funcspace.publish import claim, movable, obeys, show, table, use_style
from funcspace.sampling.bandlimited import BandLimited, squared_error
from funcspace.sampling.lemmas import variation_with_ends as V
from funcspace.sampling.spline import Spline

use_style()

# %% [markdown]
# ## A fit and its spectrum
#
# The paper's network has one input, two hidden layers of 1000 units and one output. Its targets have
# band limits $B=5$ and $B=4$. It gives neither the activation nor the targets' coefficients, so we
# use ReLUs, draw Gaussian coefficients and scale each target to a mean square of one.
#
# Such a network is a *spline*: a continuous function made of straight pieces, here about
# {glue:text}`pieces:,.0f` of them. The book stores each trained network in that form, with knots and
# slopes to six decimals, and computes its Fourier coefficients $\hat f_k$ and its error from the
# pieces. We set the coefficients against the bound of [Lemma 3](../sampling/lemma_3.ipynb), which
# needs the bending $V(f)$ and the jump between the two ends. In the figure at the top, watch the tail
# beyond the band limit sink as $n$ grows.

# %% tags=["parameters"]
band_limit = 5  # of the target in the movable figure: 5 or 4
seed = 0  # of the samples and weights in the movable figure: 0 to 4
n = 16  # samples in the still figure: 16, 24, ..., 64


# %%
def envelope(f):
    jump = abs(f.values[-1] - f.values[0])
    return V(f) / (2 * np.pi * k**2) + jump / (2 * np.pi * k)


study = fs.load_study("band_fits")
k, designs = np.arange(1, 151), ["equispaced", "half-open", "random", "farthest"]
stored = study.load_fits(band_limit=band_limit, seed=seed)
fits = {(len(fit.x), fit.run.settings["design"]): fit for fit in stored}
spectra = {key: abs(fit.spline.fourier(k)) for key, fit in fits.items()}
variation = {key: V(fit.spline) for key, fit in fits.items()}
pieces = round(np.mean([len(fit.spline.slopes) for fit in stored]), -2)
assert all(obeys(spectra[key], envelope(fit.spline)) for key, fit in fits.items())

# %% tags=["hide-input"]
t = np.linspace(-np.pi, np.pi, 400)
target = fits[16, "equispaced"].target
fig, (graph, spectrum) = plt.subplots(1, 2, figsize=(7.6, 3.6))
graph.plot(t, target(t), "grey", lw=4, alpha=0.5, label="target")
graph.plot([], [], "C0", label="network")
graph.plot([], [], "ko", ms=3, label="samples")
graph.set(xlim=(-3.3, 3.3), ylim=(-3.5, 3.5), xlabel="$x$", ylabel="value")
fig.legend(*graph.get_legend_handles_labels(), ncols=3, loc="outside upper center")
in_band = np.abs(target.coefficients[band_limit + 1 :])
spectrum.loglog(k[:band_limit], in_band, "o", color="grey", ms=9, alpha=0.5, label="target")
spectrum.plot([], [], "C0.", label="network")
spectrum.plot([], [], "C1--", label="bound")
spectrum.set(xlim=(0.85, 170), ylim=(1e-6, 30), xlabel="frequency $k$", ylabel="$|\\hat f_k|$")
spectrum.legend(loc="lower left")


def draw(size, design):
    fit = fits[size, design]
    graph.plot(t, fit.spline(t), "C0")
    graph.plot(fit.x, fit.run["y"], "ko", ms=3)
    spectrum.plot(k, spectra[size, design], "C0.-", lw=0.4, ms=4)
    spectrum.plot(k, envelope(fit.spline), "C1--")
    return f"squared error {fit.error:.2g}, bending V(f) = {variation[size, design]:.0f}"


movable(
    fig,
    draw,
    {"samples n": sorted({size for size, _ in fits}), "design": designs},
    start=[1, 0],
    lead=True,
    caption="A trained network and its spectrum. More samples pin down more frequencies. Lemma 3's bound "
    "falls like $k^{-2}$ if the network's two ends agree and "
    "like $k^{-1}$ if not. The second slider [places the samples]"
    "(../sampling/sampling_designs.ipynb) on a grid with both ends, on a grid without the right "
    "end, at random, or each far from the others.",
    alt="A network drawn over its target and samples, beside its Fourier coefficients on "
    "logarithmic axes. They match the target's up to the band limit, then form a falling tail.",
)

# %% [markdown]
# ## Not the target, and not straight lines
#
# Two simple stories would make the paper's analysis unnecessary. If the network had the target's
# band limit, it would *be* the target, by [exact recovery](../sampling/recovery.ipynb). If it joined
# the samples by straight lines, the *chords*, classical spline theory would give its error. The
# paper's pictures show that it does neither. We measure two distances, for every seed and both
# targets: from the network to the chords, and to its own frequencies up to $B$.


# %%
def chords(fit):
    return Spline(fit.x, fit.run["y"])


def distances(f, fit):
    """Squared distances from f, which meets the samples of `fit` or should."""
    B, x = fit.target.band_limit, np.linspace(-np.pi, np.pi, 20_001)
    own_band = BandLimited(f.fourier(np.arange(-B, B + 1)))
    return {
        "target": squared_error(f, fit.target),
        "chords": np.trapezoid((f(x) - chords(fit)(x)) ** 2, x),
        "band": squared_error(f, own_band),
        "samples": np.mean((f(fit.x) - fit.run["y"]) ** 2),
    }


# %% [markdown]
# A function is *neither* if it meets the samples, and both distances are over a tenth of its squared
# error. The chords must fail this test, and so must a network that is shifted off its samples.


# %%
def is_neither(to):
    return to["samples"] <= study.INTERPOLATES and min(to["chords"], to["band"]) > to["target"] / 10


def shifted(f):
    return Spline(f.knots, f.values + 0.01)


ensembles = {B: study.load_fits(band_limit=B, design="equispaced", n=n) for B in (5, 4)}
firsts = {B: group[0] for B, group in ensembles.items()}
of_networks = {B: [distances(fit.spline, fit) for fit in group] for B, group in ensembles.items()}
of_chords = {B: distances(chords(fit), fit) for B, fit in firsts.items()}
of_shifted = {B: distances(shifted(fit.spline), fit) for B, fit in firsts.items()}
mean = {
    (B, other): np.mean([to[other] for to in of_networks[B]])
    for B in ensembles
    for other in ("target", "chords", "band")
}

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, sharey=True)
for ax, (limit, group) in zip(axes, ensembles.items(), strict=True):
    line, close = chords(firsts[limit]), np.union1d(t, firsts[limit].x)
    ax.plot(
        close, firsts[limit].target(close) - line(close), "grey", lw=4, alpha=0.5, label="target"
    )
    ax.plot(close, np.transpose([fit.spline(close) - line(close) for fit in group]), "C0", lw=0.6)
    ax.plot([], [], "C0", label="networks")
    ax.plot(line.knots, 0 * line.knots, "C1o--", lw=1, ms=3.5, label="samples and chords")
    ax.set(title=f"$B={limit}$", xlabel="$x$")
axes[0].set_ylabel("value minus chords")
fig.legend(*ax.get_legend_handles_labels(), ncols=3, loc="outside upper center")
show(
    fig,
    name="fits",
    caption=f"Fits to {n} equispaced samples from {len(group)} seeds, with the chords subtracted. "
    "[book's run] They mostly bulge the way the target does, each by its own amount.",
    alt="Bundles of arches between the samples, which roughly follow the target's arches.",
)
table(
    [["$B$", "network to target", "chords to target", "network to chords", "beyond the band"]]
    + [
        [B, mean[B, "target"], of_chords[B]["target"], mean[B, "chords"], mean[B, "band"]]
        for B in ensembles
    ],
    spec=".2g",
    caption="Squared distances, as means over the seeds. [book's run] The networks are much nearer "
    "to the target than the chords are, and much of their error lies beyond the band.",
)


# %% tags=["hide-input"]
def judge(figure, B):
    claim(
        "sampling",
        figure,
        "supported",
        name=f"between-samples-band-{B}",
        says=f"A network that fits a few samples of a target with band limit {B} is neither "
        "band-limited nor linear between them.",
        passed=all(map(is_neither, of_networks[B])),
        controls={
            "the chords": is_neither(of_chords[B]),
            "a network shifted off its samples": is_neither(of_shifted[B]),
        },
        evidence=f"On {n} samples, {len(ensembles[B])} networks have, on average, a squared distance "
        f"of {mean[B, 'chords']:.2g} from the chords and {mean[B, 'band']:.2g} from the band, against "
        f"an error of {mean[B, 'target']:.2g}. The verdict is on the text; the targets and the "
        "optimiser are ours.",
    )


judge("Figure 2", 5)
judge("Figure 4", 4)

# %% [markdown]
# ## How the networks were fitted
#
# The paper's error bounds assume that the network *interpolates*: $f(x_i)=y_i$. Its optimiser is
# gradient descent with momentum and weight decay. In [our runs](../sampling/momentum_rates.ipynb),
# it does not interpolate a few dozen samples in the steps that we can afford. So we keep the
# architecture and change the training in three ways.
#
# 1. **Levenberg-Marquardt steps, without weight decay.** Let $r$ hold the $n$ residuals and $J$
#    their derivatives by the weights $\theta$. The step
#
#    $$\theta\leftarrow\theta-J^\top(JJ^\top+\mu I)^{-1}r$$
#
#    solves the linearised problem with a penalty $\mu$ on its length. There are a million weights,
#    but $JJ^\top$ is only $n\times n$. If a step fails, $\mu$ rises, and the units that it switched
#    on or off at a sample are held still for the next try.
# 2. **Kinks everywhere.** PyTorch's default initialisation puts few first-layer kinks near
#    $\pm\pi$. We draw the same weights and set the biases so that the kinks are uniform.
# 3. **Restarts.** A fit counts as interpolating at a mean squared residual of $10^{-8}$. If it ends
#    above that, we draw fresh weights, up to three times. The rule never looks at the error between
#    the samples, and failed attempts are stored too.
#
# The errors on these pages are therefore those of *one family* of interpolating networks. The
# theorems cover every family with bounded weights, so no experiment of this kind could prove them.
#
# To tie the stored runs to today's code, we train one of them again for two steps.

# %%
run = fits[16, "equispaced"].run
replay = study.compute(run.settings | {"steps": 2, "attempts": 1}, "cpu")
np.testing.assert_allclose(replay["first_losses"], run["first_losses"], rtol=1e-3)

# %% tags=["hide-input"]
table(
    [
        ["Mean squared residual", "at the start", "after one step", "after two"],
        ["stored", *run["first_losses"]],
        ["replayed", *replay["first_losses"]],
    ],
    spec=".5g",
)

# %% [markdown]
# ## Rerun it
#
# Look at the other target, or at more samples. The third command fits a target with another band
# limit, in about twenty seconds, and the fourth shows it.
#
# ```
# funcspace run fitted_functions -p band_limit 4
# funcspace run fitted_functions -p n 32
# funcspace sweep band-fits -p band_limit 3 -p seed 0
# funcspace run fitted_functions -p band_limit 3
# ```
#
# :::{exercise} The spectrum of the chords
# :name: spectrum-of-chords
# Join the samples of a target with band limit $B$ by chords, on a grid with $m>2B$ intervals. Find the
# chords' Fourier coefficients. How does their tail differ from a trained network's?
# :::
#
# :::{dropdown} Solution
# The chords are $\sum_iy_i\,\Lambda(x-x_i)$, where $\Lambda$ is a hat of half-width $2\pi/m$. Its
# coefficients are $\frac1m\big(\frac{\sin(\pi k/m)}{\pi k/m}\big)^2$. The sum
# $\frac1m\sum_iy_ie^{-\mathrm ikx_i}$ has modulus $|c_j|$ when $k=j+lm$ with $|j|\le B$, and is zero
# for all other $k$. So the chords' spectrum consists of copies of the target's, centred on the
# multiples of $m$ and damped like $k^{-2}$. Between the copies it is zero. A network's kinks are not
# tied to the grid, so its tail fills all frequencies.
# :::
