#pragma once

#include <exception>
#include <functional>

#include <glib.h>

#include "app/runtime/clock.h"
#include "base/handle.h"

namespace nnpipe::app {

/* Takes a source out of its context, and lets go of it. */
void removeSource(GSource *source);
using SourcePtr = Handle<GSource, removeSource>;

/*
 * The app's GMainLoop, on a context of its own. All of the app's work is in one handler, which
 * runs after something has woken the loop and never within itself. Only wake() and context() may be
 * called from other threads.
 */
class MainLoop
{
public:
    MainLoop();

    GMainContext *context() const { return context_.get(); }

    /* Calls the handler at once and after each wake, until quit(). Throws what the handler does. */
    void run(std::function<void()> handler);
    void quit();

    /* Several calls may lead to one run of the handler. */
    void wake();
    /* It replaces the time that was set before. */
    void wakeAt(Clock::time_point time);

    /*
     * Serves the bus watches until `done`, which is asked after each wake, or until the deadline.
     * The handler may call it.
     */
    bool waitUntil(Clock::time_point deadline, const std::function<bool()> &done);

private:
    SourcePtr addTimer(GSourceFunc callback);
    void callHandler() noexcept;

    Handle<GMainContext, g_main_context_unref> context_;
    Handle<GMainLoop, g_main_loop_unref> loop_;
    SourcePtr handlerSource_;
    SourcePtr timer_;
    std::function<void()> handler_;
    std::exception_ptr thrown_;
};

} // namespace nnpipe::app
