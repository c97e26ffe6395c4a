"""A kernel's error bound holds, or the filter is rejected, however narrow its features."""

import numpy as np
import pytest
import scipy.sparse as sp
from oracles import assert_close, laplacian, noise, random_graph
from scipy.fft import dct, idct
from scipy.special import erf, erfc

from gspcli.core.filters import eigenbasis, krylov
from gspcli.core.filters.breakpoints import add_breakpoints, find_breakpoints
from gspcli.core.filters.kernels import build_kernel, build_kernels
from gspcli.core.filters.method import Job
from gspcli.core.filters.plan import Accuracy, plan
from gspcli.core.graph.generators import generate
from gspcli.core.spectral.cache import SpectrumCache
from gspcli.core.syntax.balls import Ball, enclose_function
from gspcli.core.syntax.formula import FUNCTIONS, Formula
from gspcli.errors import AccuracyError

NODE_COUNT = 400
EIGENVALUES = 4 * np.sin(np.pi * np.arange(NODE_COUNT) / (2 * NODE_COUNT)) ** 2
OFFSET = f"(7*x-{7 * float(EIGENVALUES[123])!r})"  # no constant in it is the frequency itself
NOTCH = f"expr:1-exp(-({OFFSET}/1e-5)^2)"


@pytest.fixture(autouse=True)
def short_series(monkeypatch):
    """Give up on a series early, since most of these kernels have none."""
    monkeypatch.setattr("gspcli.core.filters.chebyshev.MAX_ORDER", 2**10)


@pytest.fixture
def path_cache():
    return SpectrumCache(laplacian(generate(f"path:n={NODE_COUNT}", 0).adjacency))


def filter_on_path(x, gains):
    return idct(gains[:, None] * dct(x, norm="ortho", axis=0), norm="ortho", axis=0)


def evaluate_analytically(name, z):
    special = {"erf": erf, "erfc": erfc, "abs": lambda z: z * np.sign(z.real)}
    piecewise_constant = name in ("sign", "floor", "ceil")
    return special.get(name, getattr(np, name, None))(z.real if piecewise_constant else z)


@pytest.mark.parametrize("name", sorted({name for name, arity in FUNCTIONS.values() if arity == 1}))
def test_ball_contains_the_values_of_a_function_on_its_disk(name):
    rng = np.random.default_rng(0)
    disks = Ball(rng.normal(size=3000) * 10 ** rng.uniform(-2, 1, 3000), 10 ** rng.uniform(-4, 0.5, 3000))
    image = enclose_function(name, disks)
    is_bounded = np.isfinite(image.radius) & np.isfinite(image.center)
    with np.errstate(all="ignore"):
        circles = disks.center + disks.radius * np.exp(2j * np.pi * np.arange(16)[:, None] / 16)
        distances = abs(evaluate_analytically(name, circles) - image.center).max(0)
    assert is_bounded.mean() > 0.25
    assert (distances <= image.radius * (1 + 1e-9) + 1e-14 * abs(image.center))[is_bounded].all()


@pytest.mark.parametrize(
    "text",
    ["x^3-x*x", "x^-2", "abs(x)^0.3", "abs(x)^x", "2^x/(x-1)", "min(x,x^2)", "clip(x,-1,x/2+1)", "where(0<x<1,x,3*x)"],
)
def test_ball_contains_the_values_of_a_formula(text):
    rng = np.random.default_rng(0)
    disks = Ball(2 * rng.normal(size=3000), 10 ** rng.uniform(-4, 0.5, 3000))
    formula = Formula.parse(text, ("x",))
    image = formula.evaluate(enclose_function, x=disks)
    values = formula(x=disks.center + disks.radius * np.linspace(-1, 1, 21)[:, None])
    assert np.isfinite(image.radius).mean() > 0.5
    assert (abs(values - image.center) <= image.radius * (1 + 1e-9) + 1e-13).all()


@pytest.mark.parametrize(
    "text",
    [
        "exp(-((7*x-2.3)/1e-11)^2)",
        "1/cosh(1e9*(7*x-2.3))",
        "1/(1+((7*x-2.3)/1e-6)^200)",
        "abs(7*x-2.3)<1e-13",
        "max(0,1-1e9*abs(7*x-2.3))",
        "(tanh(1e9*(7*x-2.3+1e-7))-tanh(1e9*(7*x-2.3-1e-7)))/2",
    ],
)
def test_breakpoints_find_a_spike(text):
    formula = Formula.parse(text, ("x", "lmax"))
    points, is_complete = find_breakpoints(formula, 1.0, 2e4)
    assert is_complete and formula(x=points).max() > 0.99


@pytest.mark.parametrize(
    "text",
    [NOTCH, f"expr:exp(-x)+1e-6*exp(-({OFFSET}/1e-7)^2)", f"expr:1-(abs{OFFSET}<1e-9)", "expr:max(x,x)+0*sin(1e9*x)"],
)
def test_formula_without_a_series_is_applied_in_the_basis(path_cache, text):
    kernel = build_kernel(text, path_cache.lmax)
    x = noise(NODE_COUNT, 1)
    assert_close(plan(path_cache, kernel).apply(x), filter_on_path(x, kernel.response(EIGENVALUES)[0]), 1e-8)
    with pytest.raises(AccuracyError):
        plan(path_cache, kernel, Accuracy(method="chebyshev"))


def test_notch_in_a_bank_or_at_a_fixed_order_is_not_missed(path_cache):
    (bank,) = build_kernels(["heat", NOTCH], path_cache.lmax)
    assert plan(path_cache, bank).method == "exact"
    assert plan(path_cache, bank, Accuracy(order=30)).error > 0.99


