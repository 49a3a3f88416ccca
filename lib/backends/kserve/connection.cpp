#include "backends/kserve/connection.h"

#include <algorithm>
#include <sstream>

#include "backends/common/adapter.h"
#include "backends/kserve/messages.h"

namespace nnpipe::kserve {

namespace {

using backend::Failure;

constexpr int kPollMilliseconds = 50;
/* Tensors are megabytes, which libcurl would move in pieces of 16 and 64 KiB. */
constexpr long kBufferBytes = 256L << 10;

CURLM *startCurl()
{
    static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
    return kStarted == CURLE_OK ? curl_multi_init() : nullptr;
}

backend::Owned<curl_slist> listOf(const std::vector<std::string> &lines)
{
    backend::Owned<curl_slist> list(nullptr, curl_slist_free_all);
    for (const std::string &line : lines) {
        curl_slist *head = curl_slist_append(list.get(), line.c_str());
        if (!head)
            throw std::bad_alloc();
        if (!list)
            list.reset(head);
    }
    return list;
}

} // namespace

/* One request's state, for libcurl's calls back. */
struct Connection::Transfer {
    std::span<const std::string_view> parts;
    const Receiver *receiver = nullptr;
    CURL *curl = nullptr;
    size_t sent = 0;
    Reply reply;
    std::exception_ptr failure;

    static size_t send(char *buffer, size_t, size_t room, void *data) noexcept
    {
        auto &self = *static_cast<Transfer *>(data);
        size_t skipped = self.sent;
        size_t filled = 0;
        for (const std::string_view part : self.parts) {
            const size_t start = std::min(skipped, part.size());
            skipped -= start;
            filled += part.copy(buffer + filled, room - filled, start);
        }
        self.sent += filled;
        return filled;
    }

    /* A request starts again if the server had closed the idle connection. */
    static int rewind(void *data, curl_off_t offset, int) noexcept
    {
        static_cast<Transfer *>(data)->sent = offset;
        return CURL_SEEKFUNC_OK;
    }

    static size_t receive(char *bytes, size_t, size_t count, void *data) noexcept
    {
        auto &self = *static_cast<Transfer *>(data);
        try {
            self.take({bytes, count});
            return count;
        } catch (...) {
            self.failure = std::current_exception();
            return CURL_WRITEFUNC_ERROR;
        }
    }

    void take(std::string_view bytes)
    {
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
        if (reply.ok() && receiver)
            (*receiver)(bytes);
        else if (reply.body.size() + bytes.size() <= kLongestJson)
            reply.body += bytes;
        else if (reply.ok())
            refuseAnswer("is more than 1 MiB of text");
    }
};

Connection::Connection(const Access &access)
    : access_(access), multi_(startCurl(), curl_multi_cleanup),
      curl_(curl_easy_init(), curl_easy_cleanup)
{
    if (!multi_ || !curl_)
        throw Failure(NNPIPE_ERROR_RUNTIME, "libcurl cannot start. Install it again.");
    CURL *curl = curl_.get();
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "nnpipe/" NNPIPE_VERSION);
    /* The application's signal handlers are its own. */
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* Otherwise a timeout waits for a name server that does not answer. */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, kBufferBytes);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, kBufferBytes);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail_.data());
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, Transfer::send);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, Transfer::rewind);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Transfer::receive);
    if (!access.credentials().empty())
        curl_easy_setopt(curl, CURLOPT_USERPWD, access.credentials().c_str());
    if (!access.caFile().empty()) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, access.caFile().c_str());
        curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
    }
}

Reply Connection::get(const std::string &url, const Deadline &deadline)
{
    curl_easy_setopt(curl_.get(), CURLOPT_HTTPGET, 1L);
    Transfer transfer;
    return perform(url, {}, transfer, deadline);
}

