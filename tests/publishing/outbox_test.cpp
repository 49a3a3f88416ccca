/* The way to a broker, without one. tests/fleet has real ones. */

#include <future>
#include <random>

#include "publish/broker_publisher.h"
#include "publish/change_detector.h"
#include "publish/credentials.h"
#include "support/scratch.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(BrokerAddress, HasUsualPortsAndSeveralKafkaServers)
{
    const auto usual = [](const char *text) { return BrokerAddress::parse(text, "here").uri(); };
    EXPECT_EQ(usual("MQTT://localhost/a/b c"), "mqtt://localhost:1883/a/b c");
    EXPECT_EQ(usual("mqtts://[::1]/{stream}"), "mqtts://[::1]:8883/{stream}");
    EXPECT_EQ(usual("kafkas://a.example,b.example:1/t"), "kafkas://a.example:9092,b.example:1/t");
}

TEST(BrokerAddress, MistakesAreNamedWithoutQuotingIt)
{
    for (const auto &[text, cause] : {std::pair("amqp://s3cret/t", "unknown kind"),
                                      {"mqtt://u:s3/cret@h/t", "NNPIPE_BROKER_PASSWORD"},
                                      {"mqtt://h/t?password=s3cret", "a query"},
                                      {"mqtt://h:1883", "no topic"},
                                      {"mqtt://h:s3cret/t", "not understood"},
                                      {"mqtt://a,b/t", "not understood"},
                                      {"mqtt://[::1/t", "not understood"},
                                      {"mqtt:///t", "not understood"},
                                      {"mqtt://h/t/#", "without + and #"},
                                      {"mqtt://h/{input}", "Only {stream}"},
                                      {"kafka://h/a/b", "Kafka refuses"}}) {
        const std::string error = errorOf([given = text] { BrokerAddress::parse(given, "here"); });
        EXPECT_THAT(error, Mentions("here: ", cause));
        EXPECT_THAT(error, testing::Not(Mentions("cret")));
    }
}

TEST(BrokerAddress, AStreamsNameStaysText)
{
    EXPECT_EQ(BrokerAddress::parse("mqtt://h/{stream}/x", "").topicFor("#é+{stream}"),
              "_é_{stream}/x");
    EXPECT_EQ(BrokerAddress::parse("kafka://h/x.{stream}", "").topicFor("a b/c"), "x.a_b_c");
}

TEST(Credentials, AreReadHoweverTheyAreTyped)
{
    const Scratch scratch;
    const std::string authority = scratch.write("ca.pem", "x");
    const Credentials found = readCredentials(scratch.write(
        "secrets", "Username: me\n\nexport NNPIPE_BROKER_PASSWORD=\" a=#b \"\r\nca = ca.pem"));
    EXPECT_EQ(found.username, "me");
    EXPECT_EQ(found.password, " a=#b ");
    EXPECT_EQ(found.authority, authority);
    for (const auto &[text, cause] : {std::pair("password=a", "no username"),
                                      {"key=ca.pem", "go together"},
                                      {"ca=-----BEGIN", "PEM text"},
                                      {"username=a\nusername=b", "secrets:2"}})
        EXPECT_THAT(
            errorOf([&, given = text] { readCredentials(scratch.write("secrets", given)); }),
            Mentions(cause));
}

class Posting : public testing::Test
{
protected:
    Outbox::Settings settingsOf(const std::string &stream = "cam") const
    {
        return {BrokerAddress::parse("mqtt://localhost/{stream}", ""), stream,
                scratch_.path("spool"), 3 * size_t{4096}, true};
    }

    Outbox open(const std::string &stream = "cam") { return {settingsOf(stream), warn_}; }

    /* Capital letters are durable. */
    static void add(Outbox &outbox, std::string_view letters, const char *stream = "cam")
    {
        for (const char letter : letters)
            outbox.add(
                {fmt::format(R"({{"is":"{}","stream":"{}"}})", letter, stream), letter < 'a'});
    }

    /* The letters that a broker takes in so many batches, if it refuses those in `refused`. */
    static std::string send(Outbox &outbox, std::string_view refused = "", int batches = 100)
    {
        std::string letters;
        for (; batches > 0; batches--) {
            std::vector<Answer> answers;
            for (const Packet &packet : outbox.takeBatch().packets) {
                const char letter = packet.payload.at(7);
                const bool takes = refused.find(letter) == refused.npos;
                letters.append(takes ? 1 : 0, letter);
                answers.push_back(takes ? Answer::Accepted : Answer::Refused);
            }
            outbox.settleBatch(answers);
        }
        return letters;
    }

    std::vector<Path> files() const
    {
        std::vector<Path> found;
        for (const auto &entry : std::filesystem::recursive_directory_iterator(scratch_.path(""))) {
            if (entry.is_regular_file())
                found.push_back(entry);
        }
        std::ranges::sort(found);
        return found;
    }

