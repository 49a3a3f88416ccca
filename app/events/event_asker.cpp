#include "app/events/event_asker.h"

#include "gst/elements.h"

namespace nnpipe::app {

namespace {

/* A live answer that waited behind more than these would be of no use by the time it came. */
constexpr size_t kMostLiveQuestions = 8;
constexpr size_t kMostJobQuestions = 1000;
constexpr size_t kMostUnencoded = 8;
/* Vision-language models scale larger pictures down. */
constexpr int kLongestAskedSide = 1280;
constexpr int kAskedQuality = 85;

} // namespace

EventAsker::EventAsker(const InferencePlan &inference, AskConfig config, const SourcePlan &source,
                       GstElement *postproc, Console &console)
    : config_(std::move(config)), key_(readApiKey(config_.keyFile)), endless_(source.endless),
      postproc_(GST_ELEMENT(gst_object_ref(postproc))), console_(console), renderer_(inference),
      encoder_([this](const std::stop_token &stop) { encode(stop); }),
      asker_([this](const std::stop_token &stop) { ask(stop); })
{
    const auto probe = [](GstPad *, GstPadProbeInfo *info, gpointer self) noexcept {
        if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_EOS)
            static_cast<EventAsker *>(self)->drain();
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(postproc, "sink")).get(),
                      GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, probe, this, nullptr);
}

EventAsker::~EventAsker()
{
    endWithin({});
}

void EventAsker::endWithin(Duration time)
{
    end_ = std::min(end_.load(), Clock::now() + time);
}

void EventAsker::offer(const Frame &frame, const FrameResults &results)
{
    FrameResults answers(results.frame);
    for (const Event &event : results.events) {
        if (config_.events.matches(event))
            answers.answers.push_back({event.id, config_.model, config_.question});
    }
    if (answers.answers.empty())
        return;
    answers.identity = results.identity;
    answers.status = results.status;

    std::unique_lock lock(mutex_);
    if (!endless_)
        changed_.wait(lock, [&] { return toEncode_.size() < kMostUnencoded; });
    if (open_ >= (endless_ ? kMostLiveQuestions : kMostJobQuestions)) {
        lock.unlock();
        return publish(std::move(answers),
                       {.error = "events come faster than the server answers. Ask about fewer"});
    }
    open_++;
    /* A camera has few buffers to lend. */
    toEncode_.push_back({std::move(answers),
                         frame.withBuffer(BufferPtr(gst_buffer_copy_deep(frame.buffer.get())))});
    changed_.notify_all();
}

bool EventAsker::take(std::deque<Question> &queue, Question &next, const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return !queue.empty(); }))
        return false;
    next = std::move(queue.front());
    queue.pop_front();
    changed_.notify_all();
    return true;
}

void EventAsker::encode(const std::stop_token &stop) noexcept
{
    for (Question question{FrameResults()}; take(toEncode_, question, stop);) {
        try {
            question.jpeg = renderer_.asJpeg(std::exchange(question.frame, {}), kLongestAskedSide,
                                             kAskedQuality);
        } catch (const std::exception &error) {
            finish(question, {.error = error.what()});
            continue;
        }
        const std::lock_guard lock(mutex_);
        toAsk_.push_back(std::exchange(question, {FrameResults()}));
        changed_.notify_all();
    }
}

void EventAsker::ask(const std::stop_token &stop) noexcept
{
    for (Question question{FrameResults()}; take(toAsk_, question, stop);) {
        ChatReply reply;
        try {
            reply = askUntilAnswered(question.jpeg);
        } catch (const std::exception &error) {
            reply.error = error.what();
        }
        finish(question, reply);
    }
}

ChatReply EventAsker::askUntilAnswered(const std::string &jpeg)
{
    using namespace std::chrono_literals;
    const Clock::time_point deadline = Clock::now() + config_.timeout;
    const auto goesOn = [&] { return Clock::now() < std::min(deadline, end_.load()); };
    ChatReply reply = {.error = "the flow has stopped before there was an answer"};
    /* A job has given its server all the time that it gets. */
    if (isServerAway_ && !endless_)
        return {.error = "the server has not answered an earlier question"};
    while (goesOn()) {
        ChatReply tried = askAboutPicture(config_, key_, jpeg, goesOn);
        if (!tried.mayPass || Clock::now() < end_.load())
            reply = std::move(tried);
        if (!reply.mayPass)
            break;
        for (const Clock::time_point next = Clock::now() + 1s; Clock::now() < next && goesOn();)
            std::this_thread::sleep_for(50ms);
    }
    isServerAway_ = reply.mayPass;
    return reply;
}

void EventAsker::finish(Question &question, const ChatReply &reply)
{
    publish(std::move(question.results), reply);
    const std::lock_guard lock(mutex_);
    open_--;
    changed_.notify_all();
}

void EventAsker::publish(FrameResults results, const ChatReply &reply)
{
    for (EventAnswer &answer : results.answers) {
        answer.text = reply.text;
        answer.error = reply.error;
    }
    publishAnswers(postproc_.get(), results);
    if (!reply.error.empty() && unanswered_.fetch_add(results.answers.size()) == 0)
        console_.say(Level::Warning, fmt::format("{}: an event has no answer, since {}.",
                                                 config_.url.origin(), reply.error));
}

void EventAsker::drain()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return open_ == 0; });
}

} // namespace nnpipe::app
