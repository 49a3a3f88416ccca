#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "app/events/chat_client.h"
#include "app/events/snapshot_renderer.h"

namespace nnpipe::app {

/*
 * Asks a vision-language model about the snapshots of one flow's events. One thread encodes them,
 * and another waits for the server. Every event that is asked about gets an answer or an error.
 */
class EventAsker
{
public:
    /* The answers are published by `postproc`, whose end of stream waits for them. */
    EventAsker(const InferencePlan &inference, AskConfig config, const SourcePlan &source,
               GstElement *postproc, Console &console);
    ~EventAsker();

    void restyle(const InferencePlan &inference) { renderer_.restyle(inference); }
    /* It never waits for the server. */
    void offer(const Frame &frame, const FrameResults &results);
    /* What has no answer after so long gets an error. */
    void endWithin(Duration time);

    uint64_t unanswered() const { return unanswered_; }

private:
    struct Question {
        /* The frame's identity, and an answer without a text for each of its events. */
        FrameResults results;
        /* It has the first until it has the second. */
        Frame frame;
        std::string jpeg;
    };

    bool take(std::deque<Question> &queue, Question &next, const std::stop_token &stop);
    void encode(const std::stop_token &stop) noexcept;
    void ask(const std::stop_token &stop) noexcept;
    ChatReply askUntilAnswered(const std::string &jpeg);
    void publish(FrameResults results, const ChatReply &reply);
    void finish(Question &question, const ChatReply &reply);
    void drain();

    const AskConfig config_;
    const std::string key_;
    const bool endless_;
    const ObjectPtr<GstElement> postproc_;
    Console &console_;
    SnapshotRenderer renderer_;
    std::atomic<uint64_t> unanswered_ = 0;
    std::atomic<Clock::time_point> end_ = kNever;
    /* It belongs to the thread that asks. The last question has used up its time in vain. */
    bool isServerAway_ = false;

    /* Guards the members from here to the threads. */
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<Question> toEncode_;
    std::deque<Question> toAsk_;
    /* In either queue, or with either thread. */
    size_t open_ = 0;

    std::jthread encoder_;
    std::jthread asker_;
};

} // namespace nnpipe::app
