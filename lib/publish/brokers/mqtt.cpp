/* MQTT 5, or 3.1.1 for an older broker, at quality of service 1. */

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <system_error>
#include <thread>
#include <utility>

#include <poll.h>

#include <fmt/core.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>

#include "base/handle.h"
#include "publish/broker_connection.h"

namespace nnpipe {

namespace {

/* A broker ends the older of two connections that have one id, so this process never repeats one.
 */
class ClientId
{
public:
    ClientId(const std::string &wanted, std::string server)
        : key_(std::move(server), wanted.empty() ? randomClientId() : wanted)
    {
        const std::lock_guard lock(registry().mutex);
        for (int number = 2; !registry().keys.insert(key_).second; number++)
            key_.second = fmt::format("{}-{}", wanted, number);
    }
    ClientId(const ClientId &) = delete;
    ClientId &operator=(const ClientId &) = delete;

    ~ClientId()
    {
        const std::lock_guard lock(registry().mutex);
        registry().keys.erase(key_);
    }

    const std::string &text() const { return key_.second; }

private:
    /* The server and the id. */
    using Key = std::pair<std::string, std::string>;

    struct Registry {
        std::mutex mutex;
        std::set<Key> keys;
    };

    /* It is never destroyed, since a sender's thread may outlast main(). */
    static Registry &registry()
    {
        static auto *const kRegistry = new Registry;
        return *kRegistry;
    }

    Key key_;
};

/* The library makes the whole process ignore SIGPIPE. The sender's thread blocks it instead. */
mosquitto *newClient(const ClientId &id, void *owner)
{
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    struct sigaction hosts = {};
    sigaction(SIGPIPE, nullptr, &hosts);
    mosquitto *client = mosquitto_new(id.text().c_str(), true, owner);
    sigaction(SIGPIPE, &hosts, nullptr);
    return client;
}

class MqttConnection final : public BrokerConnection
{
public:
    MqttConnection(int version, const BrokerAddress &address, const Credentials &credentials,
                   std::stop_token stop)
        : version_(version), availabilityTopic_(credentials.availabilityTopic),
          id_(credentials.clientId, address.serverList()), client_(newClient(id_, this)),
          stop_(std::move(stop))
    {
        if (!client_)
            throw std::runtime_error("the client cannot start. Give client-id as plain text.");
        mosquitto_int_option(client(), MOSQ_OPT_PROTOCOL_VERSION, version);
        mosquitto_int_option(client(), MOSQ_OPT_TCP_NODELAY, 1);
        listen();
        if (!credentials.username.empty())
            check(mosquitto_username_pw_set(client(), credentials.username.c_str(),
                                            orNull(credentials.password)));
        if (address.secure)
            useTls(credentials);
        if (!availabilityTopic_.empty())
            check(mosquitto_will_set(client(), availabilityTopic_.c_str(), kOffline.size(),
                                     kOffline.data(), 1, true));
    }

    /* A broker drops the will of a client that says goodbye. */
    ~MqttConnection() override
    {
        unanswered_.clear();
        if (announcedAt_)
            mosquitto_publish(client(), nullptr, availabilityTopic_.c_str(), kOffline.size(),
                              kOffline.data(), 0, true);
        mosquitto_disconnect(client());
    }

