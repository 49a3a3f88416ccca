/* An idempotent Kafka producer, so that its own retries keep the order. */

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>
#include <vector>

#include <fmt/core.h>
#include <librdkafka/rdkafka.h>

#include "base/handle.h"
#include "publish/broker_connection.h"

namespace nnpipe {

namespace {

class KafkaConnection final : public BrokerConnection
{
public:
    KafkaConnection(const BrokerAddress &address, const Credentials &credentials,
                    std::stop_token stop)
        : stop_(std::move(stop))
    {
        Configuration configuration(rd_kafka_conf_new());
        configure(configuration, address, credentials);
        listen(configuration);
        std::array<char, 512> reason = {};
        producer_.reset(
            rd_kafka_new(RD_KAFKA_PRODUCER, configuration.get(), reason.data(), reason.size()));
        if (!producer_)
            throw std::runtime_error(
                fmt::format("the client cannot start ({}). Check the credentials.", reason.data()));
        /* The producer has taken it over. */
        std::ignore = configuration.release();

        constexpr int kSliceMs = 200;
        waitUntil([&] { return rd_kafka_controllerid(producer_.get(), kSliceMs) >= 0; });
    }

    ~KafkaConnection() override
    {
        rd_kafka_purge(producer_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(producer_.get(), 0);
    }

    std::string deliver(std::span<const Packet> packets, std::span<Answer> answers) override
    {
        answers_.assign(packets.size(), Answer::None);
        try {
            for (size_t i = 0; i < packets.size(); i++)
                produce(packets[i], answers_[i]);
            rd_kafka_poll(producer_.get(), 0);
            waitUntil([&] { return std::ranges::count(answers_, Answer::None) == 0; });
            checkHealth();
        } catch (const std::exception &) {
            std::ranges::copy(answers_, answers.begin());
            throw;
        }
        std::ranges::copy(answers_, answers.begin());
        return "";
    }

private:
    using Clock = std::chrono::steady_clock;
    using Configuration = Handle<rd_kafka_conf_t, rd_kafka_conf_destroy>;

    static KafkaConnection &of(void *self) { return *static_cast<KafkaConnection *>(self); }

    static void configure(const Configuration &configuration, const BrokerAddress &address,
                          const Credentials &credentials)
    {
        /* The library's error message would quote the value, which may be a password. */
        const auto set = [&](const char *name, const std::string &value) {
            std::array<char, 512> reason = {};
            if (!value.empty() && rd_kafka_conf_set(configuration.get(), name, value.c_str(),
                                                    reason.data(), reason.size()))
                throw std::runtime_error(
                    fmt::format("librdkafka refuses {}. Use a build with TLS and SASL.", name));
        };
        const bool named = !credentials.username.empty();
        set("bootstrap.servers", address.serverList());
        set("client.id", credentials.clientId.empty() ? "nnpipe" : credentials.clientId);
        set("enable.idempotence", "true");
        /* A broker's limit is for a batch, and the library fails all of one that is too large. */
        set("batch.num.messages", "1");
        set("linger.ms", "0");
        /* The most that the library allows, so that only the broker's limit counts. */
        set("message.max.bytes", "1000000000");
        /* A message that timed out alone would leave a gap. */
        set("message.timeout.ms", "0");
        /* As Java's producers do, so that a key has the same partition from both. */
        set("partitioner", "murmur2_random");
        set("socket.nagle.disable", "true");
        set("security.protocol",
            std::string(named ? "sasl_" : "") + (address.secure ? "ssl" : "plaintext"));
        if (named) {
            set("sasl.mechanism", credentials.mechanism.empty() ? "PLAIN" : credentials.mechanism);
            set("sasl.username", credentials.username);
            set("sasl.password", credentials.password);
        }
        if (address.secure) {
            set("ssl.endpoint.identification.algorithm", "https");
            set("ssl.ca.location", credentials.authority);
            set("ssl.certificate.location", credentials.certificate);
            set("ssl.key.location", credentials.key);
        }
    }

    /* All but the log are called from rd_kafka_poll(). */
    void listen(const Configuration &configuration)
    {
        rd_kafka_conf_set_opaque(configuration.get(), this);
        rd_kafka_conf_set_log_cb(configuration.get(),
                                 [](const rd_kafka_t *, int, const char *, const char *) {});
        rd_kafka_conf_set_dr_msg_cb(
            configuration.get(), [](rd_kafka_t *, const rd_kafka_message_t *message, void *self) {
                of(self).handle(message->err, *static_cast<Answer *>(message->_private));
            });
        rd_kafka_conf_set_error_cb(
            configuration.get(), [](rd_kafka_t *, int code, const char *reason, void *self) {
                KafkaConnection &connection = of(self);
                if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || !connection.detail_[0])
                    std::strncpy(connection.detail_.data(), reason, connection.detail_.size() - 1);
                connection.lost_ |=
                    code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == RD_KAFKA_RESP_ERR__FATAL;
            });
    }