    void leave(std::string_view letters, const char *stream = "cam")
    {
        Outbox outbox = open(stream);
        add(outbox, letters, stream);
        outbox.takeBatch();
    }

    Scratch scratch_;
    std::vector<std::string> warnings_;
    const MessageCallback warn_ = [this](const std::string &text) { warnings_.push_back(text); };
};

TEST_F(Posting, TheNextStreamOfANameSendsWhatWasInMemoryInItsOrder)
{
    const std::shared_ptr<Backlog> held = Backlog::hold(settingsOf().broker, "cam");
    for (const char *letters : {"aBcdEf", "Gh"}) {
        Outbox stopped = open();
        add(stopped, letters);
        stopped.takeBatch();
        EXPECT_TRUE(stopped.leaveToBacklog());
    }
    Outbox other = open("other");
    EXPECT_EQ(send(other), "");
    EXPECT_FALSE(other.leaveToBacklog());
    Outbox next = open();
    add(next, "i");
    EXPECT_EQ(send(next), "aBcdEfGhi");
}

TEST_F(Posting, BothKindsLeaveInOneOrderAndOnlyEventsTouchTheDisk)
{
    Outbox outbox = open();
    add(outbox, "aBcdE");
    EXPECT_EQ(files().size(), 2U);
    EXPECT_EQ(send(outbox), "aBcdE");
    EXPECT_THAT(files(), IsEmpty());
    EXPECT_EQ(outbox.sent(), 5U);
}

TEST_F(Posting, WhatWasNotAcknowledgedComesFirstInTheNextRun)
{
    leave("AbC");
    Outbox outbox = open();
    add(outbox, "dE");
    EXPECT_EQ(send(outbox), "ACdE");
}

TEST_F(Posting, OverflowDropsTheOldestOfItsOwnKindButNotTheBatch)
{
    Outbox outbox = open();
    add(outbox, "A");
    outbox.takeBatch();
    add(outbox, "BCDE");
    for (int i = 0; i < 20; i++)
        outbox.add({std::string(size_t{1} << 20, 'x')});
    outbox.trim();
    EXPECT_EQ(outbox.dropped(), (MessageCounts{4, 2}));
    EXPECT_EQ(outbox.waiting(), (MessageCounts{16, 3}));
    outbox.settleBatch(std::array{Answer::Accepted});
    EXPECT_EQ(send(outbox), "DE" + std::string(16, 'x'));
    EXPECT_THAT(warnings_, ElementsAre(Mentions("spool-size"), Mentions("oldest frames")));
}

TEST_F(Posting, ATornFileCostsOnlyItselfAndAStrangersIsLeftAlone)
{
    leave("ABC");
    std::filesystem::resize_file(files()[1], 9);
    const std::string notes = scratch_.write(files()[0].parent_path() / "7.json", "mine");
    Outbox outbox = open();
    EXPECT_EQ(send(outbox), "AC");
    EXPECT_EQ(outbox.dropped(), (MessageCounts{0, 1}));
    EXPECT_THAT(files(), ElementsAre(notes));
}

TEST_F(Posting, OrphansAreAdoptedUnderTheirOwnTopicAndRunningStreamsAreNot)
{
    leave("A", "../gone");
    Outbox outbox = open();
    Outbox twin = open();
    add(twin, "B");
    outbox.adoptOrphans();
    EXPECT_THAT(outbox.takeBatch().packets, ElementsAre(testing::Field(&Packet::topic, "../gone")));
    EXPECT_EQ(send(twin), "B");
}

TEST_F(Posting, EventsWaitInMemoryWhileTheDiskFailsAndThenReachTheSpool)
{
    {
        Outbox outbox = open();
        std::filesystem::remove_all(scratch_.path("spool"));
        scratch_.write("spool", "in the way");
        add(outbox, "ABC");
        EXPECT_EQ(send(outbox, "", 1), "A");
        outbox.takeBatch();
        EXPECT_FALSE(outbox.spoolWaiting());
        std::filesystem::remove(scratch_.path("spool"));
        EXPECT_TRUE(outbox.spoolWaiting());
    }
    EXPECT_THAT(warnings_, ElementsAre(Mentions("cannot write to the spool", "in memory")));
    Outbox next = open();
    EXPECT_EQ(send(next), "BC");
}

TEST_F(Posting, RefusedMessagesNeverBlockTheRest)
{
    std::mt19937 random(1);
    for (int round = 0; round < 200; round++) {
        std::string letters;
        std::string taken;
        for (int i = 0; i < 20; i++)
            letters += "abxy"[random() % 4];
        letters += 'a';
        std::ranges::copy_if(letters, std::back_inserter(taken), [](char c) { return c < 'x'; });
        Outbox outbox = open();
        add(outbox, letters);
        ASSERT_EQ(send(outbox, "xy", 1000), taken) << letters;
        ASSERT_EQ(outbox.rejected(), letters.size() - taken.size()) << letters;
        ASSERT_EQ(outbox.cost(), MessageCounts());
    }
}