    /* False if the broker may not speak version 5. */
    bool open(const BrokerAddress::Server &server)
    {
        /* The call that does not block tries only the first of a name's addresses. */
        check(mosquitto_connect(client(), server.host.c_str(), server.port,
                                static_cast<int>(kBrokerTimeout.count())));
        const int failure = loopUntil([&] { return greeting_.has_value(); });
        const int code = greeting_.value_or(0);
        /* An older broker may just hang up, and from 2.0.12 the library finds its answer malformed.
         */
        const bool unanswered = failure != MOSQ_ERR_SUCCESS && failure != MOSQ_ERR_KEEPALIVE &&
                                failure != MOSQ_ERR_TLS && !detail_[0];
        hungUp_ = unanswered;
        if (version_ == MQTT_PROTOCOL_V5 &&
            (unanswered || code == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION ||
             code == CONNACK_REFUSED_PROTOCOL_VERSION))
            return false;
        check(failure);
        if (code != 0)
            throw std::runtime_error(fmt::format("the broker refuses the connection ({}). {}",
                                                 code < MQTT_RC_UNSPECIFIED
                                                     ? mosquitto_connack_string(code)
                                                     : mosquitto_reason_string(code),
                                                 remedyForGreeting(code)));
        if (!availabilityTopic_.empty())
            announce();
        if (!availabilityTopic_.empty() && !announcedAt_)
            throw std::runtime_error("the broker refuses the availability message.");
        return true;
    }

    /* After open() has failed: whether the broker may have refused only the availability. */
    bool mayRefuseAvailability() const
    {
        return !availabilityTopic_.empty() && (greeting_ || hungUp_);
    }

    bool retain(const Packet &packet) override
    {
        if (availabilityTopic_.empty() || !fits(packet))
            return false;
        const int refusal = refusal_;
        int id = 0;
        check(publish(packet, true, id));
        unanswered_[id] = &retainedAnswer_;
        check(loopUntil([&] { return unanswered_.empty(); }));
        refusal_ = refusal;
        return retainedAnswer_ == Answer::Accepted;
    }

    /* A broker sends what it has retained before it answers the next request. */
    std::vector<std::string> retainedTopics(const std::string &filter) override
    {
        if (availabilityTopic_.empty())
            return {};
        unsubscribed_ = false;
        check(mosquitto_subscribe(client(), nullptr, filter.c_str(), 0));
        check(mosquitto_unsubscribe(client(), nullptr, filter.c_str()));
        check(loopUntil([&] { return unsubscribed_; }));
        return std::exchange(heardTopics_, {});
    }

    std::string deliver(std::span<const Packet> packets, std::span<Answer> answers) override
    {
        if (announcedAt_ && Clock::now() > *announcedAt_ + kAnnouncementPeriod)
            announce();
        for (size_t i = 0; i < packets.size(); i++) {
            const Packet &packet = packets[i];
            int id = 0;
            const int code = fits(packet) ? publish(packet, false, id) : MOSQ_ERR_OVERSIZE_PACKET;
            if (code == MOSQ_ERR_OVERSIZE_PACKET || code == MOSQ_ERR_PAYLOAD_SIZE) {
                answers[i] = Answer::Rejected;
            } else {
                check(code);
                unanswered_[id] = &answers[i];
            }
        }
        if (packets.empty())
            check(loopOnce(0));
        check(loopUntil([&] { return unanswered_.empty(); }));
        /* A quota returns with time, and a quick retry would make the message look at fault. */
        if (refusal_ == MQTT_RC_QUOTA_EXCEEDED && !packets.empty())
            std::this_thread::sleep_for(std::chrono::seconds(1));
        return refusal_ == 0 ? "" : describeRefusal();
    }

private:
    using Clock = std::chrono::steady_clock;

    static constexpr std::string_view kOffline = "offline";
    /* The will of a run that lost its power may come only after the next run has begun. */
    static constexpr std::chrono::seconds kAnnouncementPeriod{30};

    void announce()
    {
        const bool accepted = retain({availabilityTopic_, {}, "online"});
        announcedAt_ = accepted ? std::optional(Clock::now()) : std::nullopt;
    }

    int publish(const Packet &packet, bool retained, int &id)
    {
        return mosquitto_publish(client(), &id, packet.topic.c_str(),
                                 static_cast<int>(std::min<size_t>(packet.payload.size(), INT_MAX)),
                                 packet.payload.data(), 1, retained);
    }