    void produce(const Packet &packet, Answer &answer)
    {
        /* NOLINTBEGIN: librdkafka's macros */
        const rd_kafka_resp_err_t code = rd_kafka_producev(
            producer_.get(), RD_KAFKA_V_TOPIC(packet.topic.c_str()),
            RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
            RD_KAFKA_V_KEY(packet.key.data(), packet.key.size()),
            RD_KAFKA_V_VALUE(const_cast<char *>(packet.payload.data()), packet.payload.size()),
            RD_KAFKA_V_OPAQUE(&answer), RD_KAFKA_V_END);
        /* NOLINTEND */
        if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
            handle(code, answer);
    }

    void handle(rd_kafka_resp_err_t code, Answer &answer)
    {
        heard_ = Clock::now();
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
            answer = Answer::Accepted;
        } else if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
                   code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE) {
            answer = Answer::Rejected;
        } else {
            answer = Answer::Refused;
            refusal_ = code;
        }
    }

    template <typename Condition>
    void waitUntil(Condition &&done)
    {
        constexpr int kSliceMs = 50;
        for (heard_ = Clock::now(); !done();) {
            rd_kafka_poll(producer_.get(), kSliceMs);
            lost_ |= stop_.stop_requested() || Clock::now() - heard_ > kBrokerTimeout;
            checkHealth();
        }
    }

    /* The library remembers a topic's error for minutes, so a refusal ends the connection. */
    void checkHealth() const
    {
        if (refusal_ != RD_KAFKA_RESP_ERR_NO_ERROR)
            throw std::runtime_error(
                fmt::format("the broker refuses messages ({}). Make the topic, and let this user "
                            "write to it.",
                            rd_kafka_err2str(refusal_)));
        if (lost_)
            throw std::runtime_error(
                fmt::format("the broker takes no messages ({}). Check that it runs and has the "
                            "topic, its host and port, and the credentials.",
                            detail_[0] ? detail_.data() : "It does not answer"));
    }

    const std::stop_token stop_;
    /* The library points into this until the producer is purged. */
    std::vector<Answer> answers_;
    rd_kafka_resp_err_t refusal_ = RD_KAFKA_RESP_ERR_NO_ERROR;
    bool lost_ = false;
    Clock::time_point heard_;
    std::array<char, 400> detail_ = {};
    Handle<rd_kafka_t, rd_kafka_destroy> producer_;
};

std::unique_ptr<BrokerConnection> connectToKafka(const BrokerAddress &address,
                                                 const Credentials &credentials,
                                                 const std::stop_token &stop)
{
    return std::make_unique<KafkaConnection>(address, credentials, stop);
}

} // namespace

} // namespace nnpipe

const nnpipe::BrokerModule *nnpipe_publisher()
{
    static constexpr nnpipe::BrokerModule kModule = {NNPIPE_VERSION, nnpipe::connectToKafka};
    return &kModule;
}
