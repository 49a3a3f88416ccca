#pragma once

#include <span>

#include "app/monitor.h"
#include "web/board.h"

namespace nnpipe::app {

/* One request for a flow's pictures. It goes by the flow's name, and so outlasts a reload. */
class Viewer
{
public:
    static constexpr const char *kStreamType = "multipart/x-mixed-replace; boundary=frame";

    /* `present` counts the viewers. */
    Viewer(const Board &board, std::string flow, std::atomic<int> &present, std::stop_token stop);
    Viewer(const Viewer &) = delete;
    Viewer &operator=(const Viewer &) = delete;
    ~Viewer() { present_--; }

    /* Each holds a connection, of which the probes need some too. */
    bool isOneTooMany() const;
    /* Null if there is no such flow. */
    std::shared_ptr<Monitor> monitor() const;

    /* Null if the flow gives none within a few seconds. */
    Monitor::Picture nextPicture() const;
    /* The next bytes of a Motion JPEG stream. It waits for them, and returns 0 at the end. */
    size_t read(std::span<char> buffer);

private:
    const Board &board_;
    const std::string flow_;
    std::atomic<int> &present_;
    const int before_;
    const std::stop_token stop_;
    /* The picture that is being sent, with its heading. */
    std::string part_;
    size_t sent_ = 0;
};

} // namespace nnpipe::app
