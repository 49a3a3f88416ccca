#include "app/validation/source_check.h"

#include "app/runtime/picture_reader.h"
#include "app/runtime/source_setup.h"

namespace nnpipe::app {

void tryFirstFrame(const InputConfig &input, const ElementList &elements,
                   const std::stop_token &stop)
{
    using namespace std::chrono_literals;
    /* One bad picture does not stop a set. */
    if (input.kind == SourceKind::PictureSet)
        return;
    if (input.isPictures()) {
        PictureReader(input).read(0);
        return;
    }

    /* A file that is only slow to start is given the benefit of the doubt. */
    if (const std::optional<Failure> failure = decodeFirstFrame(elements, 20s, stop))
        throw Error(ErrorKind::Pipeline, "{}", explainFailure(input, *failure));
}

std::string explainLoss(const Failure &failure)
{
    if (failure.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED))
        return failure.text + " Check the user name and the password in its address.";
    if (failure.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND))
        return failure.text + " Check its address.";
    if (failure.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ_WRITE))
        return failure.text + " Check that it is switched on, and can be reached at its address.";
    /* GStreamer says only "Internal data stream error" of these. */
    if (failure.flow == GST_FLOW_NOT_LINKED)
        return "Its stream has no video. Check its address.";
    if (failure.flow == GST_FLOW_ERROR)
        return "The connection failed, or its data cannot be read. Check its address and the "
               "network.";
    return failure.text;
}

std::string explainFailure(const InputConfig &input, const Failure &failure)
{
    const char *remedy = "Check that it is whole, and that gst-play-1.0 can play it.";
    if (failure.flow == GST_FLOW_NOT_NEGOTIATED)
        remedy = "Set width, height and format to ones that it has; for a camera, 'v4l2-ctl "
                 "--list-formats-ext' lists them.";
    else if (failure.flow == GST_FLOW_NOT_LINKED)
        remedy = "It has no video. Name a file that has.";
    else if (failure.domain == GST_RESOURCE_ERROR)
        remedy = "Check its name, and that it may be read.";
    else if (failure.is(GST_STREAM_ERROR, GST_STREAM_ERROR_TYPE_NOT_FOUND) ||
             failure.is(GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE))
        remedy = "Name a whole video, or a JPEG or PNG picture.";
    else if (failure.is(GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN))
        remedy =
            "Install a decoder for it: gstreamer1.0-libav and gstreamer1.0-plugins-bad have most.";
    return fmt::format("{} cannot be played. {} {}", *input.source, failure.text, remedy);
}

} // namespace nnpipe::app
