#include "app/web/viewer.h"

#include <algorithm>

namespace nnpipe::app {

Viewer::Viewer(const StatusStore &store, std::string flow, bool fullSize,
               std::shared_ptr<void> admission, std::stop_token stop)
    : store_(store), flow_(std::move(flow)), fullSize_(fullSize), admission_(std::move(admission)),
      stop_(std::move(stop))
{
}

std::shared_ptr<PreviewTap> Viewer::preview() const
{
    const std::shared_ptr<const AppStatus> status = store_.status();
    const auto flow = std::ranges::find(status->flows, flow_, &FlowStatus::name);
    return flow == status->flows.end() ? nullptr : fullSize_ ? flow->fullPreview : flow->preview;
}

PreviewTap::Picture Viewer::nextPicture() const
{
    constexpr std::chrono::seconds kLongestWait(3);
    const std::shared_ptr<PreviewTap> watched = preview();
    return watched ? watched->nextPicture(kLongestWait, stop_) : nullptr;
}

size_t Viewer::read(std::span<char> buffer)
{
    if (sent_ == part_.size()) {
        /*
         * With no new one the last is sent again, which is how a viewer that has gone is noticed.
         * Once a reload has replaced the flow, perhaps to add a `blur`, an empty line does that
         * job.
         */
        const std::shared_ptr<PreviewTap> watched = preview();
        if (const PreviewTap::Picture picture = nextPicture()) {
            part_ = fmt::format(
                "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n{}\r\n",
                picture->size(), *picture);
            origin_ = watched;
        } else if (stop_.stop_requested() || !preview()) {
            part_.clear();
        } else if (preview() != origin_.lock() && !part_.empty()) {
            part_ = "\r\n";
        }
        sent_ = 0;
    }
    const size_t count = part_.copy(buffer.data(), buffer.size(), sent_);
    sent_ += count;
    return count;
}

} // namespace nnpipe::app
