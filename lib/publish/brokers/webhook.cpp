/* An HTTP POST of each message. */

#include <algorithm>
#include <array>
#include <optional>

#include <curl/curl.h>
#include <fmt/core.h>

#include "base/handle.h"
#include "publish/broker_connection.h"

namespace nnpipe {

namespace {

using Clock = std::chrono::steady_clock;

/* A server that fails for so long on one message may fail on that message alone. */
constexpr std::chrono::seconds kLongestServerError(20);
constexpr std::chrono::seconds kLongestRetryAfter(60);

class WebhookConnection final : public BrokerConnection
{
public:
    WebhookConnection(BrokerAddress address, const Credentials &credentials, std::stop_token stop)
        : address_(std::move(address)), stop_(std::move(stop)), multi_(curl_multi_init()),
          curl_(curl_easy_init())
    {
        if (!multi_ || !curl_)
            throw std::runtime_error("libcurl cannot start. Install it again.");
        /* An empty Expect saves a round trip, in which libcurl would ask for leave to send. */
        headers_.reset(curl_slist_append(
            curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:"));
        set(CURLOPT_HTTPHEADER, headers_.get());
        set(CURLOPT_PROTOCOLS_STR, "http,https");
        set(CURLOPT_USERAGENT, "nnpipe/" NNPIPE_VERSION);
        set(CURLOPT_NOSIGNAL, 1L);
        /* Otherwise a timeout waits for a name server that does not answer. */
        set(CURLOPT_QUICK_EXIT, 1L);
        set(CURLOPT_TIMEOUT, static_cast<long>(kBrokerTimeout.count()));
        set(CURLOPT_ERRORBUFFER, detail_.data());
        set(
            CURLOPT_WRITEFUNCTION, +[](char *, size_t, size_t count, void *) { return count; });
        setUnlessEmpty(CURLOPT_USERNAME, credentials.username);
        setUnlessEmpty(CURLOPT_PASSWORD, credentials.password);
        setUnlessEmpty(CURLOPT_XOAUTH2_BEARER, credentials.token);
        set(CURLOPT_HTTPAUTH, credentials.token.empty() ? CURLAUTH_BASIC : CURLAUTH_BEARER);
        setUnlessEmpty(CURLOPT_CAINFO, credentials.authority);
        if (!credentials.authority.empty())
            set(CURLOPT_CAPATH, nullptr);
        setUnlessEmpty(CURLOPT_SSLCERT, credentials.certificate);
        setUnlessEmpty(CURLOPT_SSLKEY, credentials.key);
        /* Without this, OpenSSL would ask the terminal for an encrypted key's password. */
        set(CURLOPT_KEYPASSWD, "");
    }

    std::string deliver(std::span<const Packet> packets, std::span<Answer> answers) override
    {
        for (size_t i = 0; i < packets.size(); i++) {
            answers[i] = Clock::now() < notBefore_ ? Answer::Postponed : post(packets[i]);
            /* What follows must not overtake a message that will be offered again. */
            if (answers[i] == Answer::Postponed)
                std::ranges::fill(answers.subspan(i), Answer::Postponed);
            if (answers[i] == Answer::Postponed || answers[i] == Answer::Refused)
                break;
        }
        return cause_;
    }

private:
    template <typename Value>
    void set(CURLoption option, Value value)
    {
        curl_easy_setopt(curl_.get(), option, value);
    }

    void setUnlessEmpty(CURLoption option, const std::string &text)
    {
        if (!text.empty())
            set(option, text.c_str());
    }

    Answer post(const Packet &packet)
    {
        address_.topic = packet.topic;
        set(CURLOPT_URL, address_.uri().c_str());
        set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(packet.payload.size()));
        set(CURLOPT_POSTFIELDS, packet.payload.data());
        if (const CURLcode failure = perform(); failure != CURLE_OK)
            return judgeSilence(detail_[0] ? detail_.data() : curl_easy_strerror(failure));
        long status = 0;
        curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
        return judge(status);
    }

    /* A server that was sent the request may crash or hang on that message alone. */
    Answer judgeSilence(const char *detail)
    {
        long sent = 0;
        curl_easy_getinfo(curl_.get(), CURLINFO_REQUEST_SIZE, &sent);
        if (sent > 0 && !stop_.stop_requested()) {
            cause_ = fmt::format("the server gives no answer ({}). Its log may say why.", detail);
            return afterServerError();
        }
        failingSince_.reset();
        cause_ = fmt::format("the server cannot be reached ({}). Check that it runs, its "
                             "address and, for https, its certificate.",
                             detail);
        return Answer::Postponed;
    }

    Answer afterServerError()
    {
        failingSince_ = failingSince_.value_or(Clock::now());
        return Clock::now() - *failingSince_ < kLongestServerError ? Answer::Postponed
                                                                   : Answer::Refused;
    }

    Answer judge(long status)
    {
        const auto isAmong = [&](std::initializer_list<long> list) {
            return std::ranges::count(list, status) > 0;
        };
        const auto answer = [&](Answer given, const char *remedy) {
            cause_ = fmt::format("the server answers with status {}. {}", status, remedy);
            return given;
        };
        if (status / 100 == 2) {
            failingSince_.reset();
            return Answer::Accepted;
        }
        if (status / 100 == 3)
            return answer(Answer::Refused, "No redirect is followed, so give its final address.");
        if (isAmong({401, 403, 407}))
            return answer(Answer::Refused, "Check the file that 'credentials' names.");
        if (isAmong({404, 405, 410}))
            return answer(Answer::Refused, "Check the address.");
        if (isAmong({408, 425, 429, 502, 503, 504})) {
            curl_off_t seconds = 0;
            curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
            notBefore_ = Clock::now() + std::min(std::chrono::seconds(seconds), kLongestRetryAfter);
            return answer(Answer::Postponed, "It may be busy or starting.");
        }
        if (status / 100 == 4)
            return answer(Answer::Rejected, "Its log says why.");
        return answer(afterServerError(), "Its log says why.");
    }

    /* Unlike curl_easy_perform(), this notices a stop at once. */
    CURLcode perform()
    {
        constexpr int kSliceMs = 50;
        detail_[0] = 0;
        curl_multi_add_handle(multi_.get(), curl_.get());
        int running = 0;
        while (curl_multi_perform(multi_.get(), &running) == CURLM_OK && running > 0 &&
               !stop_.stop_requested())
            curl_multi_poll(multi_.get(), nullptr, 0, kSliceMs, nullptr);
        const CURLMsg *done = curl_multi_info_read(multi_.get(), &running);
        const CURLcode result = done ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
        curl_multi_remove_handle(multi_.get(), curl_.get());
        return result;
    }

    BrokerAddress address_;
    const std::stop_token stop_;
    std::array<char, CURL_ERROR_SIZE> detail_ = {};
    Handle<curl_slist, curl_slist_free_all> headers_;
    Handle<CURLM, curl_multi_cleanup> multi_;
    Handle<CURL, curl_easy_cleanup> curl_;
    std::string cause_;
    Clock::time_point notBefore_;
    /* Since when every request has got a server error or no answer. */
    std::optional<Clock::time_point> failingSince_;
};

std::unique_ptr<BrokerConnection> connectToWebhook(const BrokerAddress &address,
                                                   const Credentials &credentials,
                                                   const std::stop_token &stop)
{
    [[maybe_unused]] static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
    return std::make_unique<WebhookConnection>(address, credentials, stop);
}

} // namespace

} // namespace nnpipe

const nnpipe::BrokerModule *nnpipe_publisher()
{
    static constexpr nnpipe::BrokerModule kModule = {NNPIPE_VERSION, nnpipe::connectToWebhook};
    return &kModule;
}
