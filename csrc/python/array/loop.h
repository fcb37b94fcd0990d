// A loop: what a ufunc or a reduction computes for operands of given types. Python works it out
// once for each Manager (Loop in kompute_c/_planners/loops.py), and every call then runs on this.
#pragma once

#include "array/map.h"
#include "python/array/numbers.h"

typedef struct {
    Py_ssize_t operand;
    TypeCode type;
    Conversion conversion;
    size_t offset;
} Number;

typedef struct {
    uint64_t serial;
    PyObject *entry;   // the capsule that owns this
    PyObject *program; // for whoever builds its kernels
    PyObject *body;    // for whoever fuses it with others
    int weight;        // as in array/pending.h; 0 if it is never fused
    int float_bits;
    bool waits;     // its result may be pending
    bool is_urgent; // it is fused from the first time on
    bool discards;  // it casts complex numbers to real ones
    int input_count, output_count;
    Py_ssize_t inputs[KC_MAX_OPERANDS]; // the operands that it reads as arrays
    PyArray_Descr *outputs[KC_MAX_OPERANDS];
    kc_map_cost cost;
    Py_ssize_t exponents; // an operand that must hold no negative number, or -1
    int64_t state_bytes;  // of a reduction
    size_t value_bytes;
    Py_ssize_t number_count;
    Number numbers[];
} Loop;

// All that a loop depends on, besides the types of its operands.
typedef struct {
    uint64_t serial;
    const char *resolver; // the planners' function, which gets all of this on a miss
    PyObject *rule;
    int out_count;
    Array *const *outs;   // each may be NULL
    PyArray_Descr *dtype; // or NULL
    PyObject *spelling;   // what the caller gave as `dtype`, or NULL
    uint8_t options;
} LoopRequest;

// Takes over a Loop of the planners, which may be NULL after a failure, and gives a capsule.
PyObject *loop_new(PyObject *description);
// Sets *loop, and returns the cache entry that keeps it alive. Warns if the loop `discards`.
PyObject *find_loop(const LoopRequest *request, const Operands *operands, const Loop **loop);

// A loop's numbers, as its kernels take them.
typedef struct {
    char *bytes;
    uint64_t few[FEW_OPERANDS];
} Values;

// values_end is due even after a failure.
bool values_pack(Values *values, const Loop *loop, const Operands *operands);
void values_end(Values *values);
// What the loop's inputs and `outs`, each of which may be NULL, broadcast to.
bool broadcast_inputs(const Loop *loop, const Operands *operands, Array *const *outs, Shape *shape);
// Replaces an operand with a copy in C order.
bool copy_operand(Operand *operand);
