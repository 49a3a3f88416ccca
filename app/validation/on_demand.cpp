#include "app/validation/on_demand.h"

#include <fstream>
#include <future>

#include "app/config/paths.h"
#include "app/runtime/source_setup.h"
#include "app/validation/host_capabilities.h"
#include "base/digest.h"
#include "base/text.h"
#include "gst/elements.h"

namespace nnpipe::app {

namespace {

/* Other names are those of cameras, some of which serve only one client at a time. */
bool mayNameFinishedVideo(const std::string &address)
{
    const std::string extension = extensionOf(address.substr(0, address.find('?')));
    return std::ranges::count(words(".m3u8 .mpd .ts .flv"), extension) > 0;
}

void inspectFirstFrame(const InputConfig &input, const HostCapabilities &host,
                       const std::stop_token &stop,
                       const std::function<void(const Pipeline &, const Frame &)> &inspect)
{
    using namespace std::chrono_literals;
    try {
        decodeFirstFrame(sourceElements(input, host, [](const std::string &) {}), 5s, stop,
                         inspect);
    } catch (const Error &) {
        /* The validation of the input reports it. */
    }
}

/*
 * It keeps the kind that its name suggests unless the server shows otherwise. Some live servers
 * state a huge length, so that alone does not make a job.
 */
SourceKind askServer(InputConfig input, const HostCapabilities &host, const std::stop_token &stop)
{
    const SourceKind named = std::exchange(input.kind, SourceKind::HttpFile);
    SourceKind found = named;
    const auto inspect = [&](const Pipeline &pipeline, const Frame &) {
        gint64 length = 0;
        const bool finished =
            isPlaylist(pipeline) ? lengthOnDemand(pipeline).has_value()
            : named == SourceKind::HttpStream
                ? isSeekableDownload(pipeline)
                : isDownload(pipeline) ||
                      (gst_element_query_duration(pipeline.element(), GST_FORMAT_TIME, &length) &&
                       length > 0);
        found = finished ? SourceKind::HttpFile : SourceKind::HttpStream;
    };
    inspectFirstFrame(input, host, stop, inspect);
    /* At the next start, the camera may be away. */
    if (named == SourceKind::HttpFile && found == SourceKind::HttpStream)
        markAsLive(input);
    return found;
}

} // namespace

void findFinishedVideos(AppConfig &config, const AppConfig *running, const std::stop_token &stop)
{
    const std::vector<InputConfig> none;
    const std::vector<InputConfig> &known = running ? running->inputs : none;
    std::vector<std::pair<InputConfig *, std::future<SourceKind>>> trials;
    for (InputConfig &input : config.inputs) {
        if (input.kind != SourceKind::HttpFile &&
            (input.kind != SourceKind::HttpStream || !mayNameFinishedVideo(*input.source)))
            continue;
        const auto same = std::ranges::find_if(known, [&](const InputConfig &other) {
            return other.name == input.name && *other.source == *input.source;
        });
        if (same != known.end())
            input.kind = same->kind;
        else if (isFile(liveMarkerOf(input)))
            input.kind = SourceKind::HttpStream;
        else
            trials.emplace_back(
                &input, std::async(std::launch::async, askServer, input, probeHost(), stop));
    }
    for (auto &[input, kind] : trials)
        input->kind = kind.get();
}

bool servesPictureStream(const std::string &address, const std::stop_token &stop)
{
    InputConfig input;
    input.source = {address, "source"};
    input.kind = SourceKind::HttpStream;
    bool isStream = false;
    const auto inspect = [&](const Pipeline &pipeline, const Frame &) {
        pipeline.forEachElement(
            [&](GstElement *element) { isStream |= isMadeBy(element, "multipartdemux"); });
    };
    inspectFirstFrame(input, probeHost(), stop, inspect);
    return isStream;
}

Path liveMarkerOf(const InputConfig &input)
{
    return installation().counts.parent_path() / "live-playlists-v1" / sha256Of(*input.source);
}

/* Without a writable state folder, only this run remembers. */
void markAsLive(const InputConfig &input)
{
    const Path marker = liveMarkerOf(input);
    g_mkdir_with_parents(marker.parent_path().c_str(), 0700);
    const std::ofstream created(marker);
}

} // namespace nnpipe::app
