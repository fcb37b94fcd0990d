// Threads that share a device and use all of the core at once, for ThreadSanitizer.
#include <string.h>

#include "check.h"
#include "core/submit/device.h"
#include "compiler/glsl.h"
#include "core/submit/replay.h"
#include "core/submit/transfer.h"

#define WORKERS 6
#define GROUP_SIZE 64
#define SHADER_VARIANTS 3
// Past the sizes at which a transfer is cut into chunks and a host copy is spread over threads.
#define LARGE_WORDS (768 * KC_KIB)

static const char SOURCE[] = "#version 450\n"
                             "layout(local_size_x = 64) in;\n"
                             "layout(constant_id = 0) const uint AMOUNT = 0;\n"
                             "layout(binding = 0) buffer V { uint v[]; };\n"
                             "void main() { v[gl_GlobalInvocationID.x] += AMOUNT; }\n";

typedef struct {
    kc_device *device;
    kc_shader *shader;
    kc_memory *total;
    uint64_t rounds;
    atomic_uint added_to_total, seeds, working;
} workshop;

static kc_device *open_device(void) {
    kc_device *device =
        kc_device_open(&(kc_device_options){.index = -1, .name = "", .cache_directory = "cache"});
    CHECK(device != NULL);
    return device;
}

static kc_glsl_output spirv;

static kc_shader *load_shader(void) {
    kc_shader *shader = kc_shader_create(spirv.bytes, spirv.size, NULL);
    CHECK(shader != NULL);
    return shader;
}

static kc_memory *allocate(kc_device *device, uint64_t words, bool device_only) {
    return kc_memory_create(&device->memories,
                            &(kc_memory_request){.pool = KC_POOL_DEVICE,
                                                 .size = words * sizeof(uint32_t),
                                                 .device_only = device_only});
}

static bool wait_until(kc_device *device, kc_moment moment) {
    kc_progress progress = kc_device_wait(device, &moment, KC_WAIT_SLICE, true);
    while (progress == KC_PENDING)
        progress = kc_device_wait(device, &moment, KC_WAIT_SLICE, false);
    return progress == KC_DONE;
}

static bool move(kc_memory *memory, void *host, bool upload) {
    kc_transfer transfer = {.memory = memory, .size = memory->size, .host = host, .upload = upload};
    kc_progress progress = KC_PENDING;
    while (progress == KC_PENDING)
        progress = kc_transfer_advance(&transfer);
    kc_transfer_end(&transfer);
    return progress == KC_DONE;
}

static bool replay_once(kc_device *device, const kc_command *command) {
    kc_recording *recording = kc_replay_create(device, device->primary);
    bool submitted =
        recording && kc_replay_add(recording, command) && kc_replay_submit(recording, NULL);
    kc_replay_release(recording);
    return submitted;
}

static bool issue(kc_device *device, const kc_command *command) {
    return random_below(2) ? kc_batch_add(device, command) : replay_once(device, command);
}

static bool copy(kc_memory *source, kc_memory *target) {
    kc_access accesses[2];
    kc_command command = kc_copy_command(accesses, source, 0, target, 0, source->size);
    return issue(kc_device_of(source), &command);
}

// Adds `amount` to the first GROUP_SIZE words.
static bool add(const workshop *shop, kc_memory *memory, uint32_t amount) {
    kc_spec_value value = {.id = 0, .size = sizeof amount, .bits = amount};
    kc_pipeline_request request = {.shader = shop->shader, .specs = &value, .spec_count = 1};
    kc_command command = {.kind = KC_DISPATCH,
                          .accesses = &(kc_access){memory, 0, memory->size, true},
                          .access_count = 1,
                          .groups = {1, 1, 1}};
    CHECK(kc_pipeline_find(&shop->device->pipelines, &request, &command.pipeline));
    if (!command.pipeline)
        command.pipeline = kc_pipeline_build(&shop->device->pipelines, &request);
    bool issued = command.pipeline && issue(shop->device, &command);
    kc_pipeline_release(command.pipeline);
    return issued;
}

