#include "app/original/original_recorder.h"

#include <algorithm>

#include "app/runtime/recording.h"
#include "publish/json.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

constexpr Duration kBatchPeriod = 500ms;
/* A live result, and so its event, is at most this late. */
constexpr Duration kLongestResultDelay = 6s;
/* The files of a camera that has stopped are finished, and not left open. */
constexpr Duration kLongestStreamGap = 5s;
constexpr Duration kPauseAfterFailure = 5s;
constexpr size_t kLargestBatch = size_t{64} << 20;
constexpr size_t kLargestHistory = size_t{512} << 20;
constexpr size_t kMostLinesInABatch = 10'000;

std::string_view kindOf(const Packet &packet)
{
    return gst_structure_get_name(gst_caps_get_structure(packet.caps.get(), 0));
}

} // namespace

OriginalRecorder::OriginalRecorder(const SourcePlan &source, Context &context)
    : plan_(source.original.value_or(OriginalPlan())), name_(source.config.name), context_(context),
      segments_(plan_.record ? std::make_shared<EventFolder>(*plan_.record, name_) : nullptr),
      thread_([this](const std::stop_token &stop) { run(stop); })
{
}

PacketTap::Receiver OriginalRecorder::receiver()
{
    return {[this](Packet packet) { add(std::move(packet)); },
            [this](const std::string &text) { warn(text); }};
}

void OriginalRecorder::warn(const std::string &text) const
{
    trouble_.note("It is not recorded whole. " + text);
    context_.console.sayOnce(Level::Warning,
                             fmt::format("The input '{}' is not recorded whole. {}", name_, text));
}

void OriginalRecorder::add(Packet packet)
{
    std::unique_lock lock(mutex_);
    const bool full = batch_.bytes > kLargestBatch;
    awaitsKeyframe_ = full || (awaitsKeyframe_ && !packet.isKeyframe());
    if (!awaitsKeyframe_)
        batch_.bytes += batch_.packets.emplace_back(std::move(packet)).bytes();
    lock.unlock();
    if (full)
        warn("Its disk is too slow. Use a faster one, or lower the camera's bitrate.");
}

/* Results hold on to what `blur` and the models remember, so only their text is kept. */
void OriginalRecorder::addResults(Duration time, const FrameResults &results)
{
    std::string json = toJson(results, {.withTimestamp = false});
    const std::lock_guard lock(mutex_);
    if (batch_.lines.size() < kMostLinesInABatch)
        batch_.lines.push_back({time, std::move(json), linesSoFar_++});
}

void OriginalRecorder::requestClip(ClipRequest request)
{
    const std::lock_guard lock(mutex_);
    batch_.requests.push_back(std::move(request));
}

void OriginalRecorder::run(const std::stop_token &stop) noexcept
{
    for (bool last = false; !last;) {
        sleepUntil(Clock::now() + kBatchPeriod, stop);
        std::unique_lock lock(mutex_);
        last = stop.stop_requested();
        Batch batch = std::exchange(batch_, {});
        lock.unlock();
        try {
            process(std::move(batch), last);
        } catch (const std::exception &error) {
            warn(error.what());
        }
    }
}

void OriginalRecorder::process(Batch batch, bool last)
{
    std::ranges::move(batch.lines, std::back_inserter(lines_));
    /* A file's tracks are fixed at its start, and sound may begin just after the video. */
    for (const Packet &packet : batch.packets) {
        if (packet.isSound)
            noteSound(packet);
    }
    for (Packet &packet : batch.packets) {
        lastPacket_ = Clock::now();
        if (!packet.isSound && !PacketFile::parserFor(packet.caps.get())) {
            warn(fmt::format("Its video is {}. Set the camera to H.264 or H.265.", kindOf(packet)));
            continue;
        }
        record(packet);
        if (!history_.empty() && history_.back().connection != packet.connection) {
            history_.clear();
            historyBytes_ = 0;
        }
        if (plan_.history && (!history_.empty() || packet.isKeyframe()))
            historyBytes_ += history_.emplace_back(std::move(packet)).bytes();
    }
    for (const ClipRequest &request : batch.requests)
        beginClip(request);

    const bool stopped = last || Clock::now() - lastPacket_ > kLongestStreamGap;
    if (stopped)
        offerToEndings({});
    for (std::unique_ptr<PacketFile> *file : {&segment_, &clip_}) {
        if (*file && (stopped || (*file)->failure()))
            finish(*file);
    }
    writeResults(last);
    trimHistory();
}

void OriginalRecorder::noteSound(const Packet &packet)
{
    if (packet.caps != sound_.caps && !PacketFile::holdsSound(packet.caps.get()))
        return warn(fmt::format(
            "Its sound is left out, since that is {}. Set the camera to AAC, G.711 or Opus.",
            kindOf(packet)));
    sound_ = {nullptr, CapsPtr(gst_caps_ref(packet.caps.get())), packet.time, true,
              packet.connection};
}

/* Null if there is no sound at about that time. */
GstCaps *OriginalRecorder::soundFor(const Packet &keyframe) const
{
    return sound_.connection == keyframe.connection && sound_.time > keyframe.time - 1s
               ? sound_.caps.get()
               : nullptr;
}

