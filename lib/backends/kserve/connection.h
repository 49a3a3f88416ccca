#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <curl/curl.h>

#include "backends/kserve/access.h"

namespace nnpipe::kserve {

/* How long the requests of one call from the host may take together. */
struct Deadline {
    std::chrono::duration<double> timeout;
    /* It may be empty. */
    std::function<bool()> isCalledOff;
    std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
};

struct Reply {
    long status = 0;
    /* Empty if a receiver took it. */
    std::string body;

    bool ok() const { return status == 200; }
};

/*
 * One HTTP connection, which is kept alive and made again when it has to be. A request that gets no
 * whole reply throws a Failure, whose status is NNPIPE_ERROR_UNAVAILABLE if time may cure it.
 */
class Connection
{
public:
    /* Takes the body of a successful reply, piece by piece. It may throw. */
    using Receiver = std::function<void(std::string_view)>;

    explicit Connection(const Access &access);

    Reply get(const std::string &url, const Deadline &deadline);
    /* The first part is the JSON, and the others are tensors. */
    Reply post(const std::string &url, std::span<const std::string_view> parts,
               const Receiver &receiver, const Deadline &deadline);

    /* Of the reply that is arriving, or null. */
    const char *header(const char *name) const;

private:
    struct Transfer;

    Reply perform(const std::string &url, std::vector<std::string> headers, Transfer &transfer,
                  const Deadline &deadline);
    CURLcode await(const Deadline &deadline);
    [[noreturn]] void fail(CURLcode code, const Deadline &deadline) const;

    const Access &access_;
    bool everAnswered_ = false;
    std::array<char, CURL_ERROR_SIZE> detail_ = {};
    /* It owns the socket, and lets a wait be short enough to notice a stop. */
    std::unique_ptr<CURLM, CURLMcode (*)(CURLM *)> multi_;
    std::unique_ptr<CURL, void (*)(CURL *)> curl_;
};

} // namespace nnpipe::kserve
