"""How a transform's length is cut into passes, and a pass's into radices."""

from __future__ import annotations

import functools
import math


def primes_of(number: int, largest: int) -> list[int]:
    """The prime factors up to `largest`, in rising order, and then whatever is left."""
    primes = []
    for prime in range(2, largest + 1):
        while number % prime == 0:
            primes.append(prime)
            number //= prime
    return primes + [number] * (number > 1)


def is_smooth(number: int, largest_prime: int) -> bool:
    return max(primes_of(number, largest_prime), default=1) <= largest_prime


def split(number: int, limit: int) -> tuple[int, ...]:
    """The fewest factors, as even as can be and the largest first. Only primes exceed `limit`."""
    small = [factor for factor in range(2, limit + 1) if number % factor == 0]

    @functools.cache
    def best(rest: int) -> tuple[int, ...]:
        if rest <= limit:
            return (rest,)
        choices = [(factor, *best(rest // factor)) for factor in small if rest % factor == 0]
        falling = [tuple(sorted(choice, reverse=True)) for choice in choices]
        if not falling:
            return tuple(reversed(primes_of(rest, math.isqrt(rest))))
        return min(falling, key=lambda factors: (len(factors), factors))

    return best(number)


def convolution_length(points: int) -> int:
    """A length for Bluestein's convolution. There are few of them, so they share few kernels."""
    least = 2 * points - 1
    return min(odd << ((least - 1) // odd).bit_length() for odd in (1, 3, 5))
