#include "gst/postproc/file_outlet.h"

#include <utility>

#include "gst/postproc/shared_results.h"
#include "gst/source/upstream.h"
#include "publish/csv.h"
#include "publish/json.h"

namespace nnpipe {

FileOutlet::FileOutlet(GstElement *element, const std::string &place, const MessageCallback &warn)
    : Outlet(warn), element_(element), place_(place),
      writer_(std::make_unique<LineWriter>(place, warn))
{
}

void FileOutlet::begin(const Stream &stream)
{
    mayLoseLines_ = stream.live == true && stream.hasOtherOutlets;
    /* A camera that knows no frame rate gives no answer, and must not lose its file for that. */
    const bool appends = stream.live.value_or(true) || readsEndlessStream(element_) ||
                         sharesFileWithLiveStream(element_, place_);
    writer_->begin(appends ? LineWriter::Mode::Append : LineWriter::Mode::Afresh);
}

void FileOutlet::noteFrame(const FrameResults &)
{
    try {
        if (!failure_.empty())
            recover();
        else
            writer_->check();
    } catch (const Error &error) {
        if (!mayLoseLines_)
            throw;
        if (!failure_.empty())
            return;
        warn_(fmt::format("{} The other destinations go on, and this one is tried again.",
                          error.what()));
        dropped_ += writer_->waiting();
        const std::lock_guard lock(mutex_);
        failure_ = error.what();
    }
}

/* The reader of a pipe does not come back. */
void FileOutlet::recover()
{
    constexpr std::chrono::seconds kRetryPeriod(5);
    const auto now = std::chrono::steady_clock::now();
    std::error_code failed;
    if (now < retryDue_ || place_ == "-" ||
        (!isFile(place_) && std::filesystem::exists(place_, failed)))
        return;
    retryDue_ = now + kRetryPeriod;
    auto writer = std::make_unique<LineWriter>(place_, warn_);
    writer->begin(LineWriter::Mode::Append);
    const std::lock_guard lock(mutex_);
    writer_.swap(writer);
    failure_.clear();
}

void FileOutlet::send(Publish what, const FrameResults &results)
{
    std::string text = isCsvName(place_)
                           ? rowsOf(what, results)
                           : toJson(results, {.withPredictions = what != Publish::Events});
    if (text.empty())
        return;
    if (!mayLoseLines_)
        return writer_->write(std::move(text));
    try {
        if (!failure_.empty())
            dropped_++;
        else if (!writer_->offer(std::move(text)) && dropped_++ == 0)
            warn_(fmt::format("{}: its reader or disk is too far behind, so lines are dropped, and "
                              "the other destinations go on.",
                              place_));
    } catch (const Error &) {
        noteFrame(results);
    }
}

std::string FileOutlet::rowsOf(Publish what, const FrameResults &results)
{
    if (what == Publish::Events)
        return eventsAsCsv(results);
    if (!std::exchange(hadRows_, true) && !results.zoneCounts.empty() && results.code.empty())
        warn_(fmt::format("{} gets a row for each detection. For a row for each event at a zone or "
                          "line instead, set publish=events. JSON lines have both, and the counts.",
                          place_));
    /* The user has written code for these events, and no warning could know of them ahead. */
    return predictionsAsCsv(results) + (results.code.empty() ? "" : eventsAsCsv(results));
}

void FileOutlet::publishAnswers(const FrameResults &answers)
{
    const std::lock_guard lock(mutex_);
    if (failure_.empty())
        writer_->writeAtOnce(isCsvName(place_) ? eventsAsCsv(answers) : toJson(answers));
}

void FileOutlet::setInterrupted(bool interrupted)
{
    const std::lock_guard lock(mutex_);
    writer_->setInterrupted(interrupted);
}

void FileOutlet::reopen()
{
    const std::lock_guard lock(mutex_);
    writer_->reopen();
}

void FileOutlet::addStats(OutletStats &stats) const
{
    const std::lock_guard lock(mutex_);
    stats.hasFile = true;
    stats.linesWaiting += failure_.empty() ? writer_->waiting() : 0;
    stats.linesDropped += dropped_;
    if (failure_.empty() && !writer_->isBlocked())
        return;
    stats.linesBlocked = true;
    stats.fileTroubles.push_back(
        failure_.empty() ? fmt::format("{} takes no results. Its disk is full or hangs, its folder "
                                       "is gone, or its reader does not read.",
                                       place_ == "-" ? "Standard output" : place_)
                         : failure_);
}

} // namespace nnpipe
