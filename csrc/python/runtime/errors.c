// The one place where the core's errors become exceptions, and its messages log records.
#include "python/runtime/binding.h"

#include "core/base/messages.h"

// Driver and compiler text may hold any bytes, or be cut within a character.
static PyObject *decode(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static void *raise_message(PyObject *type, PyObject *message) {
    if (message)
        PyErr_SetObject(type ? type : PyExc_RuntimeError, message);
    DROP(message);
    return NULL;
}

void *raise_core(void) {
    const kc_error *error = kc_last_error();
    return raise_message(state.errors[error->kind], decode(error->message));
}

void *raise_kind(PyObject *type, const char *format, ...) {
    PyErr_Clear();
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    return raise_message(type, message);
}

void *raise_expected(const char *what, const char *expected, PyObject *got) {
    PyErr_Clear();
    PyObject *name = PyType_GetName(Py_TYPE(got));
    if (name)
        raise_type("%s must be %s, not %U", what, expected, name);
    DROP(name);
    return NULL;
}

bool discard(PyObject *result) {
    DROP(result);
    return result != NULL;
}

static bool log_text(kc_message_kind kind, PyObject *text) {
    return text && discard(call_up(UP_HOST, "log", "(iN)", (int)kind, text));
}

bool log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PyObject *text = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    return log_text(KC_MESSAGE_NOTICE, text);
}

bool log_driver_messages(void) {
    for (kc_message *message; atomic_load(&kc_messages_waiting) && (message = kc_message_take());) {
        bool logged = log_text(message->kind, decode(message->text));
        kc_free(message);
        if (!logged)
            return false;
    }
    return true;
}