Reply Connection::post(const std::string &url, std::span<const std::string_view> parts,
                       const Receiver &receiver, const Deadline &deadline)
{
    curl_off_t bytes = 0;
    for (const std::string_view part : parts)
        bytes += std::ssize(part);
    curl_easy_setopt(curl_.get(), CURLOPT_POST, 1L);
    curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDSIZE_LARGE, bytes);
    Transfer transfer{parts, &receiver};
    /* An empty Expect saves a round trip, in which libcurl would ask for leave to send. */
    return perform(url,
                   {"Content-Type: application/octet-stream", "Expect:",
                    std::string(kJsonLengthHeader) + ": " + std::to_string(parts[0].size())},
                   transfer, deadline);
}

const char *Connection::header(const char *name) const
{
    curl_header *found = nullptr;
    return curl_easy_header(curl_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK
               ? found->value
               : nullptr;
}

Reply Connection::perform(const std::string &url, std::vector<std::string> headers,
                          Transfer &transfer, const Deadline &deadline)
{
    if (!access_.token().empty())
        headers.push_back("Authorization: Bearer " + access_.token());
    const backend::Owned<curl_slist> list = listOf(headers);
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(
        deadline.timeout - (std::chrono::steady_clock::now() - deadline.began));

    CURL *curl = transfer.curl = curl_.get();
    curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list.get());
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, std::max<long>(left.count(), 1));
    curl_easy_setopt(curl, CURLOPT_READDATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    detail_[0] = '\0';

    curl_multi_add_handle(multi_.get(), curl);
    const CURLcode code = await(deadline);
    curl_multi_remove_handle(multi_.get(), curl);
    if (transfer.failure)
        std::rethrow_exception(transfer.failure);
    if (code != CURLE_OK)
        fail(code, deadline);
    everAnswered_ = true;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer.reply.status);
    return std::move(transfer.reply);
}

CURLcode Connection::await(const Deadline &deadline)
{
    int count = 0;
    while (curl_multi_perform(multi_.get(), &count) == CURLM_OK) {
        if (const CURLMsg *done = curl_multi_info_read(multi_.get(), &count))
            return done->data.result;
        if (deadline.isCalledOff && deadline.isCalledOff())
            return CURLE_ABORTED_BY_CALLBACK;
        curl_multi_poll(multi_.get(), nullptr, 0, kPollMilliseconds, nullptr);
    }
    return CURLE_OUT_OF_MEMORY;
}

void Connection::fail(CURLcode code, const Deadline &deadline) const
{
    const std::string detail =
        " (" + access_.quote(detail_[0] ? detail_.data() : curl_easy_strerror(code)) + "). ";
    std::ostringstream seconds;
    seconds.imbue(std::locale::classic());
    seconds << deadline.timeout.count();

    switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
        throw Failure(NNPIPE_ERROR_UNAVAILABLE,
                      "the server did not answer within " + seconds.str() +
                          " s. Check it and the network, or raise run-timeout.");
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
        throw Failure(NNPIPE_ERROR_UNAVAILABLE,
                      "the connection broke before the answer was whole" + detail +
                          "Check the server's log, and that this is its port for HTTP.");
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        /* A gateway may show a certificate of its own while the server behind it is away. */
        throw Failure(everAnswered_ ? NNPIPE_ERROR_UNAVAILABLE : NNPIPE_ERROR_MODEL,
                      "the server's certificate is not trusted" + detail +
                          "Use the host name that it is for, and name its issuer's certificate in "
                          "the option ca_file or in NNPIPE_KSERVE_CA_FILE.");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        throw Failure(NNPIPE_ERROR_MODEL,
                      "the server's answer is not HTTP" + detail +
                          "Use its port for HTTP and not for gRPC; Triton's is 8000.");
    case CURLE_URL_MALFORMAT:
        throw Failure(NNPIPE_ERROR_MODEL, "the URL is not valid" + detail + "Correct it.");
    default:
        throw Failure(NNPIPE_ERROR_UNAVAILABLE,
                      "the server cannot be reached" + detail +
                          "Check that it runs, and the URL's scheme, host and port.");
    }
}

} // namespace nnpipe::kserve
