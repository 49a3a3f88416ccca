#pragma once

#include <span>
#include <string>
#include <vector>

#include <nnpipe/backend.h>

/* The JSON of the Open Inference Protocol v2. What reads it throws a Failure if it is unsound. */
namespace nnpipe::kserve {

constexpr size_t kLongestJson = size_t{1} << 20;
constexpr const char *kJsonLengthHeader = "Inference-Header-Content-Length";

/* A tensor as the protocol describes it. -1 is an open dimension. */
struct Port {
    std::string name;
    NnpipeType type = NNPIPE_TYPE_UNSUPPORTED;
    std::vector<int64_t> dims;

    NnpipeShape shape() const;
    /* As in "'images' FP32 [-1,3,640,640]". */
    std::string describe() const;

    bool operator==(const Port &) const = default;
};

struct Metadata {
    std::vector<Port> inputs;
    std::vector<Port> outputs;
};

/* An output of an inference, whose bytes follow the JSON. */
struct Returned {
    Port port;
    uint64_t bytes = 0;
};

Metadata readMetadata(const std::string &text);
std::vector<Returned> readReturned(const std::string &text);

/* These three are for what a server need not give, and return nothing in that case. */
std::string readServerVersion(const std::string &text);
uint64_t readMaxBatch(const std::string &config);
std::string readComplaint(const std::string &text);

/* Asks for every output by name, since KServe's own server sends binary data only then. */
std::string writeRequest(const Metadata &model, std::span<const NnpipeInput> inputs);

/* One short line of ASCII. */
std::string printable(std::string text);

/* The flaw goes on from "the server's answer". */
[[noreturn]] void refuseAnswer(const std::string &flaw);

} // namespace nnpipe::kserve
