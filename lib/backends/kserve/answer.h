#pragma once

#include <deque>

#include "backends/kserve/connection.h"
#include "backends/kserve/messages.h"

namespace nnpipe::kserve {

/*
 * Reads an inference's answer as it arrives. The JSON comes first and is checked against the
 * model's ports, so the tensors go straight into the host's memory and nothing else is stored.
 */
class AnswerReader
{
public:
    AnswerReader(const Connection &connection, const std::vector<Port> &ports, const NnpipeRun &run)
        : connection_(connection), ports_(ports), run_(run)
    {
    }

    void take(std::string_view bytes);
    /* Throws if anything is missing. */
    void finish() const;

private:
    size_t announcedLength() const;
    void placeOutputs();

    const Connection &connection_;
    const std::vector<Port> &ports_;
    const NnpipeRun &run_;
    /* 0 until the first byte. */
    size_t jsonLength_ = 0;
    std::string json_;
    /* The memory that is still to be filled, in the answer's order. */
    std::deque<std::span<char>> unfilled_;
};

} // namespace nnpipe::kserve
