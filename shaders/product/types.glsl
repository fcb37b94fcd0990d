// Element types of a product: T is read, SUM is added up and OUT is written. T4, SUM4 and OUT4 are
// their vectors, T_BYTES and OUT_BYTES their sizes. LOGICAL is 1 for bool.
#pragma once

READER(Source, T, T_BYTES);
WRITER(Target, OUT, OUT_BYTES);

OUT4 narrow(SUM4 sums) {
#if LOGICAL
    sums = min(sums, SUM4(1));
#endif
    return OUT4(sums);
}
