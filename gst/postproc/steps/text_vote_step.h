#pragma once

#include <utility>

#include "gst/postproc/step.h"

namespace nnpipe {

/* Gives each tracked object the text that most of its readings have. */
class TextVoteStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override
    {
        /* Track ids start again only with an epoch. */
        if (std::exchange(epoch_, frame.stamp.epoch) != frame.stamp.epoch)
            context().textVotes = {};
        context().textVotes.vote(frame.results, frame.stamp.time,
                                 settings().textVotes.valueOr(kDefaultTextVotes));
    }

private:
    uint64_t epoch_ = 0;
};

} // namespace nnpipe
