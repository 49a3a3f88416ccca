#include "publisher.h"

#include "publish/json.h"

namespace nnpipe {

void Publisher::open(const PostprocessSettings &settings)
{
    if (!settings.results || (writer_ && writer_->destination() == *settings.results))
        return;
    auto writer = std::make_unique<LineWriter>(*settings.results);
    const std::lock_guard lock(mutex_);
    writer_.swap(writer);
}

void Publisher::publish(const PostprocessSettings &settings, GstBuffer *frame, Results &results)
{
    results.identity = {settings.streamId.valueOr(defaultStream_), frames_++, std::nullopt,
                        std::chrono::system_clock::now()};
    if (GST_BUFFER_PTS_IS_VALID(frame))
        results.identity.timestamp = std::chrono::nanoseconds(GST_BUFFER_PTS(frame));
    open(settings);
    if (!writer_ && !*settings.postMessages)
        return;

    std::string line = toJson(results);
    if (*settings.postMessages)
        gst_element_post_message(
            element_,
            gst_message_new_element(
                GST_OBJECT_CAST(element_),
                gst_structure_new("nnpipe-results", "json", G_TYPE_STRING, line.c_str(), nullptr)));
    if (writer_)
        writer_->write(std::move(line));
}

void Publisher::drain()
{
    if (writer_)
        writer_->drain();
}

void Publisher::setInterrupted(bool interrupted)
{
    const std::lock_guard lock(mutex_);
    if (writer_)
        writer_->setInterrupted(interrupted);
}

} // namespace nnpipe
