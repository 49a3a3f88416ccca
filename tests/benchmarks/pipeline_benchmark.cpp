/*
 * Times a pipeline in its steady state, and prints JSON: pipeline_benchmark LINE WARM-UP FRAMES
 * [FRAME.raw] Its fakesinks count the frames. Its appsrcs are given that frame, cold in the cache,
 * and a live one at 30 fps.
 */

#include <atomic>
#include <deque>
#include <fstream>
#include <iostream>
#include <mutex>
#include <semaphore>
#include <set>
#include <thread>

#include <gst/app/app.h>
#include <nlohmann/json.hpp>

#include "gst/common/handles.h"

namespace nnpipe::test {
namespace {

using Clock = std::chrono::steady_clock;
using Json = nlohmann::json;

constexpr size_t kRingBytes = size_t{256} << 20;
constexpr std::chrono::nanoseconds kPeriod(GST_SECOND / 30);

double millisecondsOf(clockid_t clock)
{
    timespec now = {};
    clock_gettime(clock, &now);
    return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

class Run
{
public:
    Run(const char *line, int warmUp, int frames, const char *file)
        : warmUp_(warmUp), last_(warmUp + frames)
    {
        if (file) {
            std::ifstream stream(file, std::ios::binary);
            const std::vector<char> frame(std::istreambuf_iterator<char>(stream), {});
            ring_.assign(kRingBytes / frame.size(), frame);
        }
        began_ = millisecondsOf(CLOCK_MONOTONIC);
        pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(line, nullptr))));
        for (GList *item = GST_BIN_CHILDREN(pipeline_.get()); item; item = item->next)
            attachTo(GST_ELEMENT(item->data));
    }
    ~Run() { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }

    Json measure()
    {
        gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
        while (!ended_.try_acquire_for(std::chrono::seconds(1))) {
            if (const MessagePtr message{
                    gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), GST_MESSAGE_ERROR)})
                throw std::runtime_error(
                    StringPtr(gst_structure_to_string(gst_message_get_structure(message.get())))
                        .get());
        }
        Json report = {{"first_ms", firstResult_ - began_}};
        for (const auto &[name, value] : readings_[1].items()) {
            const double change = value.get<double>() - readings_[0].value(name, 0.0);
            report[name] = name.ends_with("_ms") ? change / (last_ - warmUp_) : change;
        }
        return report;
    }

private:
    struct Feed {
        Run &run;
        int64_t frames = 0;
        Clock::time_point began = Clock::now();
    };

    void attachTo(GstElement *element)
    {
        const std::string_view factory = GST_OBJECT_NAME(gst_element_get_factory(element));
        if (factory == "appsrc") {
            GstAppSrcCallbacks callbacks = {
                .need_data = [](GstAppSrc *source, guint, gpointer feed) {
                    static_cast<Feed *>(feed)->run.give(source, *static_cast<Feed *>(feed));
                }};
            gst_app_src_set_callbacks(GST_APP_SRC(element), &callbacks, &feeds_.emplace_back(*this),
                                      nullptr);
        } else if (factory == "fakesink") {
            gst_pad_add_probe(
                ObjectPtr<GstPad>(gst_element_get_static_pad(element, "sink")).get(),
                GST_PAD_PROBE_TYPE_BUFFER,
                [](GstPad *, GstPadProbeInfo *, gpointer self) {
                    static_cast<Run *>(self)->count();
                    return GST_PAD_PROBE_OK;
                },
                this, nullptr);
        } else if (factory.starts_with("nn")) {
            ours_.push_back(element);
        }
    }

    void give(GstAppSrc *source, Feed &feed)
    {
        if (feed.frames == 0)
            feed.began = Clock::now();
        if (gst_base_src_is_live(GST_BASE_SRC(source)))
            std::this_thread::sleep_until(feed.began + feed.frames * kPeriod);
        std::vector<char> &pixels = ring_[given_++ % ring_.size()];
        GstBuffer *frame = gst_buffer_new_wrapped_full(
            GstMemoryFlags(), pixels.data(), pixels.size(), 0, pixels.size(), nullptr, nullptr);
        GST_BUFFER_PTS(frame) = feed.frames++ * kPeriod.count();
        gst_app_src_push_buffer(source, frame);
    }

    void count()
    {
        const std::lock_guard lock(mutex_);
        if (++frames_ == 1)
            firstResult_ = millisecondsOf(CLOCK_MONOTONIC);
        if (frames_ == warmUp_ || frames_ == last_)
            readings_.push_back(read());
        if (frames_ == last_)
            ended_.release();
    }

    Json read() const
    {
        Json reading = {{"wall_ms", millisecondsOf(CLOCK_MONOTONIC)}};
        double cpu = millisecondsOf(CLOCK_PROCESS_CPUTIME_ID);
        std::set<int> workers;
        for (GstElement *element : ours_) {
            GstStructure *given = nullptr;
            g_object_get(element, "stats", &given, nullptr);
            const StructurePtr stats(given);
            guint64 count = 0;
            for (const char *name : {"copies", "conversions", "tensor-allocations", "tensor-copies",
                                     "skipped", "still", "pictures"}) {
                if (gst_structure_get_uint64(given, name, &count))
                    reading[name] = reading.value(name, 0.0) + static_cast<double>(count);
            }
            int worker = 0;
            clockid_t clock = {};
            if (gst_structure_get_int(given, "worker-pid", &worker) && worker &&
                workers.insert(worker).second && clock_getcpuclockid(worker, &clock) == 0)
                cpu += millisecondsOf(clock);
        }
        reading["cpu_ms"] = cpu;
        return reading;
    }

    const int warmUp_;
    const int last_;
    std::vector<std::vector<char>> ring_;
    std::atomic<size_t> given_ = 0;
    std::deque<Feed> feeds_;
    std::vector<GstElement *> ours_;
    double began_;
    std::binary_semaphore ended_{0};
    /* Guards the members below it. */
    std::mutex mutex_;
    int frames_ = 0;
    double firstResult_ = 0;
    std::vector<Json> readings_;
    ObjectPtr<GstElement> pipeline_;
};

} // namespace
} // namespace nnpipe::test

int main(int argc, char **argv)
{
    gst_init(nullptr, nullptr);
    try {
        if (argc < 4)
            throw std::invalid_argument(
                "usage: pipeline_benchmark LINE WARM-UP FRAMES [FRAME.raw]");
        std::cout
            << nnpipe::test::Run(argv[1], std::stoi(argv[2]), std::stoi(argv[3]), argv[4]).measure()
            << '\n';
        return 0;
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
