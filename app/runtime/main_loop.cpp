#include "app/runtime/main_loop.h"

#include <algorithm>
#include <utility>

namespace nnpipe::app {

namespace {

/* The source is made idle first, so that a wake during its callback is not lost. */
gboolean dispatchOnce(GSource *source, GSourceFunc callback, gpointer data)
{
    g_source_set_ready_time(source, -1);
    return callback ? callback(data) : G_SOURCE_CONTINUE;
}

void setDeadline(GSource *source, Clock::time_point time)
{
    const auto left = std::chrono::ceil<std::chrono::microseconds>(time - Clock::now());
    g_source_set_ready_time(
        source, time == kNever ? -1 : g_get_monotonic_time() + std::max<gint64>(left.count(), 0));
}

} // namespace

void removeSource(GSource *source)
{
    g_source_destroy(source);
    g_source_unref(source);
}

MainLoop::MainLoop()
    : context_(g_main_context_new()), loop_(g_main_loop_new(context(), FALSE)),
      handlerSource_(addTimer([](gpointer self) -> gboolean {
          static_cast<MainLoop *>(self)->callHandler();
          return G_SOURCE_CONTINUE;
      })),
      timer_(addTimer([](gpointer self) -> gboolean {
          static_cast<MainLoop *>(self)->wake();
          return G_SOURCE_CONTINUE;
      }))
{
}

/* Unlike a GLib timeout, it can be set again from any thread, and does nothing until it is set. */
SourcePtr MainLoop::addTimer(GSourceFunc callback)
{
    static GSourceFuncs functions = {.dispatch = dispatchOnce};
    SourcePtr source(g_source_new(&functions, sizeof(GSource)));
    g_source_set_callback(source.get(), callback, this, nullptr);
    g_source_attach(source.get(), context());
    return source;
}

void MainLoop::run(std::function<void()> handler)
{
    handler_ = std::move(handler);
    wake();
    g_main_loop_run(loop_.get());
    handler_ = nullptr;
    if (thrown_)
        std::rethrow_exception(std::exchange(thrown_, nullptr));
}

void MainLoop::callHandler() noexcept
{
    try {
        if (handler_)
            handler_();
    } catch (...) {
        thrown_ = std::current_exception();
        quit();
    }
}

void MainLoop::quit()
{
    g_main_loop_quit(loop_.get());
}

void MainLoop::wake()
{
    g_source_set_ready_time(handlerSource_.get(), 0);
    /* While the handler is in waitUntil(), its source is blocked and wakes nobody. */
    g_main_context_wakeup(context());
}

void MainLoop::wakeAt(Clock::time_point time)
{
    setDeadline(timer_.get(), time);
}

bool MainLoop::waitUntil(Clock::time_point deadline, const std::function<bool()> &done)
{
    const SourcePtr timeout = addTimer(nullptr);
    while (!done()) {
        if (Clock::now() >= deadline)
            return false;
        setDeadline(timeout.get(), deadline);
        g_main_context_iteration(context(), TRUE);
    }
    return true;
}

} // namespace nnpipe::app