TEST_F(Posting, NothingIsDroppedWhileEverythingIsRefused)
{
    Outbox outbox = open();
    add(outbox, "a");
    EXPECT_EQ(send(outbox), "a");
    add(outbox, "BcDe");
    EXPECT_EQ(send(outbox, "BcDe"), "");
    add(outbox, "f");
    EXPECT_EQ(send(outbox, "BcDef"), "");
    EXPECT_EQ(send(outbox), "BcDef");
    EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(Posting, AnOrphanWhoseTopicIsRefusedBlocksNothingAndKeepsItsFile)
{
    leave("A", "gone");
    Outbox outbox = open();
    outbox.adoptOrphans();
    add(outbox, "Bc");
    EXPECT_EQ(send(outbox, "A"), "Bc");
    EXPECT_EQ(files().size(), 1U);
    EXPECT_EQ(outbox.rejected(), 0U);
    EXPECT_EQ(outbox.waiting(), MessageCounts());
}

TEST_F(Posting, OrphansAreAdoptedOnlyAsThereIsRoom)
{
    leave("ABCDE", "gone");
    Outbox outbox = open();
    std::string sent;
    for (int round = 0; round < 3; round++) {
        outbox.adoptOrphans();
        outbox.trim();
        sent += send(outbox);
    }
    EXPECT_EQ(sent, "ABCDE");
}

TEST_F(Posting, AConnectionThatHangsHoldsUpNeitherTheSpoolNorTheStop)
{
    static std::promise<void> released;
    const Connect hang = [](auto &, auto &, auto &) -> std::unique_ptr<BrokerConnection> {
        released.get_future().wait();
        throw std::runtime_error("no such host");
    };
    {
        BrokerPublisher broker(settingsOf(), hang, {}, warn_);
        broker.post({R"({"stream":"cam"})", true});
        broker.post({R"({"stream":"cam"})", false});
        broker.setInterrupted(true);
        broker.drain(std::chrono::hours(1));
    }
    EXPECT_EQ(files().size(), 1U);
    EXPECT_THAT(warnings_, ElementsAre(Mentions("1 message is lost")));
    released.set_value();
}

/* Takes one message for each connection, and hangs up at any that has an x. */
struct FlakyConnection : BrokerConnection {
    std::string deliver(std::span<const Packet> packets, std::span<Answer> answers) override
    {
        if (packets.empty())
            return "";
        if (packets[0].payload.find('x') == std::string::npos) {
            answers[0] = Answer::Accepted;
            heard.push_back(packets[0].payload.at(7));
        }
        throw std::runtime_error("hung up");
    }

    static inline std::string heard;
};

TEST_F(Posting, AJobGetsEverythingElseThroughAFlakyLinkAndCountsWhatIsRefused)
{
    constexpr std::chrono::minutes kTimeout(1);
    const Connect connect = [](auto &, auto &, auto &) -> std::unique_ptr<BrokerConnection> {
        return std::make_unique<FlakyConnection>();
    };
    FlakyConnection::heard.clear();
    BrokerPublisher broker(settingsOf(), connect, {}, warn_);
    for (const char letter : std::string_view("aBCxDEFGxxhIJ"))
        broker.postOrWait({fmt::format(R"({{"is":"{}","stream":"cam"}})", letter), letter < 'a'},
                          kTimeout);
    EXPECT_THAT(errorOf([&] { broker.finish(kTimeout); }), Mentions("3 messages are missing"));
    EXPECT_EQ(FlakyConnection::heard, "aBCDEFGhIJ");
}

TEST(ChangeDetector, SeesWhatComesAndGoesButNotMotion)
{
    const Detection car = {{"net", 2, "car"}, 0.9F, {0, 0, 9, 9}};
    const Detection moved = {car.category, 0.5F, {5, 5, 20, 20}};
    const Detection bus = {{"net", 5, "bus"}, 0.7F, car.box};
    ChangeDetector watch;
    const auto changes = [&](std::vector<Detection> found, Status status = Status::Inferred) {
        FrameResults results({}, {std::move(found)});
        results.status = status;
        return watch.isChange(results);
    };
    EXPECT_TRUE(changes({car, bus}));
    EXPECT_FALSE(changes({bus, moved}));
    EXPECT_FALSE(changes({}, Status::Skipped));
    EXPECT_TRUE(changes({car, car, bus}));
    EXPECT_TRUE(changes({}));
    EXPECT_TRUE(changes({}, Status::Failed));
}

} // namespace
} // namespace nnpipe::test
