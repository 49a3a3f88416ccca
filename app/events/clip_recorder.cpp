#include "app/events/clip_recorder.h"

#include <algorithm>

#include <gst/app/app.h>

namespace nnpipe::app {

namespace {

constexpr std::chrono::seconds kLongestClipFinish(5);

Duration timeOfSample(GstSample *sample)
{
    return Duration(gst_segment_to_running_time(gst_sample_get_segment(sample), GST_FORMAT_TIME,
                                                GST_BUFFER_PTS(gst_sample_get_buffer(sample))));
}

bool isKeyframe(const MiniObjectPtr<GstSample> &sample)
{
    return !GST_BUFFER_FLAG_IS_SET(gst_sample_get_buffer(sample.get()), GST_BUFFER_FLAG_DELTA_UNIT);
}

} // namespace

ClipRecorder::Clip::Clip(const Path &file, Duration first, Console &console)
    : pipeline("clip", console),
      source(pipeline.append(
          {{"appsrc", {{"format", "time"}, {"max-bytes", "0"}, {"handle-segment-change", "true"}}}},
          nullptr)),
      names{file}, start(first)
{
    /* In fragments, it plays up to wherever the app was killed. */
    pipeline.append({caps("video/x-h264"),
                     {"mp4mux", {{"fragment-duration", "1000"}}},
                     {"filesink", {{"location", file}, {"buffer-mode", "unbuffered"}}}},
                    source);
    pipeline.start();
}

ClipRecorder::ClipRecorder(SaveConfig save, const ElementList &encoder, EventFolder &folder,
                           Console &console)
    : save_(std::move(save)), folder_(folder), console_(console), encoder_("clip-encoder", console),
      frameSrc_(encoder_, 2, false)
{
    GstElement *sink = encoder_.append({{"appsink", {{"sync", "false"}, {"async", "false"}}}},
                                       encoder_.append(encoder, frameSrc_.element()));
    GstAppSinkCallbacks callbacks = {};
    callbacks.new_sample = [](GstAppSink *from, gpointer data) noexcept {
        auto &self = *static_cast<ClipRecorder *>(data);
        try {
            if (Sample sample{gst_app_sink_pull_sample(from)})
                self.take(std::move(sample));
        } catch (const std::exception &error) {
            self.warn(error.what());
        }
        return GST_FLOW_OK;
    };
    gst_app_sink_set_callbacks(GST_APP_SINK(sink), &callbacks, this, nullptr);
    const auto noteRoom = [](GstPad *, GstPadProbeInfo *, gpointer pipeline) noexcept {
        static_cast<Pipeline *>(pipeline)->notify();
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(
        ObjectPtr<GstPad>(gst_element_get_static_pad(frameSrc_.element(), "src")).get(),
        GST_PAD_PROBE_TYPE_BUFFER, noteRoom, &encoder_, nullptr);
    encoder_.start();
}

ClipRecorder::~ClipRecorder()
{
    frameSrc_.end();
    encoder_.wait(Clock::now() + kLongestClipFinish);
    encoder_.stop();
    try {
        finishClip();
    } catch (const std::exception &error) {
        warn(error.what());
    }
}

void ClipRecorder::warn(const std::string &text)
{
    folder_.trouble().note(text);
    console_.sayOnce(Level::Warning, text);
}

void ClipRecorder::add(Frame frame, Request request)
{
    /* A pipeline that has failed takes no more, and the frame source would wait for ever. */
    encoder_.wait(kNever, {}, [&] { return frameSrc_.waiting() <= 1; });
    if (const std::optional<Failure> failure = encoder_.failure())
        throw Error(ErrorKind::Output, "{}: no clips can be saved, since the encoder failed. {}",
                    save_.folder.origin(), failure->text);
    if (request.hidesEarlier)
        gst_element_send_event(frameSrc_.element(), gst_video_event_new_downstream_force_key_unit(
                                                        GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE,
                                                        frame.time().count(), TRUE, 0));
    {
        const std::lock_guard lock(mutex_);
        requests_.emplace_back(frame.time(), std::move(request));
    }
    frameSrc_.push(std::move(frame));
}

void ClipRecorder::take(Sample sample)
{
    const Duration time = timeOfSample(sample.get());
    if (clip_ && time > clip_->end)
        finishClip();
    if (clip_)
        write(sample.get());

    std::unique_lock lock(mutex_);
    for (; !requests_.empty() && requests_.front().first <= time; requests_.pop_front()) {
        const auto &[event, request] = requests_.front();
        before_ = request.before;
        if (request.hidesEarlier)
            earliest_ = event;
        for (const Path &file : request.clips)
            waiting_.emplace_back(file, event, request.after);
    }
    lock.unlock();

    recent_.push_back(std::move(sample));
    trimHistory(time);
    if (recent_.empty())
        return;
    for (const auto &[file, event, after] : std::exchange(waiting_, {}))
        begin(file, event, after);
}

void ClipRecorder::trimHistory(Duration time)
{
    const auto start = std::find_if(recent_.rbegin(), recent_.rend(), [&](const Sample &kept) {
        return isKeyframe(kept) && timeOfSample(kept.get()) <= time - before_;
    });
    if (start != recent_.rend())
        recent_.erase(recent_.begin(), std::prev(start.base()));
    while (!recent_.empty() &&
           (!isKeyframe(recent_.front()) || timeOfSample(recent_.front().get()) < earliest_))
        recent_.pop_front();
}

void ClipRecorder::begin(const Path &file, Duration event, Duration after)
{
    if (clip_ && (event - clip_->start > kLongestClip || clip_->bytes > folder_.largestFile() ||
                  clip_->start < earliest_))
        finishClip();
    if (clip_) {
        std::error_code unsupported;
        std::filesystem::create_hard_link(clip_->names.front(), file, unsupported);
        clip_->names.push_back(file);
    } else {
        clip_ = std::make_unique<Clip>(file, timeOfSample(recent_.front().get()), console_);
        for (const Sample &sample : recent_)
            write(sample.get());
    }
    clip_->end = std::max(clip_->end, event + after);
}

void ClipRecorder::write(GstSample *sample)
{
    /* The file's time starts with its first frame. */
    GstSegment segment = *gst_sample_get_segment(sample);
    segment.start =
        gst_segment_position_from_running_time(&segment, GST_FORMAT_TIME, clip_->start.count());
    segment.base = segment.offset = segment.time = 0;
    const Sample shifted(gst_sample_new(gst_sample_get_buffer(sample), gst_sample_get_caps(sample),
                                        &segment, nullptr));
    clip_->bytes += gst_buffer_get_size(gst_sample_get_buffer(sample));
    gst_app_src_push_sample(GST_APP_SRC(clip_->source), shifted.get());
}

void ClipRecorder::finishClip()
{
    const std::unique_ptr<Clip> clip = std::move(clip_);
    if (!clip)
        return;
    gst_app_src_end_of_stream(GST_APP_SRC(clip->source));
    clip->pipeline.wait(Clock::now() + kLongestClipFinish);
    clip->pipeline.stop();
    if (const std::optional<Failure> failure = clip->pipeline.failure())
        warn(fmt::format("{}: a clip could not be written whole. {}", save_.folder.origin(),
                         failure->domain == GST_RESOURCE_ERROR
                             ? "Free some space, or lower 'max-size'."
                             : failure->text));
    for (const Path &name : clip->names)
        folder_.keep(name);
}

} // namespace nnpipe::app
