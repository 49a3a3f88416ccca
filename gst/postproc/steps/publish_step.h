#pragma once

#include "gst/postproc/publisher.h"
#include "gst/postproc/step.h"

namespace nnpipe {

/* Sends the results to their destinations, and to the bus. */
class PublishStep final : public Step
{
public:
    explicit PublishStep(StepContext &context)
        : Step(context), publisher_(context.element, context.name, context.warn)
    {
        publisher_.open(settings());
    }

    void process(StepFrame &frame) override
    {
        FrameResults &results = frame.results;
        results.identity = publisher_.identify(settings(), frame.buffer, frame.number);
        for (size_t i = 0; stream().nameFiles && i < results.events.size(); i++)
            stream().nameFiles(results.identity, results.events[i]);
        publisher_.publish(settings(), results);
        context().needsEveryFrame =
            publisher_.isJob() &&
            (publisher_.hasDestination() || *settings().postMessages || settings().givesEvents());
    }

    /* An application may read the file as soon as it sees the end of the stream. */
    void handleEvent(GstEvent *event) override
    {
        if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
            publisher_.drain();
    }

    void handleCommand(Command command) override
    {
        if (command == Command::Interrupt || command == Command::Resume)
            publisher_.setInterrupted(command == Command::Interrupt);
        if (command == Command::ReopenResults)
            publisher_.reopen();
    }

    void handleAnswers(const FrameResults &answers) override { publisher_.publishAnswers(answers); }
    void addStats(GstStructure *stats) const override { publisher_.addStats(stats); }

private:
    Publisher publisher_;
};

} // namespace nnpipe
