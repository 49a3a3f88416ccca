#include "user_code/code_process.h"

#include <csignal>

#include <poll.h>
#include <sys/socket.h>

#include "base/text.h"

namespace nnpipe::user_code {

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/* In seconds. Live video waits meanwhile, and must never be more than 5 s behind. */
constexpr float kLoadTimeout = 120;
constexpr float kJobTimeout = 30;
constexpr float kLiveTimeout = 4;
/* As for a model's worker. */
constexpr int kMostFailures = 5;
constexpr int kGoodCallsToForget = 100;
constexpr int kTriesOfAFrame = 3;
constexpr size_t kLongestReply = size_t{1} << 30;

Clock::time_point after(float seconds)
{
    return Clock::now() +
           std::chrono::duration_cast<Clock::duration>(std::chrono::duration<float>(seconds));
}

/* What comes before the other side is gone or falls silent. */
std::string readRest(int socket, std::chrono::milliseconds first)
{
    constexpr size_t kMost = 65536;
    constexpr int kPauseMs = 200;
    std::string text;
    std::array<char, 4096> buffer;
    pollfd waited = {socket, POLLIN, 0};
    for (int wait = static_cast<int>(first.count());
         text.size() < kMost && TEMP_FAILURE_RETRY(poll(&waited, 1, wait)) > 0; wait = kPauseMs) {
        const ssize_t count = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (count <= 0)
            break;
        text.append(buffer.data(), count);
    }
    return text;
}

} // namespace

CodeProcess::CodeProcess(CodeLaunch launch, Role role) : launch_(std::move(launch)), role_(role)
{
    try {
        start();
    } catch (const Failure &failure) {
        throw Error(ErrorKind::Settings, "{}: this cannot be loaded: {}. {}", failure.place,
                    failure.cause, failure.remedy);
    }
}

CodeProcess::~CodeProcess()
{
    socket_ = UniqueFd();
    if (child_)
        child_->awaitEnd(1s);
}

bool CodeProcess::isPython() const
{
    return role_ == Role::Script || toLower(launch_.file.path.extension().string()) == ".py";
}

void CodeProcess::start()
{
    const Path &folder = launch_.installation.userCodeDirectory;
    ChildProcess::Command command = {.program = folder / "nnpipe-decoder-host",
                                     .arguments = {std::filesystem::absolute(launch_.file.path)},
                                     .socketAs = kSocketFd,
                                     .printsToUser = true};
    if (isPython()) {
        command.program = launch_.python.empty() ? "python3" : launch_.python;
        command.arguments.insert(
            command.arguments.begin(),
            {"-u", folder / "nnpipe" / "_host.py", role_ == Role::Script ? "process" : "decode"});
        if (const char *path = getenv("PATH"); path && launch_.python.empty())
            std::ranges::copy(split(path, ':'), std::back_inserter(command.arguments));
    }
    try {
        std::array<int, 2> ends = {-1, -1};
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
            throw std::system_error(errno, std::generic_category());
        socket_ = UniqueFd(ends[0]);
        const UniqueFd theirs(command.socket = ends[1]);
        child_ = std::make_unique<ChildProcess>(command);
    } catch (const std::system_error &error) {
        throw Failure{launch_.file.path,
                      fmt::format("{} does not start ({})", command.program.string(),
                                  errorText(error.code().value())),
                      isPython() ? "Install Python 3.10 or later with NumPy, or set python to it."
                                 : "Install nnpipe-user-code."};
    }

    Deadline deadline = after(timeout_ = kLoadTimeout);
    try {
        noteLabels(receiveMessage(deadline).json);
    } catch (const Failure &) {
        child_.reset();
        throw;
    }
}

void CodeProcess::noteLabels(const Json &loaded)
{
    auto file = std::make_shared<CodeFile>(launch_.file);
    if (const auto labels = loaded.find("labels"); labels != loaded.end()) {
        file->givesClasses = role_ == Role::Decoder || labels->is_array();
        file->labels.emplace();
        for (const Json &label : *labels)
            file->labels->push_back(label.is_string() ? label.get<std::string>() : "");
    }
    file_ = std::move(file);
}

void CodeProcess::call(const Message &request, const Reader &read)
{
    for (int attempt = 1;; attempt++) {
        try {
            if (!child_)
                start();
            exchange(request, read);
            failures_ = ++goodCalls_ >= kGoodCallsToForget ? 0 : failures_;
            goodCalls_ = std::min(goodCalls_, kGoodCallsToForget);
            return;
        } catch (const Failure &failure) {
            settle(failure, attempt);
        }
    }
}

void CodeProcess::exchange(const Message &request, const Reader &read)
{
    Deadline deadline = after(
        timeout_ = launch_.timeout.value_or(launch_.context->live ? kLiveTimeout : kJobTimeout));
    std::optional<Message> answer;
    do {
        const Message &next = answer ? *answer : request;
        send(next.start(), deadline);
        send(next.arrays, deadline);
        const Message reply = receiveMessage(deadline);
        try {
            answer = read(reply);
        } catch (const std::logic_error &error) {
            throw Failure{launch_.file.path, error.what(), "Correct the code."};
        }
    } while (answer);
}

