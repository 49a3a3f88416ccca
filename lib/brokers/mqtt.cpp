/* MQTT 5, or 3.1.1 for an older broker, at quality of service 1. */

#include <array>
#include <climits>
#include <csignal>
#include <cstring>
#include <mutex>
#include <optional>
#include <system_error>

#include <fmt/core.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>

#include "core/handle.h"
#include "publish/link.h"

namespace nnpipe {

namespace {

/* The library makes the whole process ignore SIGPIPE. The sender's thread blocks it instead. */
mosquitto *newClient(void *owner)
{
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    struct sigaction hosts = {};
    sigaction(SIGPIPE, nullptr, &hosts);
    mosquitto *client = mosquitto_new(nullptr, true, owner);
    sigaction(SIGPIPE, &hosts, nullptr);
    return client;
}

class MqttLink final : public Link
{
public:
    MqttLink(int version, const Credentials &credentials, bool secure, std::stop_token stop)
        : client_(newClient(this)), stop_(std::move(stop))
    {
        if (!client_)
            throw std::bad_alloc();
        mosquitto_int_option(client(), MOSQ_OPT_PROTOCOL_VERSION, version);
        mosquitto_int_option(client(), MOSQ_OPT_TCP_NODELAY, 1);
        listen();
        if (!credentials.username.empty())
            check(mosquitto_username_pw_set(client(), credentials.username.c_str(),
                                            orNull(credentials.password)));
        if (secure)
            useTls(credentials);
    }

    ~MqttLink() override { mosquitto_disconnect(client()); }

    /* False if the broker does not speak this version. */
    bool open(const BrokerAddress::Server &server)
    {
        /* The call that does not block tries only the first of a name's addresses. */
        check(mosquitto_connect(client(), server.host.c_str(), server.port,
                                static_cast<int>(kBrokerPatience.count())));
        waitUntil([&] { return greeting_.has_value(); });
        if (greeting_ == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION)
            return false;
        if (const int code = greeting_.value_or(0); code != 0)
            throw std::runtime_error(fmt::format(
                "the broker refuses the connection ({}). Check the username and password.",
                code < MQTT_RC_UNSPECIFIED ? mosquitto_connack_string(code)
                                           : mosquitto_reason_string(code)));
        return true;
    }

    size_t deliver(std::span<const Packet> packets) override
    {
        answers_ = tooLarge_ = 0;
        for (const Packet &packet : packets) {
            const int code = mosquitto_publish(
                client(), nullptr, packet.topic.c_str(),
                static_cast<int>(std::min<size_t>(packet.payload.size(), INT_MAX)),
                packet.payload.data(), 1, false);
            if (code == MOSQ_ERR_OVERSIZE_PACKET || code == MOSQ_ERR_PAYLOAD_SIZE)
                answer(MQTT_RC_PACKET_TOO_LARGE);
            else
                check(code);
        }
        if (packets.empty())
            check(mosquitto_loop(client(), 0, 1));
        waitUntil([&] { return answers_ == packets.size() || refusal_; });
        if (refusal_)
            throw std::runtime_error(
                fmt::format("the broker refuses messages ({}). Let this user write to the topic.",
                            mosquitto_reason_string(refusal_)));
        return tooLarge_;
    }

private:
    using Clock = std::chrono::steady_clock;

    static const char *orNull(const std::string &text)
    {
        return text.empty() ? nullptr : text.c_str();
    }

    static MqttLink &of(void *self) { return *static_cast<MqttLink *>(self); }
    mosquitto *client() const { return client_.get(); }

    void listen()
    {
        mosquitto_connect_callback_set(
            client(), [](mosquitto *, void *self, int code) { of(self).greeting_ = code; });
        mosquitto_publish_v5_callback_set(
            client(), [](mosquitto *, void *self, int, int code, const mosquitto_property *) {
                of(self).answer(code);
            });
        /* Only its log says what was wrong with a certificate. */
        mosquitto_log_callback_set(client(),
                                   [](mosquitto *, void *self, int level, const char *text) {
                                       std::array<char, 200> &detail = of(self).detail_;
                                       if (level == MOSQ_LOG_ERR && !detail[0])
                                           std::strncpy(detail.data(), text, detail.size() - 1);
                                   });
    }

    void useTls(const Credentials &credentials)
    {
        /* Without this, OpenSSL would ask the terminal for an encrypted key's password. */
        const auto noPassword = [](char *, int, int, void *) { return 0; };
        const bool ownAuthority = !credentials.authority.empty();
        if (!ownAuthority)
            check(mosquitto_int_option(client(), MOSQ_OPT_TLS_USE_OS_CERTS, 1));
        check(mosquitto_tls_set(
            client(), orNull(credentials.authority), ownAuthority ? nullptr : "/etc/ssl/certs",
            orNull(credentials.certificate), orNull(credentials.key), noPassword));
    }

    void answer(int code)
    {
        answers_++;
        heard_ = Clock::now();
        if (code == MQTT_RC_PACKET_TOO_LARGE)
            tooLarge_++;
        else if (code >= MQTT_RC_UNSPECIFIED)
            refusal_ = code;
    }

    template <typename Condition>
    void waitUntil(Condition &&done)
    {
        constexpr int kSliceMs = 50;
        for (heard_ = Clock::now(); !done();) {
            if (stop_.stop_requested() || Clock::now() - heard_ > kBrokerPatience)
                check(MOSQ_ERR_KEEPALIVE);
            /* A refusal is an answer too, though the connection ends with it. */
            if (const int code = mosquitto_loop(client(), kSliceMs, 1); !done())
                check(code);
        }
    }

    void check(int code) const
    {
        if (code == MOSQ_ERR_SUCCESS)
            return;
        if (code == MOSQ_ERR_TLS || detail_[0])
            throw std::runtime_error(
                fmt::format("TLS failed ({}). Check the port, the CA and any client certificate.",
                            detail_[0] ? detail_.data() : "no reason given"));
        std::string cause = code == MOSQ_ERR_ERRNO       ? std::generic_category().message(errno)
                            : code == MOSQ_ERR_KEEPALIVE ? "It does not answer"
                                                         : mosquitto_strerror(code);
        if (cause.ends_with('.'))
            cause.pop_back();
        throw std::runtime_error(
            fmt::format("the broker cannot be reached ({}). Check that it runs, its host and port, "
                        "and whether it wants mqtts://.",
                        cause));
    }

    Handle<mosquitto, mosquitto_destroy> client_;
    const std::stop_token stop_;
    std::optional<int> greeting_;
    size_t answers_ = 0;
    size_t tooLarge_ = 0;
    int refusal_ = 0;
    Clock::time_point heard_;
    std::array<char, 200> detail_ = {};
};

std::unique_ptr<Link> connectToMqtt(const BrokerAddress &address, const Credentials &credentials,
                                    const std::stop_token &stop)
{
    static std::once_flag once;
    std::call_once(once, mosquitto_lib_init);
    /* Only version 5 says when it refuses a message. */
    for (const int version : {MQTT_PROTOCOL_V5, MQTT_PROTOCOL_V311}) {
        auto link = std::make_unique<MqttLink>(version, credentials, address.secure, stop);
        if (link->open(address.servers.front()))
            return link;
    }
    throw std::runtime_error("the broker speaks neither MQTT 5 nor 3.1.1. Use another.");
}

} // namespace

} // namespace nnpipe

const nnpipe::BrokerModule *nnpipe_publisher()
{
    static constexpr nnpipe::BrokerModule kModule = {NNPIPE_VERSION, nnpipe::connectToMqtt};
    return &kModule;
}