def test_lowest_modes_reach_a_notch_and_ignore_a_pole_below_the_spectrum(path_cache):
    x = noise(NODE_COUNT, 1)
    for text in (NOTCH, "expr:where(x>0,1/x,0)"):
        kernel = add_breakpoints(build_kernel(text, path_cache.lmax), path_cache)
        operator = eigenbasis.propose_lowest_modes(Job(path_cache, kernel, Accuracy(), 1), np.inf).build()
        assert_close(operator.apply(x), filter_on_path(x, kernel.response(EIGENVALUES)[0]), 1e-8)


@pytest.mark.parametrize("spike", ["", "+1e-3*exp(-((7*x-7)/1e-6)^2)", "+1e-3*(abs(x-1.1)<1e-20)"])
def test_lanczos_is_proposed_only_without_a_spike(spike):
    cache = SpectrumCache(laplacian(generate("star:n=500", 0).adjacency))
    kernel = add_breakpoints(build_kernel(f"expr:exp(-x){spike}", cache.lmax), cache)
    assert (krylov.resolvent_lanczos(Job(cache, kernel, Accuracy(), 1), np.inf) is None) == bool(spike)


@pytest.mark.parametrize(
    ("text", "gains"),
    [
        ("expr:where(x>0,(1-exp(-x))/x,1)", lambda x: np.r_[1, -np.expm1(-x[1:]) / x[1:]]),
        ("expr:sin(x-1)/(x-1)", lambda x: np.sinc((x - 1) / np.pi)),
        ("expr:1/(1+exp(400*(x/20-0.1)))", lambda x: 1 / (1 + np.exp(20 * x - 40))),
        ("expr:cos(200*x)", lambda x: np.cos(200 * x)),
        ("expr:max(0,1-x)^3", lambda x: np.maximum(0, 1 - x) ** 3),
        ("bandpass:low=1,high=1+2^-40,width=0.5", lambda x: 2**-39 / np.pi**0.5 * np.exp(-4 * (x - 1) ** 2)),
    ],
)
def test_smooth_kernel_keeps_its_series(path_cache, text, gains):
    x = noise(NODE_COUNT, 1)
    operator = plan(path_cache, build_kernel(text, path_cache.lmax), Accuracy(method="chebyshev"))
    error = np.linalg.norm(operator.apply(x) - filter_on_path(x, gains(EIGENVALUES)))
    assert error <= 1e-8 * abs(gains(EIGENVALUES)).max() * np.linalg.norm(x)


@pytest.mark.parametrize("text", ["expr:x<=1", "expr:1-(abs(x-1)<1e-20)", "lowpass:cutoff=1,width=1e-12"])
@pytest.mark.parametrize("command", ["filter -s x.npy", "gft -s x.npy | filter", "filter -s x.npy --time"])
def test_jump_at_an_eigenvalue_is_rejected(cli, command, text):
    np.save("x.npy", noise(9, 2))
    cli.refuses(f"generate star:n=9 | {command} -g {text}", "rounding", "--tol", status=3)


@pytest.mark.parametrize("time", ["", "--time"])
def test_polynomial_that_cancels_is_rejected(cli, time):
    np.save("x.npy", noise(10, 2))
    coefficients = ",".join(map(str, (np.polynomial.Polynomial([1, -0.5]) ** 30).coef))
    cli.refuses(f"generate ring:n=10 | filter -s x.npy {time} -g poly:{coefficients}", "rounding", status=3)


@pytest.mark.parametrize("factor", ["1", "max(x,x)/x"])
def test_notch_over_time_removes_its_tone(cli, factor):
    tone = filter_on_path(noise(NODE_COUNT, 1), np.arange(NODE_COUNT) == 123)
    np.save("x.npy", np.tile(tone, 3))
    line = f"generate path:n={NODE_COUNT} | filter -s x.npy --time -g expr:where(x>0,{factor},1)*({NOTCH[5:]})"
    assert abs(cli.array(line)).max() < 1e-10
    cli.refuses(f"{line} --method chebyshev", status=3)


def test_locality_sees_a_notch(cli):
    summary = cli.rows(f"generate path:n={NODE_COUNT} | locality --node 0 --summary -g {NOTCH}")
    assert summary[0]["support_radius"] == NODE_COUNT - 1


@pytest.mark.parametrize("kind", ["combinatorial", "random-walk"])
@pytest.mark.parametrize(
    "text", ["lowpass:modes=3", "highpass:modes=3", "lowpass:modes=0", "lowpass:cutoff=1e-9,width=0"]
)
def test_fewer_modes_than_components(kind, text):
    blocks = [generate("path:n=6000", 0).adjacency, *(sp.csr_array(random_graph(n, n)) for n in range(40, 1, -1))]
    W = sp.block_diag(blocks, format="csr")
    cache = SpectrumCache(laplacian(W, kind))
    kernel = build_kernel(text, cache.lmax)
    operator = plan(cache, kernel)
    x = noise(W.shape[0], 1)
    mode_count = len(blocks) if kernel.ideal.modes is None else kernel.ideal.modes
    labels = np.repeat(np.arange(len(blocks)), [block.shape[0] for block in blocks])
    weights = W.sum(1) if kind == "random-walk" else np.ones(len(x))
    means = np.bincount(labels, weights * x[:, 0]) / np.bincount(labels, weights)
    low_part = np.where(labels < mode_count, means[labels], 0)[:, None]
    assert operator.method == "lowest-modes"
    assert_close(operator.apply(x), x - low_part if kernel.ideal.complement else low_part)
