// Messages from the driver and layers, kept until the binding logs them. Thread-safe.
#pragma once

#include "core/base/base.h"

// A notice is our own; the others come from the validation layer.
typedef enum {
    KC_MESSAGE_NOTICE,
    KC_MESSAGE_WARNING,
    KC_MESSAGE_ERROR,
    KC_MESSAGE_PRINTF
} kc_message_kind;

typedef struct kc_message {
    struct kc_message *next;
    kc_message_kind kind;
    char text[];
} kc_message;

extern atomic_size_t kc_messages_waiting;

void kc_message_post(kc_message_kind kind, const char *text);
// The oldest message, for kc_free, or NULL.
kc_message *kc_message_take(void);