    /* libmosquitto 2.0.11 aborts at a packet that is too large only by its header. */
    bool fits(const Packet &packet) const
    {
        /* The topic's length, the packet's id, and the length of its properties. */
        constexpr size_t kFields = 2 + 2 + 1;
        const size_t body = kFields + packet.topic.size() + packet.payload.size();
        /* The packet's type, and the body's length with 7 bits to a byte. */
        const size_t header = 1 + (std::bit_width(body) + 6) / 7;
        return header + body <= largestPacket_;
    }

    static const char *orNull(const std::string &text)
    {
        return text.empty() ? nullptr : text.c_str();
    }

    static const char *remedyForGreeting(int code)
    {
        switch (code) {
        case CONNACK_REFUSED_PROTOCOL_VERSION:
            return "Use a broker that speaks MQTT 5 or 3.1.1.";
        case CONNACK_REFUSED_IDENTIFIER_REJECTED:
        case MQTT_RC_CLIENTID_NOT_VALID:
            return "Set client-id to one that it allows.";
        case CONNACK_REFUSED_BAD_USERNAME_PASSWORD:
        case CONNACK_REFUSED_NOT_AUTHORIZED:
        case MQTT_RC_BAD_USERNAME_OR_PASSWORD:
        case MQTT_RC_NOT_AUTHORIZED:
            return "Check the username and password, and any client-id that it wants.";
        default:
            return "Its log says why.";
        }
    }

    static MqttConnection &of(void *self) { return *static_cast<MqttConnection *>(self); }
    mosquitto *client() const { return client_.get(); }

