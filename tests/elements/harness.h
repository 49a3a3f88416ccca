#pragma once

#include <functional>
#include <string>
#include <vector>

#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include "core/geometry.h"
#include "finder_backend.h"
#include "gst/common/handles.h"
#include "support/scratch.h"

namespace nnpipe::test {

/* What a frame's JSON says. */
struct Report {
    uint64_t frame = 0;
    int64_t pts = -1;
    Size size;
    std::string status;
    int64_t age = 0;
    /* For each detection. 0 is no track. */
    std::vector<Box> boxes;
    std::vector<uint64_t> tracks;
    std::vector<std::string> models;
    /* Of what a second model found inside them. */
    std::vector<Box> innerBoxes;
    std::vector<int64_t> innerAges;

    bool operator==(const Report &) const = default;
};

/* Within one pixel of the model's input, for frames up to four times its size. */
MATCHER_P(BoxesAround, rect, "")
{
    if (arg.boxes.size() != 1)
        return false;
    const Box &box = arg.boxes[0];
    const Box wanted = Box::of(rect);
    *result_listener << box.x1 << ", " << box.y1 << ", " << box.x2 << ", " << box.y2;
    return std::max({std::abs(box.x1 - wanted.x1), std::abs(box.y1 - wanted.y1),
                     std::abs(box.x2 - wanted.x2), std::abs(box.y2 - wanted.y2)}) <= 4;
}

std::string capsOf(const char *format, Size size);

/* A dark frame with one bright rectangle. `padding` adds bytes of junk around every row. */
BufferPtr makeFrame(const char *format, Size size, const Rect &bright, int padding = 0);

/* The frame as packed RGBx, whatever its format and layout. */
std::vector<uint8_t> toRgbx(const std::string &caps, GstBuffer *frame);

/* A harness around a line of elements. */
class Stream
{
public:
    Stream() = default;
    Stream(const Stream &) = delete;
    Stream &operator=(const Stream &) = delete;
    ~Stream() { close(); }

    /* `live` is what the source says of itself. */
    void open(const std::string &line, bool live = false);
    void close();
    void setCaps(const char *format, Size size);

    GstFlowReturn push(BufferPtr frame, GstClockTime pts = GST_CLOCK_TIME_NONE);
    BufferPtr pull();
    BufferPtr process(BufferPtr frame);
    void flush();

    ObjectPtr<GstElement> element(const char *name) const;
    uint64_t counter(const char *elementName, const char *name) const;
    Report nextReport();
    /* Waits for the next message of this type. */
    std::string nextText(GstMessageType type);
    /* The texts of the errors that are on the bus now. */
    std::vector<std::string> errors();

    GstHarness *harness = nullptr;
    ObjectPtr<GstBus> bus;
};

/* Runs the three elements, named pre, infer and post, with the finder backend. */
class Elements : public testing::Test, public Stream
{
protected:
    static void SetUpTestSuite();
    void TearDown() override;

    /* The file of the finder that has these words in it. */
    std::string modelOf(const std::string &words);
    /* An nninfer with that model. */
    std::string inferWith(const std::string &words, const std::string &properties = "name=infer");
    /* `beforePost` is a pipeline fragment that ends in "!". */
    void start(const std::string &postProperties = "", const std::string &beforePost = "");

    Scratch scratch;
};

/* For what another thread is about to do. It throws after a minute. */
void waitUntil(const std::function<bool()> &condition);

} // namespace nnpipe::test
