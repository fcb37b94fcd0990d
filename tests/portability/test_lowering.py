"""The lowering of integer types: shaders run against numpy on a device with the features hidden."""

import contextlib
import functools
import itertools
import os
from unittest import mock

import numpy as np
import pytest
from lowered_shaders import bits, check, compiled, edges, random, run, samples
from spirv_modules import assemble, parse
from support import require_features

import kompute_c as kc
import kompute_c.lang as kl
from kompute_c._shader.lowering import FEATURES, lowered, passes
from kompute_c._shader.lowering.grammar import Op
from kompute_c._shader.scalars import GLSL_NAMES

ALL = "int64,int8,int16,storage8,storage16"
LOWERED = ["int8", "uint8", "int16", "uint16", "int64", "uint64"]


@pytest.fixture(scope="module")
def without():
    with contextlib.ExitStack() as stack:

        @functools.cache
        def manager(hidden):
            with mock.patch.dict(os.environ, KOMPUTE_C_DISABLE=hidden):
                return stack.enter_context(kc.Manager())

        yield manager


@pytest.mark.parametrize("dtype", LOWERED)
def test_operators_and_functions(without, dtype):
    a, b = (
        np.concatenate([grid.ravel(), random(dtype, 20_000, seed)])
        for seed, grid in enumerate(np.meshgrid(edges(dtype), edges(dtype)))
    )
    n = (np.arange(len(a)) % (8 * a.itemsize)).astype(dtype)
    d = np.where((b == 0) | (a == np.iinfo(dtype).min) & (~b == 0), 3, b).astype(dtype)
    low, high = np.minimum(b, n), np.maximum(b, n)
    cases = {
        **{"a + b": a + b, "a - b": a - b, "a * b": a * b, "-a": -a, "~a": ~a},
        **{"a & b": a & b, "a | b": a | b, "a ^ b": a ^ b, "a << n": a << n, "a >> n": a >> n},
        **{"a < b": a < b, "a <= b": a <= b, "a > b": a > b, "a >= b": a >= b},
        **{"a == b": a == b, "a != b": a != b, "a < b ? n : a": np.where(a < b, n, a)},
        **{"min(a, b)": np.minimum(a, b), "max(a, b)": np.maximum(a, b)},
        "clamp(a, min(b, n), max(b, n))": np.clip(a, low, high),
        "a / d": (a - np.fmod(a, d)) // d,
        "a * T(-3)": a * np.array(-3).astype(dtype),
    }
    if a.itemsize == 8:
        lowest = [(x & -x).bit_length() - 1 for x in (a << n).tolist()]
        cases["findLSB(a << n)"] = np.array(lowest)
    if a.dtype.kind == "i":
        cases |= {"abs(a)": abs(a), "sign(a)": np.sign(a)}
    # Vulkan leaves the remainder of negative words undefined.
    defined = (a >= 0) & (d > 0) | (a.itemsize == 8)
    cases["defined != 0 ? a % d : T(0)"] = np.where(defined, a % d, 0).astype(dtype)
    # Through the unsigned type, stray upper bits would show.
    cases = {f"uint{8 * a.itemsize}_t({glsl})": bits(x) for glsl, x in cases.items()}
    head = f"#define T {GLSL_NAMES[dtype]}"
    check(without(ALL), cases, head=head, a=a, b=b, d=d, n=n, defined=defined.astype("u4"))