// Uploads, copies into a temporary, drops the source in flight, adds, downloads and compares.
static bool round_trip(const workshop *shop) {
    uint32_t words = random_below(16) ? GROUP_SIZE << random_below(2) : (uint32_t)LARGE_WORDS;
    uint32_t first = random_below(1000000), amount = 1 + random_below(SHADER_VARIANTS);
    uint32_t *host = kc_alloc(words, sizeof *host);
    CHECK(host != NULL);
    for (uint32_t i = 0; i < words; i++)
        host[i] = first + i;
    kc_memory *source = allocate(shop->device, words, false);
    kc_memory *target = allocate(shop->device, words, true);
    bool done = source && target && move(source, host, true) && copy(source, target);
    kc_memory_release(source);
    memset(host, 0, words * sizeof *host);
    done = done && add(shop, target, amount) && move(target, host, false);
    for (uint32_t i = 0; done && i < words; i++)
        CHECK(host[i] == first + i + (i < GROUP_SIZE ? amount : 0));
    kc_memory_release(target);
    kc_free(host);
    return done;
}

static void *work(void *argument) {
    workshop *shop = argument;
    seed_random(atomic_fetch_add(&shop->seeds, 1));
    kc_shader_destroy(load_shader());
    for (uint64_t round = 0; round < shop->rounds; round++) {
        if (!round_trip(shop) || !add(shop, shop->total, 1)) {
            CHECK(strstr(kc_last_error()->message, "destroyed") != NULL);
            break;
        }
        atomic_fetch_add(&shop->added_to_total, 1);
    }
    atomic_fetch_sub(&shop->working, 1);
    return NULL;
}

static void meddle(const workshop *shop) {
    kc_device *device = shop->device;
    bool profiles = random_below(4) == 0;
    CHECK(!profiles || kc_profile_begin(device));
    nanosleep(&(struct timespec){.tv_nsec = KC_MILLISECOND}, NULL);
    CHECK(wait_until(device, kc_device_horizon(device)));
    if (profiles)
        kc_free(kc_profile_end(device).entries);
    CHECK(kc_device_stats(device).bytes_in_use >= shop->total->size);
    if (random_below(20) == 0)
        kc_device_purge(device, random_below(10) == 0);
    if (random_below(200) == 0)
        kc_device_close(open_device());
}

// The device is closed under the workers once they have finished `close_after` rounds.
static void run_workshop(uint64_t rounds, uint64_t close_after) {
    workshop shop = {
        .device = open_device(), .shader = load_shader(), .rounds = rounds, .working = WORKERS};
    uint32_t totals[GROUP_SIZE] = {0};
    shop.total = allocate(shop.device, GROUP_SIZE, false);
    CHECK(shop.total && move(shop.total, totals, true));
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        CHECK(pthread_create(&workers[i], NULL, work, &shop) == 0);
    while (atomic_load(&shop.working) && atomic_load(&shop.added_to_total) < close_after)
        meddle(&shop);
    if (close_after == UINT64_MAX)
        CHECK(move(shop.total, totals, false) && totals[GROUP_SIZE - 1] == WORKERS * rounds);
    kc_device_close(shop.device);
    for (int i = 0; i < WORKERS; i++)
        CHECK(pthread_join(workers[i], NULL) == 0);
    kc_memory_release(shop.total);
    kc_shader_destroy(shop.shader);
}

int main(int argc, char **argv) {
    spirv = kc_glsl_compile(&(kc_glsl_input){.preamble = "", .source = SOURCE});
    CHECK(spirv.succeeded);
    run_workshop(scaled(100, argc, argv), UINT64_MAX);
    for (uint64_t attempt = 0; attempt < scaled(4, argc, argv); attempt++)
        run_workshop(UINT64_MAX, 10 + attempt % 30);
    kc_devices_finish();
    CHECK(kc_live_allocations() == 0);
    return 0;
}
