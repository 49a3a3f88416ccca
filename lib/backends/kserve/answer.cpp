#include "backends/kserve/answer.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "backends/common/adapter.h"

namespace nnpipe::kserve {

namespace {

static_assert(std::endian::native == std::endian::little, "The protocol's tensors are.");

/* Open dimensions leave the size to the server, and a board has little memory. */
constexpr double kLargestAnswer = 256 << 20;

bool fits(const Port &given, const Port &declared)
{
    const auto allowed = [](int64_t size, int64_t own) {
        return size >= 0 && (own < 0 || own == size);
    };
    return given.type == declared.type && std::ranges::equal(given.dims, declared.dims, allowed);
}

/* In floating point, which cannot wrap around. */
double sizeOf(const Port &port)
{
    auto bytes = static_cast<double>(backend::bytesOf(port.type, {}));
    for (const int64_t side : port.dims)
        bytes *= static_cast<double>(side);
    return bytes;
}

} // namespace

void AnswerReader::take(std::string_view bytes)
{
    if (jsonLength_ == 0)
        jsonLength_ = announcedLength();
    if (json_.size() < jsonLength_) {
        const std::string_view piece = bytes.substr(0, jsonLength_ - json_.size());
        json_ += piece;
        bytes.remove_prefix(piece.size());
        if (json_.size() == jsonLength_)
            placeOutputs();
    }
    while (!bytes.empty()) {
        if (unfilled_.empty())
            refuseAnswer("is longer than its tensors");
        std::span<char> &room = unfilled_.front();
        const size_t count = bytes.copy(room.data(), room.size());
        bytes.remove_prefix(count);
        room = room.subspan(count);
        if (room.empty())
            unfilled_.pop_front();
    }
}

void AnswerReader::finish() const
{
    if (json_.empty())
        refuseAnswer("is empty");
    if (json_.size() < jsonLength_ || !unfilled_.empty())
        refuseAnswer("is truncated");
}

size_t AnswerReader::announcedLength() const
{
    const char *text = connection_.header(kJsonLengthHeader);
    /* If every output is empty, there may be nothing but the JSON. */
    const bool binary = text != nullptr;
    if (!binary)
        text = connection_.header("Content-Length");
    size_t length = 0;
    const char *end = text ? text + std::strlen(text) : nullptr;
    if (!text || std::from_chars(text, end, length).ptr != end || length == 0 ||
        length > kLongestJson)
        refuseAnswer(binary ? "has an impossible " + std::string(kJsonLengthHeader)
                            : "has no binary data");
    return length;
}

void AnswerReader::placeOutputs()
{
    const std::vector<Returned> outputs = readReturned(json_);
    std::vector<bool> seen(ports_.size());
    double total = 0;
    for (const auto &[given, bytes] : outputs) {
        const size_t index = std::ranges::find(ports_, given.name, &Port::name) - ports_.begin();
        if (index == ports_.size() || seen[index])
            refuseAnswer("has the surplus output " + given.describe());
        seen[index] = true;
        if (!fits(given, ports_[index]))
            throw backend::Failure(NNPIPE_ERROR_MODEL,
                                   "the server gave the output " + given.describe() +
                                       ", but its metadata said " + ports_[index].describe() +
                                       ". Correct the metadata, or restart the pipeline if the "
                                       "model has been changed.");
        total += sizeOf(given);
        if (total > kLargestAnswer)
            throw backend::Failure(NNPIPE_ERROR_MODEL,
                                   "the server's answer is larger than 256 MiB, with the output " +
                                       given.describe() +
                                       ". Use a smaller input size or max-batch.");
        if (static_cast<double>(bytes) != sizeOf(given))
            refuseAnswer("has " + std::to_string(bytes) + " bytes for " + given.describe());
        void *memory = backend::allocateOutput(run_, index, given.shape());
        if (bytes > 0)
            unfilled_.emplace_back(static_cast<char *>(memory), bytes);
    }
    for (size_t i = 0; i < ports_.size(); i++) {
        if (!seen[i])
            refuseAnswer("lacks the output " + ports_[i].describe());
    }
}

} // namespace nnpipe::kserve
