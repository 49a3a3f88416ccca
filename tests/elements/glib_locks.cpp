/*
 * GLib locks with bare futexes and atomics, which ThreadSanitizer cannot see. It would then take
 * every buffer that GStreamer hands to another thread for a race. These wrappers tell it of them.
 */

#ifdef __SANITIZE_THREAD__

#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

#define REAL(name)                                                                                 \
    [] {                                                                                           \
        static const auto kReal = reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name));      \
        return kReal;                                                                              \
    }()

#pragma GCC visibility push(default)
extern "C" {

void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex *mutex)
{
    const gboolean taken = REAL(g_mutex_trylock)(mutex);
    if (taken)
        __tsan_acquire(mutex);
    return taken;
}

void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *condition, GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_cond_wait)(condition, mutex);
    __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *condition, GMutex *mutex, gint64 end)
{
    __tsan_release(mutex);
    const gboolean signalled = REAL(g_cond_wait_until)(condition, mutex, end);
    __tsan_acquire(mutex);
    return signalled;
}

void g_rec_mutex_lock(GRecMutex *mutex)
{
    REAL(g_rec_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

void g_rec_mutex_unlock(GRecMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_rec_mutex_unlock)(mutex);
}

/* GstHarness hands buffers to the test through these. */
void g_async_queue_push(GAsyncQueue *queue, gpointer item)
{
    __tsan_release(item);
    REAL(g_async_queue_push)(queue, item);
}

gpointer g_async_queue_timeout_pop(GAsyncQueue *queue, guint64 timeout)
{
    gpointer item = REAL(g_async_queue_timeout_pop)(queue, timeout);
    if (item)
        __tsan_acquire(item);
    return item;
}

/* The last reference frees what the others' holders wrote. */
void gst_mini_object_unref(GstMiniObject *object)
{
    __tsan_release(object);
    __tsan_acquire(object);
    REAL(gst_mini_object_unref)(object);
}

/* The last holder may also write what the others have read. */
gboolean gst_mini_object_is_writable(const GstMiniObject *object)
{
    const gboolean writable = REAL(gst_mini_object_is_writable)(object);
    if (writable)
        __tsan_acquire(const_cast<GstMiniObject *>(object));
    return writable;
}

/* GStreamer's own would not call the two above. */
GstMiniObject *gst_mini_object_make_writable(GstMiniObject *object)
{
    if (gst_mini_object_is_writable(object))
        return object;
    GstMiniObject *copy = gst_mini_object_copy(object);
    gst_mini_object_unref(object);
    return copy;
}
}
#pragma GCC visibility pop

#endif
