#include "harness.h"

#include <thread>
#include <utility>

#include <nlohmann/json.hpp>

#include "manners.h"

namespace nnpipe::test {

namespace {

GstVideoInfo infoOf(const std::string &caps)
{
    GstVideoInfo info;
    gst_video_info_from_caps(&info, CapsPtr(gst_caps_from_string(caps.c_str())).get());
    return info;
}

void convert(const GstVideoInfo &fromInfo, GstBuffer *from, const GstVideoInfo &toInfo,
             GstBuffer *to)
{
    GstVideoFrame source;
    GstVideoFrame destination;
    ASSERT_TRUE(gst_video_frame_map(&source, &fromInfo, from, GST_MAP_READ));
    ASSERT_TRUE(gst_video_frame_map(&destination, &toInfo, to, GST_MAP_WRITE));
    const Handle<GstVideoConverter, gst_video_converter_free> converter(
        gst_video_converter_new(&fromInfo, &toInfo, nullptr));
    gst_video_converter_frame(converter.get(), &source, &destination);
    gst_video_frame_unmap(&source);
    gst_video_frame_unmap(&destination);
}

} // namespace

std::string capsOf(const char *format, Size size)
{
    return "video/x-raw,framerate=25/1,format=" + std::string(format) +
           ",width=" + std::to_string(size.width) + ",height=" + std::to_string(size.height);
}

BufferPtr makeFrame(const char *format, Size size, const Rect &bright, int padding)
{
    std::vector<uint32_t> pixels(static_cast<size_t>(size.width) * size.height, 0x20202020);
    for (int y = bright.y; y < bright.bottom(); y++)
        std::fill_n(&pixels[y * size.width + bright.x], bright.width, 0xe0e0e0e0);
    const BufferPtr rgbx(gst_buffer_new_memdup(pixels.data(), pixels.size() * 4));

    GstVideoInfo info = infoOf(capsOf(format, size));
    if (padding) {
        GstVideoAlignment alignment = {};
        alignment.padding_left = alignment.padding_right = padding;
        alignment.padding_top = alignment.padding_bottom = padding;
        gst_video_info_align(&info, &alignment);
    }
    BufferPtr frame(gst_buffer_new_allocate(nullptr, info.size, nullptr));
    gst_buffer_memset(frame.get(), 0, 0xff, info.size);
    if (padding)
        gst_buffer_add_video_meta_full(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, info.finfo->format,
                                       size.width, size.height, info.finfo->n_planes, info.offset,
                                       info.stride);
    convert(infoOf(capsOf("RGBx", size)), rgbx.get(), info, frame.get());
    return frame;
}

std::vector<uint8_t> toRgbx(const std::string &caps, GstBuffer *frame)
{
    const GstVideoInfo from = infoOf(caps);
    const GstVideoInfo to = infoOf(capsOf("RGBx", {from.width, from.height}));
    std::vector<uint8_t> pixels(to.size);
    const BufferPtr wrapped(gst_buffer_new_wrapped_full(GstMemoryFlags(), pixels.data(), to.size, 0,
                                                        to.size, nullptr, nullptr));
    convert(from, frame, to, wrapped.get());
    return pixels;
}

void Elements::SetUpTestSuite()
{
    loadPluginUnderWatch();
}

void Elements::TearDown()
{
    finder::hold(false);
    finder::setFailing(false);
    finder::holdLoading(false);
    close();
    EXPECT_EQ(finder::loadedModels(), 0);
}

std::string Elements::modelOf(const std::string &words)
{
    const std::string path = scratch.path(words + ".bin");
    return std::filesystem::exists(path) ? path : scratch.write(words + ".bin", words);
}

std::string Elements::inferWith(const std::string &words, const std::string &properties)
{
    return " nninfer backend=finder isolation=none model=\"" + modelOf(words) + "\" " + properties +
           " ";
}

void Elements::start(const std::string &postProperties, const std::string &beforePost)
{
    open("nnpreproc name=pre !" + inferWith("finder") + "! " + beforePost +
         " nnpostproc name=post post-messages=true " + postProperties);
}

void waitUntil(const std::function<bool()> &condition)
{
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline)
            throw std::runtime_error("what the test waits for has not happened");
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

void Stream::open(const std::string &line, bool live)
{
    harness = gst_harness_new_parse(line.c_str());
    gst_harness_set_live(harness, live);
    bus.reset(gst_bus_new());
    gst_element_set_bus(harness->element, bus.get());
}

void Stream::close()
{
    if (!harness)
        return;
    /* Unread messages hold the elements, which hold the bus. */
    gst_bus_set_flushing(bus.get(), TRUE);
    gst_harness_teardown(std::exchange(harness, nullptr));
}

void Stream::setCaps(const char *format, Size size)
{
    gst_harness_set_src_caps_str(harness, capsOf(format, size).c_str());
}

GstFlowReturn Stream::push(BufferPtr frame, GstClockTime pts)
{
    if (GST_CLOCK_TIME_IS_VALID(pts))
        GST_BUFFER_PTS(frame.get()) = pts;
    return gst_harness_push(harness, frame.release());
}

BufferPtr Stream::pull()
{
    return BufferPtr(gst_harness_pull(harness));
}

BufferPtr Stream::process(BufferPtr frame)
{
    EXPECT_EQ(push(std::move(frame)), GST_FLOW_OK);
    return pull();
}

void Stream::flush()
{
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    EXPECT_TRUE(gst_harness_push_event(harness, gst_event_new_flush_start()));
    EXPECT_TRUE(gst_harness_push_event(harness, gst_event_new_flush_stop(TRUE)));
    EXPECT_TRUE(gst_harness_push_event(harness, gst_event_new_segment(&segment)));
}

ObjectPtr<GstElement> Stream::element(const char *name) const
{
    return ObjectPtr<GstElement>(gst_bin_get_by_name(GST_BIN(harness->element), name));
}

uint64_t Stream::counter(const char *elementName, const char *name) const
{
    GstStructure *stats = nullptr;
    g_object_get(element(elementName).get(), "stats", &stats, nullptr);
    guint64 value = 0;
    EXPECT_TRUE(gst_structure_get_uint64(StructurePtr(stats).get(), name, &value)) << name;
    return value;
}

Report Stream::nextReport()
{
    const MessagePtr message(
        gst_bus_timed_pop_filtered(bus.get(), 60 * GST_SECOND, GST_MESSAGE_ELEMENT));
    if (!message)
        throw std::runtime_error("no results were posted");
    const auto json = nlohmann::json::parse(
        gst_structure_get_string(gst_message_get_structure(message.get()), "json"));

    Report report{json["frame"],
                  json.value("pts_ns", int64_t{-1}),
                  {json["width"], json["height"]},
                  json["status"],
                  json["age_ms"]};
    const auto boxOf = [](const nlohmann::json &detection) {
        const auto &box = detection["box"];
        return Box{box[0], box[1], box[2], box[3]};
    };
    for (const auto &detection : json.value("detections", nlohmann::json::array())) {
        report.boxes.push_back(boxOf(detection));
        report.tracks.push_back(detection.value("track_id", uint64_t{0}));
        report.models.push_back(detection["model"]);
        for (const auto &children : detection.value("detections", nlohmann::json::array())) {
            report.innerBoxes.push_back(boxOf(children));
            report.innerAges.push_back(detection["age_ms"]);
        }
    }
    return report;
}

std::string Stream::nextText(GstMessageType type)
{
    const MessagePtr message(gst_bus_timed_pop_filtered(bus.get(), 60 * GST_SECOND, type));
    if (!message)
        throw std::runtime_error("no such message was posted");
    GError *error = nullptr;
    gst_structure_get(gst_message_get_structure(message.get()), "gerror", G_TYPE_ERROR, &error,
                      nullptr);
    return Handle<GError, g_error_free>(error)->message;
}

std::vector<std::string> Stream::errors()
{
    std::vector<std::string> texts;
    while (const MessagePtr message{gst_bus_pop_filtered(bus.get(), GST_MESSAGE_ERROR)}) {
        GError *error = nullptr;
        gst_message_parse_error(message.get(), &error, nullptr);
        texts.emplace_back(Handle<GError, g_error_free>(error)->message);
    }
    return texts;
}

} // namespace nnpipe::test
