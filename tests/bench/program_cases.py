"""Whole programs, as an ordinary numpy user writes them. `xp` is a library's `namespace`."""

import math
from types import SimpleNamespace

import numpy as np

F = np.float32
PROGRAMS = {}


def program(small, full, tolerance=1e-4):
    """Registers make(rng, *size) -> (function(xp, *arrays), host arrays)."""

    def register(make):
        PROGRAMS[make.__name__] = SimpleNamespace(
            make=make, small=small, full=full, tolerance=tolerance
        )
        return make

    return register


def uniform(rng, shape, low=-1.0, high=1.0):
    values = rng.random(shape, dtype=F)
    values *= high - low
    values += low
    return values


def weights(rng, rows, columns):
    bound = math.sqrt(3 / rows)
    return uniform(rng, (rows, columns), -bound, bound)


def softmax_of(xp, x):
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


def layernorm_of(xp, x, gain, bias):
    mean = xp.mean(x, axis=-1, keepdims=True)
    variance = xp.var(x, axis=-1, keepdims=True)
    return (x - mean) / xp.sqrt(variance + 1e-5) * gain + bias


def gelu(xp, x):
    return 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x**3)))


@program(small=(4096,), full=(2**24,))
def black_scholes(rng, n):
    def cdf(xp, d):
        k = 1 / (1 + 0.2316419 * xp.abs(d))
        series = 0.31938153 + k * (
            -0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))
        )
        tail = 0.3989422804 * xp.exp(-0.5 * d * d) * k * series
        return xp.where(d > 0, 1 - tail, tail)

    def run(xp, spot, strike, years, rate=0.02, sigma=0.3):
        root = sigma * xp.sqrt(years)
        d1 = (xp.log(spot / strike) + (rate + 0.5 * sigma**2) * years) / root
        n1, n2 = cdf(xp, d1), cdf(xp, d1 - root)
        discounted = strike * xp.exp(-rate * years)
        return spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)

    return run, [uniform(rng, n, 5, 30), uniform(rng, n, 1, 100), uniform(rng, n, 0.25, 10)]


@program(small=(64, 4), full=(4096, 20))
def jacobi(rng, n, steps):
    def run(xp, start):
        def step(_, u):
            mean = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
            return xp.assign(u, np.s_[1:-1, 1:-1], mean)

        return (xp.loop(steps, step, xp.copy(start)),)

    return run, [uniform(rng, (n, n), 0, 1)]


@program(small=(64, 128), full=(8192, 4096))
def softmax(rng, rows, columns):
    return (lambda xp, x: (softmax_of(xp, x),)), [uniform(rng, (rows, columns), -4, 4)]


@program(small=(64, 128), full=(8192, 4096))
def layernorm(rng, rows, columns):
    arrays = [uniform(rng, (rows, columns)), uniform(rng, columns), uniform(rng, columns)]
    return (lambda xp, x, gain, bias: (layernorm_of(xp, x, gain, bias),)), arrays


@program(small=(32, 24, 48), full=(1024, 784, 2048), tolerance=5e-3)
def mlp_step(rng, batch, inputs, hidden):
    def run(xp, x, onehot, layers):
        (w1, b1), (w2, b2), (w3, b3) = layers
        h1 = xp.maximum(x @ w1 + b1, 0)
        h2 = xp.maximum(h1 @ w2 + b2, 0)
        p = softmax_of(xp, h2 @ w3 + b3)
        loss = -xp.sum(onehot * xp.log(p)) / batch
        d3 = (p - onehot) / batch
        d2 = (d3 @ w3.T) * (h2 > 0)
        d1 = (d2 @ w2.T) * (h1 > 0)
        results = [loss]
        for (w, b), h, d in zip(layers, (x, h1, h2), (d1, d2, d3), strict=True):
            results += [w - 0.1 * (h.T @ d), b - 0.1 * xp.sum(d, axis=0)]
        return tuple(results)

    sizes = [(inputs, hidden), (hidden, hidden), (hidden, 10)]
    layers = [[weights(rng, *size), uniform(rng, size[1], -0.01, 0.01)] for size in sizes]
    onehot = np.eye(10, dtype=F)[rng.integers(0, 10, batch)]
    return run, [uniform(rng, (batch, inputs)), onehot, layers]


