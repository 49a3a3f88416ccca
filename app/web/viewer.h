#pragma once

#include <span>

#include "app/status/preview_tap.h"
#include "app/status/status_store.h"

namespace nnpipe::app {

/* One request for a flow's pictures. It goes by the flow's name, and so outlasts a reload. */
class Viewer
{
public:
    static constexpr const char *kStreamType = "multipart/x-mixed-replace; boundary=frame";

    /* It holds `admission`, which counts it among the viewers. */
    Viewer(const StatusStore &store, std::string flow, bool fullSize,
           std::shared_ptr<void> admission, std::stop_token stop);

    bool isOneTooMany() const { return !admission_; }
    /* Null if there is no such flow. */
    std::shared_ptr<PreviewTap> preview() const;

    /* Null if the flow gives none within a few seconds. */
    PreviewTap::Picture nextPicture() const;
    /* The next bytes of a Motion JPEG stream. It waits for them, and returns 0 at the end. */
    size_t read(std::span<char> buffer);

private:
    const StatusStore &store_;
    const std::string flow_;
    const bool fullSize_;
    const std::shared_ptr<void> admission_;
    const std::stop_token stop_;
    /* The picture that is being sent, with its heading. */
    std::string part_;
    std::weak_ptr<PreviewTap> origin_;
    size_t sent_ = 0;
};

} // namespace nnpipe::app
