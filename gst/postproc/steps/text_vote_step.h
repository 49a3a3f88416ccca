#pragma once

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
        if (stream().lastStamp.epoch != frame.stamp.epoch)
            stream().textVotes = {};
        stream().textVotes.vote(frame.results, frame.stamp.time,
                                settings().textVotes.valueOr(kDefaultTextVotes));
    }
};

} // namespace nnpipe