def test_division_where_the_first_guess_is_wrong(without):
    """Remainders are at their ends, and divisors have few upper bits and many lower ones."""
    d = np.concatenate(
        [random("u8", 20_000, 0), (2**63 + 2**48 - 1) >> bits(np.arange(20_000) % 64)]
    )
    d = np.maximum(d, 1)
    most = (2**64 - 1) // d
    multiple = np.where(np.arange(len(d)) % 3, random("u8", len(d), 1) % most, most) * d
    a, d = np.concatenate([multiple, multiple - 1]), np.tile(d, 2)
    check(without(ALL), {"a / d": a // d}, a=a, d=d)


@pytest.mark.parametrize("hidden", [ALL, "int64", "int8,storage16", "int16"])
def test_conversions_between_integers(without, hidden):
    inputs = {f"x{name}": samples(name) for name in [*LOWERED, "int32", "uint32"]}
    cases = {
        f"{GLSL_NAMES[y.dtype.name]}({name})": x.astype(y.dtype)
        for (name, x), y in itertools.product(inputs.items(), inputs.values())
    }
    count = (inputs["xuint8"] & 7).astype("u4")
    cases["xuint32 << (xuint8 & uint8_t(7))"] = inputs["xuint32"] << count
    cases["xuint32 >> (xint64 & 7l)"] = inputs["xuint32"] >> (inputs["xint64"] & 7).astype("u4")
    cases["xuint64 << (xuint8 & uint8_t(7))"] = inputs["xuint64"] << count
    check(without(hidden), cases, **inputs)


@pytest.mark.parametrize(
    ("dtype", "to_bits"),
    [("f2", "float16BitsToUint16"), ("f4", "floatBitsToUint"), ("f8", "doubleBitsToUint64")],
)
def test_conversions_of_floats(without, dtype, to_bits):
    info, mgr = np.finfo(dtype), without(ALL)
    require_features(mgr, *[f"shaderFloat{info.bits}"] * (info.bits != 32))
    # Halfway between two floats, and just to either side.
    ties = np.array(
        [2**n + 2 ** (n - info.nmant - 1) * k for n in range(54, 64) for k in (1, 3)], "u8"
    )
    ties = np.concatenate([ties - 1, ties, ties + 1])
    inputs, cases, glsl = {}, {}, GLSL_NAMES[info.dtype.name]
    for name in LOWERED:
        n = inputs[f"n{name}"] = np.concatenate([samples(name), ties.astype(name)])
        with np.errstate(over="ignore"):
            cases[f"{to_bits}({glsl}(n{name}))"] = bits(n.astype(dtype))
            x = (n * np.resize([1, 0.7, 0.01], len(n))).astype(dtype)
        fits = [np.iinfo(name).min <= one < np.iinfo(name).max + 1 for one in x.tolist()]
        x = inputs[f"x{name}"] = np.where(fits, x, 0).astype(dtype)
        cases[f"{GLSL_NAMES[name]}(x{name})"] = x.astype(name)
    powers = inputs["powers"] = np.resize(np.arange(-5, 6, dtype="i2"), len(x))
    cases[f"{to_bits}(ldexp({glsl}(3), powers))"] = bits(np.ldexp(3.0, powers).astype(dtype))
    check(mgr, cases, **inputs)


@pytest.mark.parametrize("hidden", [ALL, "int64", "int8,int16"])
def test_vectors_and_bitcasts(without, hidden):
    a, b = samples("u8"), samples("u8", seed=1)[::-1].copy()
    k = np.arange(len(a), dtype="u4") % 3
    before = """u64vec3 v = u64vec3(u64vec2(a, b).yx, 5) * 3ul + u64vec3(a), w = v; w[k] = 9ul;
        u64vec2 least = mix(v.xy, v.zx, lessThan(v.zx, v.xy));
        i8vec4 bytes = unpack8(int(a)); u16vec4 shorts = unpack16(a);"""
    v = np.array([b * 3 + a, a * 4, a + 15])
    octets, shorts = a.view("i1").reshape(-1, 8)[:, :4], a.view("u2").reshape(-1, 4)
    cases = {
        "v[k]": k.choose(v),
        "(v + 1ul)[k]": k.choose(v) + 1,
        "w.y": np.where(k == 1, 9, v[1]),
        "least.x ^ least.y": np.minimum(v[0], v[2]) ^ np.minimum(v[0], v[1]),
        "v == u64vec3(a * 4ul, a * 4ul, a + 15ul)": a * 3 == b * 3,
        "ivec3(v).z": v[2].astype("i4"),
        "pack64(unpack32(a).yx)": a << 32 | a >> 32,
        "pack64(shorts.wzyx)": shorts[:, ::-1].copy().view("u8").ravel(),
        "pack32(bytes.wzyx * int8_t(3))": (octets[:, ::-1] * 3).copy().view("i4").ravel(),
        "pack16(bytes.zw)": a.view("i2")[1::4],
        "unpack8(shorts.y).y": a.view("u1")[3::8],
        "bytes[k]": k.choose(octets.T),
    }
    check(without(hidden), cases, before, a=a, b=b, k=k)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "uint64"])