void OriginalRecorder::record(const Packet &packet)
{
    if (!packet.isSound)
        offerToEndings(packet);
    for (std::unique_ptr<PacketFile> *file : {&segment_, &clip_}) {
        if (*file && !(*file)->isOf(packet))
            finish(*file);
    }
    /* Frames come in decoding order, so only a keyframe is sure to leave none behind. */
    if (clip_ && packet.inputTime() > clipEnd_ + (packet.isKeyframe() ? 0s : 30s))
        endAt(clip_, packet);
    if (clip_)
        clip_->write(packet);

    if (plan_.record && packet.isKeyframe()) {
        /* A keyframe that is due at the very end of a segment may be a little early. */
        if (segment_ && (segment_->lengthAt(packet) >= plan_.record->segment - 100ms ||
                         segment_->isTooLarge() || segment_->wasDeleted() ||
                         !segment_->suits(packet, soundFor(packet))))
            endAt(segment_, packet);
        if (!segment_ && Clock::now() >= nextAttempt_)
            beginSegment(packet);
    }
    if (segment_)
        segment_->write(packet);
}

void OriginalRecorder::beginSegment(const Packet &keyframe)
{
    const auto captured =
        std::chrono::system_clock::now() - (context_.now() - keyframe.inputTime());
    try {
        segment_ =
            std::make_unique<PacketFile>(claimNewFile(segments_->placeFor(captured) += ".mkv"),
                                         segments_, keyframe, soundFor(keyframe), context_.console);
    } catch (const Error &error) {
        nextAttempt_ = Clock::now() + kPauseAfterFailure;
        warn(error.what());
    }
}

void OriginalRecorder::beginClip(const ClipRequest &request)
{
    if (clip_ && (clip_->folder() != request.folder || clip_->isTooLarge() ||
                  request.end - clip_->inputStart() > kLongestClip))
        finish(clip_);
    if (clip_) {
        clip_->addName(request.file);
        clipEnd_ = std::max(clipEnd_, request.end);
        return;
    }
    if (history_.empty() || history_.back().inputTime() < request.start)
        return warn("An event has no clip, since no video has come for its time.");

    auto first = history_.begin();
    for (auto packet = first; packet != history_.end(); ++packet) {
        if (packet->isKeyframe() && packet->inputTime() <= request.start)
            first = packet;
    }
    clip_ = std::make_unique<PacketFile>(request.file, request.folder, *first, soundFor(*first),
                                         context_.console);
    clipEnd_ = request.end;
    std::for_each(first, history_.end(), [&](const Packet &packet) { clip_->write(packet); });
}

void OriginalRecorder::finish(std::unique_ptr<PacketFile> &file, std::optional<Duration> end)
{
    file->finishVideo(end);
    if (const std::optional<Failure> failure = file->failure()) {
        nextAttempt_ = Clock::now() + kPauseAfterFailure;
        warn(failure->domain == GST_RESOURCE_ERROR
                 ? "A file could not be written. Free some space, or lower 'max-size'."
                 : failure->text);
    }
    finished_.push_back({std::move(file), Clock::now() + kLongestResultDelay});
}

void OriginalRecorder::endAt(std::unique_ptr<PacketFile> &file, const Packet &packet)
{
    if (packet.isKeyframe())
        endings_.push_back({std::move(file), packet.shared()});
    else
        finish(file, packet.time);
}

/* A packet that does not belong in a file finishes it, as an empty one does. */
void OriginalRecorder::offerToEndings(const Packet &packet)
{
    for (Ending &ending : endings_) {
        if (!ending.file->isOf(packet) || packet.time >= ending.keyframe.time) {
            finish(ending.file, ending.keyframe.time);
            continue;
        }
        if (!std::exchange(ending.hasKeyframe, true))
            ending.file->write(ending.keyframe);
        ending.file->write(packet);
    }
    std::erase_if(endings_, [](const Ending &ending) { return !ending.file; });
}

void OriginalRecorder::writeResults(bool last)
{
    for (PacketFile *file : {segment_.get(), clip_.get()}) {
        if (file)
            file->writeResults(lines_);
    }
    for (const Finished &one : finished_)
        one.file->writeResults(lines_);
    for (; !finished_.empty() && (last || Clock::now() >= finished_.front().closesAt);
         finished_.pop_front())
        finished_.front().file->close();
}

void OriginalRecorder::trimHistory()
{
    const Duration oldest = context_.now() - plan_.history.value_or(0ms) - kLongestResultDelay;
    size_t unwanted = 0;
    size_t bytes = 0;
    size_t freed = 0;
    for (size_t i = 0; i < history_.size(); bytes += history_[i++].bytes()) {
        if (history_[i].isKeyframe() &&
            (history_[i].inputTime() <= oldest || historyBytes_ - freed > kLargestHistory)) {
            unwanted = i;
            freed = bytes;
        }
    }
    /* Some streams refresh their picture bit by bit, and have no second keyframe. */
    if (historyBytes_ - freed > kLargestHistory) {
        unwanted = history_.size();
        freed = historyBytes_;
    }
    history_.erase(history_.begin(), history_.begin() + static_cast<ptrdiff_t>(unwanted));
    historyBytes_ -= freed;

    /* The history of a camera that is lost stays as it is, and must not hold the lines too. */
    const Duration reach =
        history_.empty() ? oldest : std::max(history_.front().inputTime(), oldest - 1min);
    while (!lines_.empty() && lines_.front().inputTime < std::min(reach, oldest))
        lines_.pop_front();
}

} // namespace nnpipe::app
