#pragma once

#include <atomic>
#include <mutex>

#include "gst/postproc/outlet.h"
#include "publish/line_writer.h"

namespace nnpipe {

/*
 * A file of JSON lines or CSV, or standard output. A reader that is slow holds the stream up, and a
 * failure ends it. But a live stream with other destinations goes on, and this one loses its lines.
 */
class FileOutlet final : public Outlet
{
public:
    FileOutlet(GstElement *element, const std::string &place, const MessageCallback &warn);

    void begin(const Stream &stream) override;
    void drain() override { writer_->drain(); }
    void publishAnswers(const FrameResults &answers) override;
    void setInterrupted(bool interrupted) override;
    void reopen() override;
    void addStats(OutletStats &stats) const override;

private:
    void noteFrame(const FrameResults &results) override;
    void send(Publish what, const FrameResults &results) override;
    std::string rowsOf(Publish what, const FrameResults &results);
    void recover();

    GstElement *element_;
    const std::string place_;
    /* These belong to the streaming thread. */
    bool mayLoseLines_ = false;
    bool hadRows_ = false;
    std::chrono::steady_clock::time_point retryDue_;
    std::atomic<uint64_t> dropped_ = 0;

    /* Guards the members below it against other threads. The streaming one reads them freely. */
    mutable std::mutex mutex_;
    std::unique_ptr<LineWriter> writer_;
    /* Why the writer has failed for good, or empty. */
    std::string failure_;
};

} // namespace nnpipe
