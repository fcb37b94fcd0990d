"""Two-dimensional turbulence, decaying in a periodic box, by a pseudo-spectral solver.

The solver is plain numpy code, and runs here on both Arrays and ndarrays. Give a file name to save
a picture of the vorticity, which takes a finer grid and a longer run.
"""

import sys

import numpy as np
from PIL import Image

import kompute_c.numpy as knp


class Flow:
    """The vorticity equation. `xp` is numpy or kompute_c.numpy."""

    def __init__(self, xp, side, dtype):
        self.kx = xp.fft.rfftfreq(side, 1 / side).astype(dtype)
        self.ky = xp.fft.fftfreq(side, 1 / side).astype(dtype)[:, None]
        self.k2 = self.kx**2 + self.ky**2
        self.to_stream = 1 / np.maximum(self.k2, 1)
        # Products of the waves below two thirds of the highest cannot alias onto those waves.
        self.resolved = self.k2 < (side / 3) ** 2
        self.dt, self.viscosity = 1.5 / side, 20 / side**2
        self.half_decay = np.exp(-self.viscosity * self.dt / 2 * self.k2)

    def advection(self, w):
        stream = self.to_stream * w
        u, v = np.fft.irfft2(1j * self.ky * stream), np.fft.irfft2(-1j * self.kx * stream)
        w_x, w_y = np.fft.irfft2(1j * self.kx * w), np.fft.irfft2(1j * self.ky * w)
        return np.fft.rfft2(u * w_x + v * w_y) * self.resolved * -self.dt

    def step(self, w):
        """Fourth-order Runge-Kutta on the spectrum `w`, with the viscosity solved exactly."""
        decay = self.half_decay
        a = self.advection(w)
        b = self.advection(decay * (w + a / 2))
        c = self.advection(decay * w + b / 2)
        d = self.advection(decay * (decay * w + c))
        return decay * (decay * (w + a / 6) + (b + c) / 3) + d / 6

    def energy_and_enstrophy(self, w):
        vorticity, stream = np.fft.irfft2(w), np.fft.irfft2(self.to_stream * w)
        return float(np.mean(stream * vorticity)) / 2, float(np.mean(vorticity**2)) / 2


def eddies(side):
    """Random vorticity in a band of wavelengths, with a root mean square speed of about a half."""
    noise = np.random.default_rng(0).standard_normal((side, side))
    flow = Flow(np, side, np.float64)
    w = np.fft.rfft2(noise) * flow.k2 * np.exp(-flow.k2 / (side / 16) ** 2) * flow.resolved
    return np.fft.irfft2(w) / np.sqrt(8 * flow.energy_and_enstrophy(w)[0])


def save(vorticity, path):
    level = np.tanh(vorticity / (2.5 * vorticity.std()))
    blue_to_red = [(20, 60, 150), (245, 245, 240), (180, 30, 30)]
    shades = np.linspace(-1, 1, 63)
    palette = [np.interp(shades, (-1, 0, 1), channel) for channel in zip(*blue_to_red, strict=True)]
    picture = Image.fromarray(np.rint(31 * (level + 1)).astype(np.uint8))
    picture.putpalette(np.transpose(palette).astype(np.uint8).tobytes())
    picture.save(path, optimize=True)


def main():
    side, steps = (256, 1000) if len(sys.argv) > 1 else (48, 20)
    start, checked_steps = eddies(side), 20
    reference = Flow(np, side, np.float64)
    expected = np.fft.rfft2(start)
    for _ in range(checked_steps):
        expected = reference.step(expected)
    expected = np.fft.irfft2(expected)

    flow, w = Flow(knp, side, np.float32), np.fft.rfft2(knp.asarray(start, np.float32))
    with w.device.capture() as step:
        w[...] = flow.step(w)
    history = [flow.energy_and_enstrophy(w)]
    for number in range(1, steps + 1):
        step.eval()
        history.append(flow.energy_and_enstrophy(w))
        # The flow is chaotic, so only its beginning can be compared point by point.
        if number == checked_steps:
            error = np.abs(np.fft.irfft2(w).numpy() - expected).max() / np.abs(expected).max()
            assert error < 1e-4, error
            print(f"after {number} steps: within {error:.1e} of numpy in double precision")

    # Advection conserves energy, and viscosity takes it at a rate that the enstrophy sets.
    energy, enstrophy = np.transpose(history)
    dissipated = flow.viscosity * flow.dt * (enstrophy[1:] + enstrophy[:-1]).sum()
    lost = energy[0] - energy[-1]
    assert abs(lost / dissipated - 1) < 0.01, (lost, dissipated)
    print(f"after {steps} steps: energy fell by {lost:.5f}, and viscosity took {dissipated:.5f}")
    if len(sys.argv) > 1:
        save(np.fft.irfft2(w).numpy(), sys.argv[1])


if __name__ == "__main__":
    main()
