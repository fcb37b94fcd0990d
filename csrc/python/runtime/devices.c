#include "python/runtime/devices.h"

#include "python/runtime/blocking.h"

static PyObject *describe_features(const kc_adapter *adapter) {
    PyObject *names = PyList_New(0);
    size_t cursor = 0;
    for (const char *name; names && (name = kc_features_next(&adapter->features, &cursor));)
        append_new(&names, PyUnicode_FromString(name));
    PyObject *set = names ? PyFrozenSet_New(names) : NULL;
    DROP(names);
    return set;
}

static PyObject *describe_families(const kc_adapter *adapter) {
    PyObject *families = PyList_New(0);
    for (uint32_t i = 0; families && i < adapter->family_count; i++) {
        VkQueueFlags flags = adapter->families[i].queueFlags;
        append_new(
            &families,
            Py_BuildValue("{sIsNsNsN}", "count", adapter->families[i].queueCount, "compute",
                          PyBool_FromLong(flags & VK_QUEUE_COMPUTE_BIT), "graphics",
                          PyBool_FromLong(flags & VK_QUEUE_GRAPHICS_BIT), "transfer",
                          PyBool_FromLong(flags & (VK_QUEUE_TRANSFER_BIT | VK_QUEUE_COMPUTE_BIT))));
    }
    return families;
}

static PyObject *triple(const uint32_t values[3]) {
    return Py_BuildValue("III", values[0], values[1], values[2]);
}

static PyObject *describe_matrix_shapes(const kc_adapter *adapter) {
    PyObject *shapes = PyList_New(0);
    for (uint32_t i = 0; shapes && i < adapter->matrix_shape_count; i++)
        append_new(&shapes, triple(adapter->matrix_shapes[i]));
    return shapes;
}

static PyObject *describe(const kc_adapter *adapter) {
    static const char *const TYPES[] = {"other", "integrated", "discrete", "virtual", "cpu"};
    const VkPhysicalDeviceProperties *properties = &adapter->properties;
    const VkPhysicalDeviceLimits *limits = &properties->limits;
    uint64_t memory = 0;
    for (uint32_t i = 0; i < adapter->memory.memoryHeapCount; i++)
        if (adapter->memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT ||
            !kc_adapter_is_discrete(adapter))
            memory = kc_max(memory, adapter->memory.memoryHeaps[i].size);
    uint32_t version = properties->apiVersion;
#define NUMBER(value) PyLong_FromUnsignedLongLong(value)
    struct {
        const char *key;
        PyObject *value;
    } entries[] = {
        {"index", NUMBER(adapter->index)},
        {"device_name", PyUnicode_FromFormat("%s", properties->deviceName)},
        {"device_type", PyUnicode_FromString(TYPES[properties->deviceType % KC_COUNT(TYPES)])},
        {"vendor_id", NUMBER(properties->vendorID)},
        {"driver", PyUnicode_FromFormat("%s %s", adapter->v12.driverName, adapter->v12.driverInfo)},
        {"api_version",
         PyUnicode_FromFormat("%u.%u.%u", VK_API_VERSION_MAJOR(version),
                              VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version))},
        {"memory_bytes", NUMBER(memory)},
        {"compute_units", NUMBER(adapter->compute_units)},
        {"max_work_group_count", triple(limits->maxComputeWorkGroupCount)},
        {"max_work_group_invocations", NUMBER(limits->maxComputeWorkGroupInvocations)},
        {"max_work_group_size", triple(limits->maxComputeWorkGroupSize)},
        {"max_shared_memory", NUMBER(limits->maxComputeSharedMemorySize)},
        {"max_push_constants", NUMBER(limits->maxPushConstantsSize)},
        {"max_binding_range", NUMBER(limits->maxStorageBufferRange)},
        {"max_allocation", NUMBER(kc_min(memory, adapter->v13.maxBufferSize))},
        {"max_image_size", NUMBER(limits->maxImageDimension2D)},
        {"max_image_size_3d", NUMBER(limits->maxImageDimension3D)},
        {"subgroup_size", NUMBER(adapter->v11.subgroupSize)},
        {"min_subgroup_size", NUMBER(adapter->v13.minSubgroupSize)},
        {"max_subgroup_size", NUMBER(adapter->v13.maxSubgroupSize)},
        {"max_work_group_subgroups", NUMBER(adapter->v13.maxComputeWorkgroupSubgroups)},
        {"timestamps_supported", PyBool_FromLong(limits->timestampComputeAndGraphics)},
        {"timestamp_period", PyFloat_FromDouble(limits->timestampPeriod)},
        {"queue_families", describe_families(adapter)},
        {"features", describe_features(adapter)},
        {"cooperative_matrix_shapes", describe_matrix_shapes(adapter)},
    };
    PyObject *dict = PyDict_New();
    for (size_t i = 0; i < KC_COUNT(entries); i++) {
        if (dict &&
            (!entries[i].value || PyDict_SetItemString(dict, entries[i].key, entries[i].value) < 0))
            Py_CLEAR(dict);
        DROP(entries[i].value);
    }
    return dict;
}

PyObject *list_devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    const kc_instance *instance;
    WITHOUT_GIL(instance = kc_instance_get(0));
    PyObject *devices = instance ? PyList_New(0) : raise_core();
    for (uint32_t i = 0; devices && i < instance->adapter_count; i++) {
        kc_adapter adapter;
        append_new(&devices,
                   kc_adapter_query(&adapter, instance, i) ? describe(&adapter) : raise_core());
        kc_adapter_destroy(&adapter);
    }
    return devices;
}

PyObject *manager_properties(Manager *self, PyObject *Py_UNUSED(unused)) {
    kc_device *device = manager_device(self);
    if (!device)
        return NULL;
    PyObject *properties = describe(&kc_device_retain(device)->adapter);
    kc_device_release(device);
    return properties;
}
