// A template for the function STAGE: one of Stockham's stages, which merges each RADIX transforms
// of SPAN points into one. Butterfly j takes the points j + r * BUTTERFLIES.
// In the tile, a gap follows each finished transform, so that a subgroup writes to different banks.
// It is GAP_BEFORE points long in what this stage reads, and GAP_AFTER in what it writes.

#define BUTTERFLIES (LENGTH / RADIX)
#define TURNS ((BUTTERFLIES + WORKERS - 1) / WORKERS)

void STAGE() {
    Worker worker = IS_FIRST != 0 ? loader : storer;
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        uint j = worker.number + turn * WORKERS;
#if IS_FIRST
        // With no branch, all loads are in flight together.
        if ((turn + 1) * WORKERS > BUTTERFLIES) j = min(j, BUTTERFLIES - 1);
#else
        if ((turn + 1) * WORKERS > BUTTERFLIES && j >= BUTTERFLIES) break;
#endif
        COMPLEX points[RADIX];
        [[unroll]] for (uint r = 0; r < RADIX; r++) {
#if IS_FIRST
            points[r] = load(worker.line, j + r * BUTTERFLIES);
#elif SPAN == 1
            // A convolution's second transform begins with the radix that ended its first.
            points[r] = filtered(held[turn * RADIX + r], j + r * BUTTERFLIES);
#else
            uint apart = BUTTERFLIES / SPAN * (SPAN + GAP_BEFORE);
            points[r] = tile[worker.start + j + j / SPAN * GAP_BEFORE + r * apart];
#endif
        }
#if SPAN > 1 || (MODES & CONTINUES)
        // Each factor is a root or the product of just two, so no error builds up.
        uint power = (worker.line.phase + j % SPAN * EARLIER) * (BUTTERFLIES / SPAN);
        COMPLEX factors[RADIX];
        [[unroll]] for (uint r = 1; r < RADIX; r++) {
            if (r < 4 || r % 4 == 0) factors[r] = twiddle(r * power);
            else factors[r] = times(factors[r & 3], factors[r & ~3u]);
            points[r] = times(points[r], factors[r]);
        }
#endif
        BUTTERFLY(points);
        [[unroll]] for (uint r = 0; r < RADIX; r++) held[turn * RADIX + r] = points[r];
    }

#define SHARES (SPAN * RADIX < LENGTH || (MODES & STORES_UNPACKED))
#if SHARES && !IS_FIRST
    barrier(); // others may still be reading the tile
#endif
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        uint j = worker.number + turn * WORKERS;
        bool exists = (turn + 1) * WORKERS <= BUTTERFLIES || j < BUTTERFLIES;
#if SHARES
        uint first = worker.start + j / SPAN * (SPAN * RADIX + GAP_AFTER) + j % SPAN;
        if (exists)
            [[unroll]] for (uint r = 0; r < RADIX; r++)
                tile[first + r * SPAN] = held[turn * RADIX + r];
#elif IS_LAST
        if (exists && worker.line.exists)
            [[unroll]] for (uint r = 0; r < RADIX; r++)
                store(worker.line, j + r * SPAN, held[turn * RADIX + r]);
#endif
    }
#if SHARES
    barrier();
#endif
}

#undef STAGE
#undef BUTTERFLY
#undef RADIX
#undef SPAN
#undef GAP_BEFORE
#undef GAP_AFTER
#undef IS_FIRST
#undef IS_LAST
