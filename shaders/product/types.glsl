// Element types of a product: T is read, SUM is added up and OUT is written; PART holds the parts
// of a sum that is cut. T2, T4 and so on are their vectors, and T_BYTES and so on their sizes.
// LOGICAL is 1 for bool.
#pragma once

READER(Source, T, T_BYTES);
WRITER(Target, OUT, OUT_BYTES);

OUT4 narrow(SUM4 sums) {
#if LOGICAL
    sums = min(sums, SUM4(1));
#endif
    return OUT4(sums);
}
