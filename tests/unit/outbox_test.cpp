/* The way to a broker, without one. tests/fleet has real ones. */

#include <future>

#include "publish/change_watch.h"
#include "publish/courier.h"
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

    static std::string send(Outbox &outbox)
    {
        std::string letters;
        for (const Packet &packet : outbox.takeBatch())
            letters += packet.payload.at(7);
        outbox.settleBatch(0);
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
    const Notify warn_ = [this](const std::string &text) { warnings_.push_back(text); };
};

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
    EXPECT_EQ(outbox.dropped(), (MessageCounts{4, 2}));
    EXPECT_EQ(outbox.waiting(), (MessageCounts{16, 3}));
    outbox.settleBatch(0);
    EXPECT_EQ(send(outbox), "DEx");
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
    EXPECT_THAT(outbox.takeBatch(), ElementsAre(testing::Field(&Packet::topic, "../gone")));
    EXPECT_EQ(send(twin), "B");
}

TEST_F(Posting, EventsWaitInMemoryWhenTheDiskFails)
{
    Outbox outbox = open();
    std::filesystem::remove_all(scratch_.path("spool"));
    add(outbox, "AB");
    EXPECT_EQ(outbox.spooled(), 0U);
    EXPECT_EQ(send(outbox), "AB");
    EXPECT_THAT(warnings_, ElementsAre(Mentions("cannot write to the spool", "in memory")));
}

TEST_F(Posting, AConnectionThatHangsHoldsUpNeitherTheSpoolNorTheStop)
{
    static std::promise<void> released;
    const Connect hang = [](auto &, auto &, auto &) -> std::unique_ptr<Link> {
        released.get_future().wait();
        throw std::runtime_error("no such host");
    };
    {
        Courier courier(settingsOf(), hang, {}, warn_);
        courier.post({R"({"stream":"cam"})", true});
        courier.setInterrupted(true);
        courier.drain(std::chrono::hours(1));
    }
    EXPECT_EQ(files().size(), 1U);
    released.set_value();
}

TEST(ChangeWatch, SeesWhatComesAndGoesButNotMotion)
{
    const Detection car = {{"net", 2, "car"}, 0.9F, {0, 0, 9, 9}};
    const Detection moved = {car.category, 0.5F, {5, 5, 20, 20}};
    const Detection bus = {{"net", 5, "bus"}, 0.7F, car.box};
    ChangeWatch watch;
    const auto changes = [&](std::vector<Detection> found, Status status = Status::Inferred) {
        Results results({}, {std::move(found)});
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