/* Returns if the frame is to be tried again. */
void CodeProcess::settle(const Failure &failure, int attempt)
{
    const CodeContext &context = *launch_.context;
    if (context.interrupted)
        throw LostCall();
    const std::string text =
        fmt::format("{}: the {} failed on {}: {}. {}", failure.place,
                    role_ == Role::Script ? "script" : "decoder",
                    context.frame ? fmt::format("frame {}", *context.frame) : "a blank picture",
                    failure.cause, failure.remedy);
    goodCalls_ = 0;
    /* A script that starts again has lost its state, so a job could not give the right results. */
    const bool retries = !context.live && !child_ && role_ == Role::Decoder && context.frame &&
                         attempt < kTriesOfAFrame;
    if (++failures_ > kMostFailures || !(context.live || retries))
        throw Error(ErrorKind::Runtime, "{}", text);
    context.warn(fmt::format("{} {}{}", text,
                             retries ? "The frame is tried again." : "The frame has no results.",
                             child_ || retries ? "" : " The code is loaded again."));
    if (!retries)
        throw LostCall();
}

/* A stop or a seek shortens the deadline. */
void CodeProcess::waitFor(short events, Deadline &deadline)
{
    constexpr int kSliceMs = 50;
    pollfd waited = {socket_.get(), events, 0};
    while (poll(&waited, 1, kSliceMs) <= 0) {
        if (launch_.context->interrupted)
            deadline = std::min(deadline, after(1));
        if (Clock::now() >= deadline)
            giveUp("", true);
        /* A child of its own may keep the socket open. */
        if (child_->awaitEnd({}))
            giveUp("", false);
    }
}

void CodeProcess::send(std::string_view bytes, Deadline &deadline)
{
    while (!bytes.empty()) {
        const ssize_t count =
            ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count > 0)
            bytes.remove_prefix(count);
        else if (count < 0 && (errno == EAGAIN || errno == EINTR))
            waitFor(POLLOUT, deadline);
        else
            giveUp("", false);
    }
}

void CodeProcess::receive(void *bytes, size_t size, Deadline &deadline)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            recv(socket_.get(), static_cast<char *>(bytes) + done, size - done, MSG_DONTWAIT);
        if (count > 0)
            done += count;
        else if (count < 0 && (errno == EAGAIN || errno == EINTR))
            waitFor(POLLIN, deadline);
        else
            giveUp({static_cast<const char *>(bytes), done}, false);
    }
}

Message CodeProcess::receiveMessage(Deadline &deadline)
{
    Header header;
    receive(&header, sizeof(header), deadline);
    if (header.magic != kMagic || header.jsonBytes > kLongestReply ||
        header.arrayBytes > kLongestReply)
        giveUp({reinterpret_cast<const char *>(&header), sizeof(header)}, false);
    std::string text(header.jsonBytes, '\0');
    receive(text.data(), text.size(), deadline);
    Message message = {Json::parse(text, nullptr, false), std::string(header.arrayBytes, '\0')};
    receive(message.arrays.data(), message.arrays.size(), deadline);
    if (!message.json.is_object())
        giveUp("", false);

    const auto member = [&](const char *name, const std::string &usual) {
        const auto found = message.json.find(name);
        return found != message.json.end() && found->is_string() ? found->get<std::string>()
                                                                 : usual;
    };
    if (message.json.contains("error"))
        throw Failure{launch_.file.path.string() + member("line", ""), member("error", ""),
                      member("remedy", "Correct the code.")};
    return message;
}

/* `stack` is the start of what it has written in place of a message. */
void CodeProcess::giveUp(std::string stack, bool hangs)
{
    const std::unique_ptr<ChildProcess> child = std::move(child_);
    if (hangs && !child->awaitEnd({}))
        kill(child->id(), SIGUSR1);
    stack += readRest(socket_.get(), 500ms);
    if (hangs)
        throw Failure{placeIn(stack), fmt::format("it has not returned after {:g} s", timeout_),
                      "Correct the code, or raise code-timeout."};
    throw Failure{placeIn(stack),
                  "its process " + child->awaitEnd(1s).value_or("has sent what makes no sense"),
                  "Correct the code."};
}

/* Python gives 'File "rule.py", line 3 in process', and a library's host 'head.c:3'. */
std::string CodeProcess::placeIn(const std::string &stack) const
{
    const std::string mark =
        fmt::format("File \"{}\", line ", std::filesystem::absolute(launch_.file.path).string());
    for (const std::string &line : split(stack, '\n')) {
        const size_t colon = line.rfind(':');
        const std::vector<std::string> rest =
            words(line.substr(line.starts_with(mark) ? mark.size() : colon + 1));
        if (rest.empty() || !parseInteger(rest[0], 1, INT_MAX))
            continue;
        if (line.starts_with(mark))
            return fmt::format("{}:{}", launch_.file.path.string(), rest[0]);
        if (!isPython() && colon != std::string::npos)
            return fmt::format("{} ({}:{})", launch_.file.path.string(), line.substr(0, colon),
                               rest[0]);
    }
    return launch_.file.path;
}

} // namespace nnpipe::user_code
