#include "publish/line_writer.h"

#include <future>
#include <list>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/text.h"
#include "support/scratch.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Mode = LineWriter::Mode;

/* Files cannot grow past this size meanwhile, which a writer sees as it does a full disk. */
class SizeLimit
{
public:
    explicit SizeLimit(rlim_t bytes)
    {
        getrlimit(RLIMIT_FSIZE, &before_);
        const rlimit limit = {bytes, before_.rlim_max};
        setrlimit(RLIMIT_FSIZE, &limit);
    }
    ~SizeLimit() { setrlimit(RLIMIT_FSIZE, &before_); }

private:
    rlimit before_ = {};
};

class Lines : public testing::Test
{
protected:
    /* What the file holds after a run that found `before` in it. */
    std::string afterRun(const std::string &before, Mode mode)
    {
        LineWriter writer(scratch_.write("out", before), warn_);
        writer.begin(mode);
        writer.write("{}");
        writer.drain();
        return scratch_.read("out");
    }

    UniqueFd makePipe() const
    {
        mkfifo(path_.c_str(), 0600);
        return UniqueFd(open(path_.c_str(), O_RDONLY | O_NONBLOCK));
    }

    static std::string readToEnd(const UniqueFd &pipe)
    {
        fcntl(pipe.get(), F_SETFL, 0);
        std::string text;
        std::array<char, 1500> piece = {};
        for (ssize_t count = 0; (count = read(pipe.get(), piece.data(), piece.size())) > 0;)
            text.append(piece.data(), count);
        return text;
    }

    std::vector<std::string> warnings()
    {
        const std::lock_guard lock(mutex_);
        return warnings_;
    }

    void waitForWarning()
    {
        while (warnings().empty())
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }

    const Scratch scratch_;
    const std::string path_ = scratch_.path("out");
    std::mutex mutex_;
    std::vector<std::string> warnings_;
    const MessageCallback warn_ = [this](const std::string &text) {
        const std::lock_guard lock(mutex_);
        warnings_.push_back(text);
    };
};

TEST_F(Lines, AreAppendedOrStartAfresh)
{
    EXPECT_EQ(afterRun("old\n", Mode::Append), "old\n{}\n");
    EXPECT_EQ(afterRun("old\n", Mode::Afresh), "{}\n");
    const UniqueFd held = LineWriter::hold(path_);
    EXPECT_EQ(afterRun("old\n", Mode::Afresh), "old\n{}\n");
}

TEST_F(Lines, NeverJoinHalfAnOldOne)
{
    EXPECT_EQ(afterRun("{}\n{\"a\":\"" + std::string(9000, 'x'), Mode::Append), "{}\n{}\n");
    EXPECT_EQ(afterRun("{\"a", Mode::Append), "{}\n");
    EXPECT_EQ(afterRun("{}\n" + std::string(9, '\0'), Mode::Append), "{}\n{}\n");
    EXPECT_EQ(afterRun("{\"a\":1}", Mode::Append), "{\"a\":1}\n{}\n");
    EXPECT_EQ(afterRun("a note", Mode::Append), "a note\n{}\n");
}

TEST_F(Lines, OfAStreamThatHasEndedOutlastTheBeginningOfASlowerOne)
{
    LineWriter slower(scratch_.write("out", "stale\n"), warn_);
    {
        LineWriter quick(path_, warn_);
        quick.begin(Mode::Afresh);
        quick.write("a");
        quick.drain();
    }
    slower.begin(Mode::Afresh);
    slower.write("b");
    slower.drain();
    EXPECT_EQ(scratch_.read("out"), "a\nb\n");
}

TEST_F(Lines, AreAllThereAcrossRotations)
{
    LineWriter writer(path_, warn_);
    std::string expected;
    for (int i = 1; i <= 5000; i++) {
        writer.write(std::to_string(i));
        expected += std::to_string(i) + "\n";
        if (i % 2000 != 0)
            continue;
        std::filesystem::rename(path_, path_ + std::to_string(i));
        writer.reopen();
        while (!std::filesystem::exists(path_))
            std::this_thread::yield();
    }
    writer.drain();
    EXPECT_EQ(scratch_.read("out2000") + scratch_.read("out4000") + scratch_.read("out"), expected);
    EXPECT_THAT(scratch_.read("out"), Mentions("\n4002\n"));
}