def test_subgroups(without, dtype):
    mgr = without(ALL)
    needed = ["Arithmetic", "Ballot", "Shuffle", "Vote"]
    require_features(mgr, *[f"subgroup{name}" for name in needed])
    properties = mgr.get_device_properties()
    if not 4 <= properties["min_subgroup_size"] == properties["max_subgroup_size"] <= 64:
        pytest.skip("needs subgroups of a known size")
    a = samples(dtype).reshape(-1, properties["subgroup_size"])
    a[-1], odd = a[-1, 0], np.arange(a.shape[1]) % 2 == 1
    least = np.minimum.accumulate(np.insert(a[:, :-1], 0, np.iinfo(dtype).max, axis=1), axis=1)
    cases = {
        "subgroupAdd(a)": a.sum(1, dtype, keepdims=True),
        "subgroupInclusiveMul(a)": a.cumprod(1, dtype),
        "subgroupExclusiveMin(a)": least,
        "subgroupMax(a)": a.max(1, keepdims=True),
        "subgroupXor(a)": np.bitwise_xor.reduce(a, 1, keepdims=True),
        "i % 2 == 1 ? subgroupInclusiveAdd(a) : a": np.where(odd, (a * odd).cumsum(1, dtype), a),
        "subgroupShuffleXor(a, 1)": a[:, np.arange(a.shape[1]) ^ 1],
        "subgroupAllEqual(a)": (a == a[:, :1]).all(1, keepdims=True),
    }
    if "subgroupClustered" in properties["features"]:
        needed.append("Clustered")
        sums = a.reshape(-1, 2).sum(1, dtype).repeat(2)
        cases["subgroupClusteredAdd(a, 2)"] = sums.reshape(a.shape)
    head = [f"GL_KHR_shader_subgroup_{name.lower()}" for name in needed]
    head += [f"GL_EXT_shader_subgroup_extended_types_int{8 * a.itemsize}"]
    head = "\n".join(f"#extension {name} : require" for name in head)
    cases = {glsl: np.broadcast_to(x, a.shape).ravel() for glsl, x in cases.items()}
    check(mgr, cases, head=head, a=a.ravel())


def test_indices_of_64_bits(without):
    """GLSL has none, so the module is edited."""

    def edit(spirv):
        header, code = parse(spirv)
        narrowed = {op[2]: op[3] for op in code if op[0] == Op.SConvert}
        chains = [op for op in code if op[0] == Op.AccessChain and op[-1] in narrowed]
        assert len(chains) == 2
        for op in chains:
            op[-1] = narrowed[op[-1]]
        return assemble(header, code)

    a, b, k = samples("u1"), samples("u4"), np.arange(1024)[::-1].copy()
    check(without(ALL), {"P.a.at[int(k)]": a[k], "P.b.at[int(k)]": b[k]}, edit=edit, a=a, b=b, k=k)


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_switch(without, dtype):
    """GLSL switches only on 32 bits, so the module is edited."""
    a = samples(dtype)
    labels = {1: -1, 2: 2**32 + 1 if a.itemsize == 8 else 1}

    def edit(spirv):
        header, code = parse(spirv)
        switch = next(op for op in code if op[0] == Op.Switch)
        switch[1] = next(op[3] for op in code if op[0] == Op.SConvert and op[2] == switch[1])
        cases, switch[3:] = zip(switch[3::2], switch[4::2], strict=True), []
        for number, target in cases:
            words = np.array([labels[number]], "i8" if a.itemsize == 8 else "i4").view("u4")
            switch += [*words.tolist(), target]
        return assemble(header, code)

    before = "uint r = 0; switch (int(a)) { case 1: r = 10; break; case 2: r = 20; }"
    expected = 10 * (a == labels[1]) + 20 * (a == labels[2])
    check(without(ALL), {"r": expected}, before, edit=edit, a=a)


@pytest.mark.parametrize("hidden", [ALL, "storage8,storage16"])
@pytest.mark.parametrize(
    ("glsl", "dtype", "lanes", "align"),
    [
        ("uint8_t", "u1", 1, 1),
        ("int16_t", "i2", 1, 2),
        ("i8vec3", "i1", 3, 1),
        ("u8vec2", "u1", 2, 2),
        ("u16vec4", "u2", 4, 8),
        ("u64vec3", "u8", 3, 8),
    ],
)
def test_neighbours_are_written_at_once(without, hidden, glsl, dtype, lanes, align):
    """Words are shared by adjacent lanes, then by distant groups. Every fifth element is kept."""
    count = 40_000
    source, old = (random(dtype, count * lanes, seed).reshape(count, -1) for seed in (0, 1))
    body = """uint at = i < 20000 ? i : 20000 + i % 5000 * 4 + i / 5000 % 4;
        if (at % 5 != 0) P.to.at[at] = ~P.from.at[at];"""
    buffers = {"from": (glsl, source), "to": (glsl, old)}
    got = run(without(hidden), body, count, align=align, **buffers)["to"]
    np.testing.assert_array_equal(got, np.where(np.arange(count)[:, None] % 5, ~source, old))


def test_structures_with_narrow_members(without):
    dtype = np.dtype([("a", "u1"), ("b", "i2", 2), ("c", "u4"), ("d", "i8")], align=True)
    source, old = (random("u1", 600 * dtype.itemsize, seed).view(dtype) for seed in (0, 1))
    head = "struct Item { uint8_t a; int16_t b[2]; uint c; int64_t d; };"
    body = "P.to.at[i] = P.from.at[i]; P.to.at[i].c++; P.to.at[i].b[i & 1]--;"
    got = run(without(ALL), body, 600, head, 8, **{"from": ("Item", source), "to": ("Item", old)})
    source["c"] += 1
    source["b"][np.arange(600), np.arange(600) & 1] -= 1
    np.testing.assert_array_equal(got["to"], source)


