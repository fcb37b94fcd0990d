// Roots of unity. They are computed where they are used, so a plan keeps no table.
#pragma once

// The angle that `root` counts in, for roots of this order.
#define UNIT_OF(order) REAL(1.5707963267948966LF / (order))

// With every fma spelled out, a compiler has no choice to make, and variants agree to the bit.
COMPLEX times(COMPLEX a, COMPLEX b) {
    precise COMPLEX product = fma(a.xx, b, COMPLEX(-a.y, a.y) * b.yx);
    return product;
}

COMPLEX conjugate(COMPLEX a) { return COMPLEX(a.x, -a.y); }
COMPLEX times_i(COMPLEX a) { return COMPLEX(-a.y, a.x); }

// exp(-2 pi i power / order), for a power of at most the order. Whole quarter turns are taken off
// in integers, so the error does not grow with either. The products wrap, but their difference fits.
COMPLEX root(uint power, uint order, REAL unit) {
    uint quarters = uint(fma(float(power), float(unit) * 2.5464790894703255, 0.5));
    COMPLEX both = kc_sin_cos_series(REAL(int(4 * power - quarters * order)) * unit);
    COMPLEX turned = (quarters & 1) == 0 ? COMPLEX(both.y, -both.x) : -both;
    return (quarters & 2) == 0 ? turned : -turned;
}