TEST_F(Lines, GoToTheEarlierFileIfItsNameCannotBeOpened)
{
    LineWriter writer(path_, warn_);
    std::filesystem::rename(path_, path_ + ".1");
    std::filesystem::create_directory(path_);
    writer.reopen();
    writer.write("a");
    writer.drain();
    EXPECT_EQ(scratch_.read("out.1"), "a\n");
    EXPECT_THAT(warnings(), ElementsAre(Mentions("the earlier file")));
}

TEST_F(Lines, WaitWhileTheirFolderIsGone)
{
    std::filesystem::create_directory(path_);
    LineWriter writer(path_ + "/lines", warn_);
    writer.begin(Mode::Append);
    std::filesystem::remove_all(path_);
    writer.write("a");
    writer.write("b");
    waitForWarning();
    std::filesystem::create_directory(path_);
    writer.drain();
    EXPECT_EQ(scratch_.read("out/lines"), "a\nb\n");
    EXPECT_THAT(warnings(), ElementsAre(Mentions("Create its folder again")));
}

TEST_F(Lines, OfAJobAreMissedIfTheirFileIsDeleted)
{
    for (const bool writesMore : {false, true}) {
        LineWriter writer(path_, warn_);
        writer.begin(Mode::Afresh);
        writer.write("a");
        writer.write("b");
        writer.drain();
        std::filesystem::remove(path_);
        const std::string error = errorOf([&] {
            if (writesMore)
                writer.write("c");
            writer.drain();
        });
        EXPECT_THAT(error, Mentions(path_, "deleted", writesMore ? "3 lines" : "2 lines"));
    }
}

TEST_F(Lines, WaitWhileTheDiskIsFull)
{
    LineWriter writer(path_, warn_);
    {
        const SizeLimit full(10);
        for (const char *line : {"first", "second", "third"})
            writer.write(line);
        waitForWarning();
    }
    writer.drain();
    EXPECT_EQ(scratch_.read("out"), "first\nsecond\nthird\n");
}

TEST_F(Lines, AreCountedAndNotCutIfTheDiskStaysFull)
{
    std::string error;
    {
        const SizeLimit full(10);
        LineWriter writer(path_, warn_, std::chrono::milliseconds(0));
        error = errorOf([&] {
            writer.write("first");
            writer.write("second");
            writer.drain();
        });
    }
    EXPECT_THAT(error, Mentions(path_, "1 line is missing", "Free some space"));
    EXPECT_EQ(scratch_.read("out"), "first\n");
}

TEST_F(Lines, OfSeveralStreamsStayWholeInAPipe)
{
    const UniqueFd pipe = makePipe();
    const auto lineOf = [](int stream, int i) {
        return std::string(3000 + i * i * 50, 'a' + stream);
    };
    std::vector<std::string> expected = {""};
    std::future<std::string> text;
    {
        std::list<LineWriter> writers;
        for (int stream = 0; stream < 4; stream++) {
            LineWriter &writer = writers.emplace_back(path_, warn_);
            for (int i = 0; i < 50; i++)
                writer.write(expected.emplace_back(lineOf(stream, i)));
        }
        text = std::async(std::launch::async, [&] { return readToEnd(pipe); });
        std::ranges::for_each(writers, &LineWriter::drain);
    }
    EXPECT_TRUE(std::ranges::is_permutation(split(text.get(), '\n'), expected));
    EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(Lines, ThatAStalledReaderDidNotTakeAreCountedAndNoneIsCut)
{
    const UniqueFd pipe = makePipe();
    {
        LineWriter writer(path_, warn_);
        writer.setInterrupted(true);
        for (int i = 0; i < 2000; i++)
            writer.write(std::string(8999, 'x'));
        EXPECT_GT(writer.waiting(), 1900U);
    }
    const size_t arrived = readToEnd(pipe).size();
    EXPECT_EQ(arrived % 9000, 0U);
    EXPECT_THAT(warnings(), ElementsAre(Mentions(fmt::format(" {} lines", 2000 - arrived / 9000))));
}

TEST_F(Lines, NeedAReader)
{
    UniqueFd pipe = makePipe();
    LineWriter abandoned(path_, warn_);
    pipe = UniqueFd();
    EXPECT_THAT(errorOf([&] { LineWriter unread(path_, warn_); }),
                Mentions("Start the reader first"));
    abandoned.write("line");
    EXPECT_THAT(errorOf([&] { abandoned.drain(); }), Mentions("Keep its reader running"));
}

} // namespace
} // namespace nnpipe::test