def test_coherent_bytes_pass_between_invocations(without):
    a = samples("u1")
    head = "REFERENCE Shared { coherent uint8_t at[]; };"
    before = "Shared s = Shared(uint64_t(P.a)); s.at[i] = ~a; memoryBarrierBuffer(); barrier();"
    check(without(ALL), {"s.at[i ^ 37]": ~a[np.arange(len(a)) ^ 37]}, before, head, a=a)


@pytest.mark.parametrize(
    "loop", ["do { STEP } while (++k < n);", "while (true) { STEP if (++k == n) break; }"]
)
def test_lanes_that_leave_a_loop_early_keep_their_values(without, loop):
    a, n = samples("u8") | 1 << 40, np.resize(np.array([1, 5, 2, 3, 1], "u4"), 1024)
    before = "uint k = 0; uint64_t x = a, y;"
    before += loop.replace("STEP", "y = P.a.at[k]; x = (x << (n - k)) % 1000003ul;")
    x = a
    for k in range(5):
        x = np.where(k < n, (x << (n - k)) % 1000003, x)
    check(without(ALL), {"x": x, "y": a[n - 1]}, before, a=a, n=n)


def test_addresses_carry_between_their_words(without):
    a = samples("u1")
    far = "uint64_t far = uint64_t(P.a) - 0xfffffff0ul * i;"
    check(without(ALL), {"To_a(far + 0xfffffff0ul * i).at[i]": a}, far, a=a)


def test_the_library_and_python_kernels_are_lowered(without):
    @kc.jit
    def halve(x, out):
        k = kl.index()
        out[k] = x[k] // 2

    mgr = without(ALL + ",float16")
    halves = np.arange(35, dtype="f2").reshape(5, 7)
    np.testing.assert_array_equal(mgr.array(halves).T[1::2].numpy(), halves.T[1::2])
    x = samples("i1")
    np.testing.assert_array_equal((mgr.array(x)[::-3] > 5).numpy(), x[::-3] > 5)
    out = mgr.zeros(len(x), "i1")
    halve(mgr.array(x), out, over=len(x))
    np.testing.assert_array_equal(out.numpy(), x // 2)


def test_a_module_is_left_alone_unless_it_uses_what_is_lacking():
    shader = compiled("x[i] *= 3;", "#define T int64_t")
    assert lowered(shader, FEATURES) is shader
    assert lowered(shader, {"shaderInt64"}) is shader
    assert lowered(shader, FEATURES - {"shaderInt64"}).spirv != shader.spirv


@pytest.mark.parametrize("unrolls", [True, False])
def test_requests_to_unroll_are_kept_for_drivers_that_can_meet_them(unrolls):
    head = "#extension GL_EXT_control_flow_attributes : require\n#define T int64_t"
    shader = compiled("[[unroll]] for (int k = 0; k < 4; k++) x[k]++;", head)
    _, code = parse(lowered(shader, set(), True, unrolls).spirv)
    assert [op[3] for op in code if op[0] == Op.LoopMerge] == [unrolls]


def test_lowered_modules_come_from_the_disk_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("KOMPUTE_C_CACHE_DIR", str(tmp_path))
    shader = compiled("x[i] = x[i] * 5 + int16_t(i);", "#define T int64_t")
    with mock.patch.object(passes, "lower", wraps=passes.lower) as lower:
        first, again, other = (lowered(shader, x).spirv for x in (set(), set(), {"shaderInt16"}))
    assert first == again != other
    assert lower.call_count == 2


@pytest.mark.parametrize(
    ("head", "body", "message"),
    [
        ("GL_EXT_shader_atomic_int64", "atomicAdd(x[0], 1l);", "shaderBufferInt64Atomics"),
        ("GL_ARB_shader_clock", "x[0] = int64_t(clockARB());", "opcode 5056 .* shaderInt64"),
    ],
)
def test_what_cannot_be_lowered_is_refused(head, body, message):
    shader = compiled(body, f"#extension {head} : require\n#define T int64_t")
    with pytest.raises(kc.ShaderError, match=message):
        lowered(shader, set())


def test_an_unknown_instruction_is_refused():
    header, code = parse(compiled("x[i] *= 3;", "#define T int64_t").spirv)
    with pytest.raises(kc.ShaderError, match="opcode 9999"):
        passes.lower(assemble(header, [*code[:-2], [9999], *code[-2:]]), FEATURES)
