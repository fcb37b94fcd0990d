"""The caches of modules, layouts, pipelines and memory within one Manager."""

import gc

import glsl
import numpy as np
from support import MIB, counting, dispatch, distinct, recorded, run, same, step_op, stepped

import kompute_c as kc

BUILT = ("shader_modules", "layouts", "pipelines")
SPECIALIZED = glsl.shader(
    "layout(binding = 0) buffer V { uint v[]; }; layout(constant_id = 0) const uint K = 1;",
    "v[0] = K;",
    glsl.SINGLE,
)


def built(stats):
    return [stats[name] for name in BUILT]


def test_stats_has_every_promised_count(fresh_mgr):
    promised = {
        *BUILT,
        *("device_allocations", "bytes_in_use", "bytes_reserved"),
        *("bytes_uploaded", "bytes_downloaded", "submits", "barriers"),
    }
    stats = fresh_mgr.stats()
    assert {name: stats[name] for name in promised} == dict.fromkeys(promised, 0)


def test_one_shader_over_a_thousand_sets_of_tensors_builds_one_pipeline(fresh_mgr):
    tensors = [fresh_mgr.tensor_t(distinct(4, start=n), kc.host) for n in range(1000)]
    run(fresh_mgr, *(step_op(fresh_mgr, tensor, n) for n, tensor in enumerate(tensors)))
    assert built(fresh_mgr.stats()) == [1, 1, 1]
    same(tensors, [stepped(distinct(4, start=n), n) for n in range(1000)])


def test_a_thousand_sizes_through_one_kernel_build_one_pipeline(fresh_mgr):
    kernel = fresh_mgr.kernel(glsl.INCREMENT)
    arrays = [fresh_mgr.array(distinct(size)) for size in range(1, 1001)]
    for array in arrays:
        kernel(array, over=array.size)
    assert fresh_mgr.stats()["pipelines"] == 1
    for array in arrays[::37]:
        same(array, distinct(array.size) + 1)


def test_caches_go_by_content(fresh_mgr):
    tensor, spirv = fresh_mgr.tensor_t(distinct(4)), kc.compile(glsl.INCREMENT)
    for form in (glsl.INCREMENT, spirv, bytearray(spirv), np.frombuffer(spirv, np.uint32)):
        dispatch(fresh_mgr, [tensor], form)
    assert built(fresh_mgr.stats()) == [1, 1, 1]
    same(tensor, distinct(4) + 4)


def test_a_buffer_changed_in_place_is_a_new_shader(mgr):
    tensor, spirv = mgr.tensor_t(distinct(1)), bytearray(kc.compile(glsl.storing(1001)))
    dispatch(mgr, [tensor], spirv)
    spirv[:] = kc.compile(glsl.storing(1002))
    dispatch(mgr, [tensor], spirv)
    same(tensor, [1002])


def test_specializations_share_a_module_and_a_layout(fresh_mgr):
    tensor = fresh_mgr.tensor_t(distinct(1))
    for value in (5, 6, 5):
        dispatch(fresh_mgr, [tensor], SPECIALIZED, spec_consts=[value])
        same(tensor, [value])
    assert built(fresh_mgr.stats()) == [1, 1, 2]


def test_purge_drops_what_no_object_uses_and_keeps_the_rest(fresh_mgr):
    tensor = fresh_mgr.tensor_t(distinct(4), kc.host)
    sequence = recorded(fresh_mgr, step_op(fresh_mgr, tensor, 1))
    dispatch(fresh_mgr, [tensor], glsl.INCREMENT)
    gc.collect()
    fresh_mgr.purge()
    with counting(fresh_mgr) as growth:
        sequence.eval().eval(step_op(fresh_mgr, tensor, 2))
    assert growth["pipelines"] == 0
    with counting(fresh_mgr) as growth:
        dispatch(fresh_mgr, [tensor], glsl.INCREMENT)
    assert growth["pipelines"] == 1
    same(tensor, stepped(distinct(4) + 1, 1, 2) + 1)


def test_large_blocks_are_reused_until_a_purge_returns_them(fresh_mgr):
    fresh_mgr.empty(100 * MIB, np.uint8)
    fresh_mgr.synchronize()
    assert fresh_mgr.stats()["bytes_in_use"] == 0
    with counting(fresh_mgr) as growth:
        array = fresh_mgr.empty(100 * MIB, np.uint8)
    assert growth["bytes_in_use"] >= array.nbytes
    assert growth["bytes_reserved"] == growth["device_allocations"] == 0
    del array
    fresh_mgr.purge()
    stats = fresh_mgr.stats()
    assert stats["bytes_reserved"] == stats["device_allocations"] == 0
