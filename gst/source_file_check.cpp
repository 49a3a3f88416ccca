#include "source_file_check.h"

#include <utility>

#include "core/error.h"
#include "source_audit.h"

namespace nnpipe {

void SourceFileCheck::noteFrame(const GstSegment &segment, GstBuffer *frame)
{
    if (segment.format != GST_FORMAT_TIME)
        return;
    if (!std::exchange(asked_, true)) {
        findFile();
        /* The file's is that of its longest track, but in MP4 the video's segment has its own end.
         */
        if (gint64 whole = 0;
            file_ && gst_pad_peer_query_duration(sink_, GST_FORMAT_TIME, &whole) && whole > 0)
            duration_ = FrameCensus::Time(std::min<guint64>(
                whole, gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, segment.stop)));
    }
    const GstClockTime time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, frame->pts);
    if (file_)
        census_.noteDecoded(plausibleTime(time),
                            GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_CORRUPTED));
}

void SourceFileCheck::noteNewStream()
{
    *this = SourceFileCheck(sink_);
}

void SourceFileCheck::finish()
{
    const std::optional<std::filesystem::path> file = std::exchange(file_, std::nullopt);
    if (!file)
        return;
    if (const auto loss = census_.findLoss(ContainerScan().finishFrom(*file), duration_))
        throw Error(Fault::Pipeline, "{} {} Get a whole copy of it.", file->string(),
                    loss->describe());
}

void SourceFileCheck::findFile()
{
    for (ObjectPtr<GstObject> owner(gst_pad_get_parent(sink_)); owner;
         owner.reset(gst_object_get_parent(owner.get()))) {
        if (g_object_get_data(G_OBJECT(owner.get()), SourceAudit::kKey))
            return;
    }
    const QueryPtr query(gst_query_new_uri());
    char *given = nullptr;
    if (gst_pad_peer_query(sink_, query.get()))
        gst_query_parse_uri(query.get(), &given);
    const StringPtr uri(given);
    if (Path file = localFileAt(uri.get()); !file.empty())
        file_ = std::move(file);
}

} // namespace nnpipe