@program(small=(500, 8, 5), full=(1_000_000, 32, 64), tolerance=1e-3)
def kmeans(rng, n, dimensions, k):
    def run(xp, points, centres, ids):
        distances = (
            xp.sum(points**2, axis=1, keepdims=True)
            - 2 * (points @ centres.T)
            + xp.sum(centres**2, axis=1)
        )
        member = xp.astype(xp.argmin(distances, axis=1)[:, None] == ids, xp.float32)
        counts = xp.maximum(xp.sum(member, axis=0), 1)
        return member.T @ points / counts[:, None], xp.mean(xp.min(distances, axis=1))

    points = uniform(rng, (n, dimensions))
    return run, [points, points[:k].copy(), np.arange(k)]


@program(small=(48,), full=(4096,))
def nbody(rng, n):
    def run(xp, position, velocity, mass):
        offset = position[None, :, :] - position[:, None, :]
        strength = mass * (xp.sum(offset**2, axis=-1) + 0.01) ** -1.5
        velocity = velocity + 0.01 * xp.sum(offset * strength[:, :, None], axis=1)
        return position + 0.01 * velocity, velocity

    return run, [uniform(rng, (n, 3)), uniform(rng, (n, 3)), uniform(rng, n, 0, 1)]


@program(small=(48, 10), full=(2048, 50), tolerance=1e-2)
def mandelbrot(rng, n, steps):
    def run(xp, cx, cy):
        def step(_, state):
            x, y, count = state
            xx, yy = x * x, y * y
            inside = xx + yy <= 4
            x, y = xp.where(inside, xx - yy + cx, x), xp.where(inside, 2 * x * y + cy, y)
            return x, y, count + inside

        zero = xp.zeros_like(cx + cy)
        return (xp.loop(steps, step, (zero, zero, xp.astype(zero, xp.int32)))[2],)

    return run, [np.linspace(-2, 1, n, dtype=F)[None], np.linspace(-1.5, 1.5, n, dtype=F)[:, None]]


@program(small=(36, 64), full=(2160, 3840), tolerance=1e-3)
def image(rng, height, width):
    def run(xp, rgb, luma):
        linear = (xp.astype(rgb, xp.float32) / 255) ** 2.2
        linear = linear / xp.mean(linear, axis=(0, 1)) * 0.3
        grey = xp.sum(linear * luma, axis=-1)
        gx, gy = grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]
        shaded = linear[1:-1, 1:-1] * (1 - xp.sqrt(gx * gx + gy * gy))[:, :, None]
        return (xp.astype(xp.clip(shaded * 255, 0, 255), xp.uint8),)

    pixels = rng.integers(0, 256, (height, width, 3), dtype=np.uint8)
    return run, [pixels, F([0.2126, 0.7152, 0.0722])]


@program(small=(100, 20), full=(1000, 1000), tolerance=1e-3)
def small_loop(rng, n, steps):
    def run(xp, start, source):
        def step(i, state):
            u, energy = state
            change = 0.2 * (u[2:] - 2 * u[1:-1] + u[:-2]) + source[1:-1] * (0.01 / (i + 1))
            u = xp.assign(u, np.s_[1:-1], u[1:-1] + change)
            u = xp.assign(u, 0, 0.001 * i)
            return u, energy + xp.sum(u * u)

        return xp.loop(steps, step, (xp.copy(start), xp.sum(start * start)))

    return run, [uniform(rng, n), uniform(rng, n)]


def gpt2_weights(rng, layers, width, vocabulary, positions):
    def norm():
        return [uniform(rng, width, 0.9, 1.1), uniform(rng, width, -0.1, 0.1)]

    def linear(rows, columns):
        return [weights(rng, rows, columns), uniform(rng, columns, -0.1, 0.1)]

    def block():
        attention = norm(), linear(width, 3 * width), linear(width, width)
        return [*attention, norm(), linear(width, 4 * width), linear(4 * width, width)]

    blocks = [block() for _ in range(layers)]
    return [uniform(rng, (vocabulary, width)), uniform(rng, (positions, width)), blocks, norm()]


