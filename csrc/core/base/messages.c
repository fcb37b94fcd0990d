#include "core/base/messages.h"

#include <string.h>

#include "core/base/os.h"

// A shader that prints from every invocation must not exhaust host memory.
#define MAX_WAITING 100000

atomic_size_t kc_messages_waiting;
static kc_mutex lock = KC_MUTEX_INIT;
static kc_message *oldest, **end = &oldest;

void kc_message_post(kc_message_kind kind, const char *text) {
    if (atomic_load(&kc_messages_waiting) >= MAX_WAITING)
        return;
    size_t size = strlen(text) + 1;
    kc_message *message = kc_alloc(1, sizeof *message + size);
    if (!message)
        return;
    message->kind = kind;
    memcpy(message->text, text, size);
    kc_lock(&lock);
    *end = message;
    end = &message->next;
    atomic_fetch_add(&kc_messages_waiting, 1);
    kc_unlock(&lock);
}

kc_message *kc_message_take(void) {
    if (kc_forked())
        return NULL;
    kc_lock(&lock);
    kc_message *message = oldest;
    if (message) {
        oldest = message->next;
        if (!oldest)
            end = &oldest;
        atomic_fetch_sub(&kc_messages_waiting, 1);
    }
    kc_unlock(&lock);
    return message;
}