    void listen()
    {
        mosquitto_connect_v5_callback_set(
            client(), [](mosquitto *, void *self, int code, int, const mosquitto_property *stated) {
                of(self).greeting_ = code;
                mosquitto_property_read_int32(stated, MQTT_PROP_MAXIMUM_PACKET_SIZE,
                                              &of(self).largestPacket_, false);
            });
        mosquitto_publish_v5_callback_set(
            client(), [](mosquitto *, void *self, int id, int code, const mosquitto_property *) {
                of(self).handle(id, code);
            });
        mosquitto_unsubscribe_callback_set(
            client(), [](mosquitto *, void *self, int) { of(self).unsubscribed_ = true; });
        mosquitto_message_callback_set(
            client(), [](mosquitto *, void *self, const mosquitto_message *message) noexcept {
                of(self).heardTopics_.emplace_back(message->topic);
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

    void handle(int id, int code)
    {
        heard_ = Clock::now();
        const auto found = unanswered_.extract(id);
        if (!found)
            return;
        Answer &answer = *found.mapped();
        if (code < MQTT_RC_UNSPECIFIED) {
            answer = Answer::Accepted;
            refusal_ = 0;
        } else if (code == MQTT_RC_PACKET_TOO_LARGE || code == MQTT_RC_PAYLOAD_FORMAT_INVALID) {
            answer = Answer::Rejected;
        } else {
            answer = Answer::Refused;
            refusal_ = code;
        }
    }

    /* mosquitto_loop() uses select(), and so refuses a socket whose descriptor is 1024 or more. */
    int loopOnce(int timeoutMs)
    {
        const short wanted = mosquitto_want_write(client()) ? POLLIN | POLLOUT : POLLIN;
        pollfd socket = {mosquitto_socket(client()), wanted, 0};
        if (socket.fd < 0)
            return MOSQ_ERR_NO_CONN;
        poll(&socket, 1, timeoutMs);
        int code = socket.revents & ~POLLOUT ? mosquitto_loop_read(client(), 1) : 0;
        if (code == 0 && (socket.revents & POLLOUT))
            code = mosquitto_loop_write(client(), 1);
        return code == 0 ? mosquitto_loop_misc(client()) : code;
    }

    /* Returns the library's error, unless the condition has come true. */
    template <typename Condition>
    int loopUntil(Condition &&done)
    {
        constexpr int kSliceMs = 50;
        for (heard_ = Clock::now(); !done();) {
            if (stop_.stop_requested() || Clock::now() - heard_ > kBrokerTimeout)
                return MOSQ_ERR_KEEPALIVE;
            /* A refusal is an answer too, though the connection ends with it. */
            if (const int code = loopOnce(kSliceMs); code != 0 && !done())
                return code;
        }
        return MOSQ_ERR_SUCCESS;
    }

    std::string describeRefusal() const
    {
        return fmt::format("the broker refuses messages ({}). Let this user write to the topic.",
                           mosquitto_reason_string(refusal_));
    }

    void check(int code) const
    {
        if (code == MOSQ_ERR_SUCCESS)
            return;
        /* A broker may hang up just after it has said why. */
        if (refusal_ != 0)
            throw std::runtime_error(describeRefusal());
        if (code == MOSQ_ERR_TLS || detail_[0])
            throw std::runtime_error(
                fmt::format("TLS failed ({}). Check the port, the CA and any client certificate.",
                            detail_[0] ? detail_.data() : "no reason given"));
        std::string cause = code == MOSQ_ERR_ERRNO       ? std::generic_category().message(errno)
                            : code == MOSQ_ERR_KEEPALIVE ? "It does not answer"
                                                         : mosquitto_strerror(code);
        if (cause.ends_with('.'))
            cause.pop_back();
        if (!unanswered_.empty() && code != MOSQ_ERR_KEEPALIVE)
            throw std::runtime_error(
                fmt::format("the connection ends at each message ({}). Check the broker's limit on "
                            "size, and let this user write to the topic.",
                            cause));
        throw std::runtime_error(
            fmt::format("the broker cannot be reached ({}). Check that it runs, its host and port, "
                        "and whether it wants mqtts://.",
                        cause));
    }

    const int version_;
    /* Empty if the broker takes no will or retained message from this client. */
    const std::string availabilityTopic_;
    const ClientId id_;
    Handle<mosquitto, mosquitto_destroy> client_;
    const std::stop_token stop_;
    std::optional<int> greeting_;
    /* In bytes. Only a broker of version 5 may state it. */
    uint32_t largestPacket_ = UINT32_MAX;
    bool hungUp_ = false;
    std::optional<Clock::time_point> announcedAt_;
    Answer retainedAnswer_ = Answer::None;
    bool unsubscribed_ = false;
    std::vector<std::string> heardTopics_;
    /* By message id. After a failure these dangle, and the library is not run again. */
    std::map<int, Answer *> unanswered_;
    /* The latest, until a message is accepted. */
    int refusal_ = 0;
    Clock::time_point heard_;
    std::array<char, 200> detail_ = {};
};

std::unique_ptr<BrokerConnection> connectToMqtt(const BrokerAddress &address,
                                                const Credentials &credentials,
                                                const std::stop_token &stop)
{
    static std::once_flag once;
    std::call_once(once, mosquitto_lib_init);
    /* Only version 5 says when it refuses a message, so one chance hang-up must not rule it out. */
    for (int tries = 0;; tries++) {
        auto connection = std::make_unique<MqttConnection>(
            tries < 2 ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311, address, credentials, stop);
        try {
            if (connection->open(address.servers.front()))
                return connection;
        } catch (const std::runtime_error &) {
            if (!connection->mayRefuseAvailability())
                throw;
            /* Some brokers hang up on a client for any topic but its own. Results matter more. */
            connection.reset();
            Credentials plain = credentials;
            plain.availabilityTopic.clear();
            return connectToMqtt(address, plain, stop);
        }
    }
}

} // namespace

} // namespace nnpipe

const nnpipe::BrokerModule *nnpipe_publisher()
{
    static constexpr nnpipe::BrokerModule kModule = {NNPIPE_VERSION, nnpipe::connectToMqtt};
    return &kModule;
}