def gpt2(xp, model, ids, heads, mask=None, cache=None, position=0):
    words, places, blocks, last_norm = model
    n, width = ids.shape[0], words.shape[1]
    x = words[ids] + places[position : position + n]
    for layer, (norm1, qkv, out, norm2, up, down) in enumerate(blocks):
        h = layernorm_of(xp, x, *norm1) @ qkv[0] + qkv[1]
        q, k, v = (
            xp.transpose(h[:, i * width : (i + 1) * width].reshape(n, heads, -1), (1, 0, 2))
            for i in range(3)
        )
        if cache is not None:
            here = np.s_[:, position : position + n]
            k = xp.assign(cache[layer][0], here, k)[:, : position + n]
            v = xp.assign(cache[layer][1], here, v)[:, : position + n]
        scores = q @ xp.transpose(k, (0, 2, 1)) / math.sqrt(width // heads)
        if mask is not None:
            scores = scores + mask
        h = xp.transpose(softmax_of(xp, scores) @ v, (1, 0, 2)).reshape(n, width)
        x = x + (h @ out[0] + out[1])
        x = x + (gelu(xp, layernorm_of(xp, x, *norm2) @ up[0] + up[1]) @ down[0] + down[1])
    return layernorm_of(xp, x, *last_norm) @ words.T


@program(small=(2, 32, 4, 101, 16), full=(12, 768, 12, 50257, 512))
def gpt2_forward(rng, layers, width, heads, vocabulary, tokens):
    model = gpt2_weights(rng, layers, width, vocabulary, 2 * tokens)
    mask = np.triu(np.full((tokens, tokens), -1e9, F), 1)
    arrays = [model, rng.integers(0, vocabulary, tokens), mask]
    return (lambda xp, model, ids, mask: (gpt2(xp, model, ids, heads, mask),)), arrays


@program(small=(2, 32, 4, 101, 16), full=(12, 768, 12, 50257, 512))
def gpt2_decode(rng, layers, width, heads, vocabulary, tokens):
    def run(xp, model, ids, cache):
        logits = gpt2(xp, model, ids, heads, cache=cache, position=tokens)
        return logits, xp.argmax(logits, axis=-1)

    model = gpt2_weights(rng, layers, width, vocabulary, 2 * tokens)
    shape = (heads, 2 * tokens, width // heads)
    cache = [[uniform(rng, shape), uniform(rng, shape)] for _ in range(layers)]
    return run, [model, rng.integers(0, vocabulary, 1), cache]


# Nothing was tuned on the programs below, so they are reported apart.
TUNED = tuple(PROGRAMS)


@program(small=(48, 4), full=(4096, 20), tolerance=0)
def game_of_life(rng, n, steps):
    def run(xp, start):
        def step(_, board):
            around = sum(
                board[i : n - 2 + i, j : n - 2 + j]
                for i in range(3)
                for j in range(3)
                if (i, j) != (1, 1)
            )
            alive = (around == 3) | ((around == 2) & (board[1:-1, 1:-1] == 1))
            return xp.assign(board, np.s_[1:-1, 1:-1], xp.astype(alive, xp.uint8))

        return (xp.loop(steps, step, xp.copy(start)),)

    return run, [rng.integers(0, 2, (n, n), dtype=np.uint8)]


@program(small=(500, 5), full=(2**22, 30), tolerance=1e-3)
def conjugate_gradient(rng, n, steps):
    def run(xp, diagonal, b):
        def times_matrix(v):
            inner = diagonal[1:-1] * v[1:-1] - v[2:] - v[:-2]
            return xp.assign(diagonal * v, np.s_[1:-1], inner)

        def step(_, state):
            x, r, p, size = state
            q = times_matrix(p)
            alpha = size / xp.sum(p * q)
            x, r = x + alpha * p, r - alpha * q
            new_size = xp.sum(r * r)
            return x, r, r + new_size / size * p, new_size

        return (xp.loop(steps, step, (xp.zeros_like(b), b, b, xp.sum(b * b)))[0],)

    return run, [uniform(rng, n, 2.01, 2.5), uniform(rng, n)]


@program(small=(200, 6, 4), full=(200_000, 64, 16), tolerance=1e-3)
def gaussian_mixture(rng, n, dimensions, k):
    def run(xp, points, means, variances, shares):
        for _ in range(3):
            distances = xp.sum((points[:, None, :] - means) ** 2 / variances, axis=-1)
            scores = xp.log(shares) - 0.5 * (distances + xp.sum(xp.log(variances), axis=-1))
            member = softmax_of(xp, scores)
            counts = xp.sum(member, axis=0)[:, None]
            means = member.T @ points / counts
            variances = member.T @ points**2 / counts - means**2 + 1e-3
            shares = counts[:, 0] / n
        return means, variances, shares

    points = uniform(rng, (n, dimensions))
    return run, [points, points[:k] / 4, np.ones((k, dimensions), F), np.full(k, 1 / k, F)]
