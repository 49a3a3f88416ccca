/* The program in which a decoder with the C table of nnpipe/decoder.h runs. */

#include <algorithm>
#include <charconv>
#include <csignal>
#include <deque>
#include <map>
#include <span>
#include <thread>

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/core.h>

#include "nnpipe/decoder.h"
#include "user_code/message.h"

namespace nnpipe::user_code {

namespace {

/* For the signal handler. */
Dl_info library = {};

/* Has addr2line say where in the library the program is, and then ends it with that signal. */
void reportStack(int signal)
{
    std::array<void *, 64> stack = {};
    const int depth = backtrace(stack.data(), stack.size());
    for (int i = 0; i < depth; i++) {
        Dl_info found = {};
        if (!dladdr(stack[i], &found) || found.dli_fbase != library.dli_fbase)
            continue;
        /* After the handler's own two frames and the interrupted one come return addresses. */
        const ptrdiff_t offset =
            static_cast<char *>(stack[i]) - static_cast<char *>(found.dli_fbase) - (i > 2 ? 1 : 0);
        std::array<char, 20> digits = {};
        std::to_chars(digits.data(), &digits.back(), offset, 16);
        if (_Fork() == 0) {
            dup2(kSocketFd, STDOUT_FILENO);
            execlp("addr2line", "addr2line", "-s", "-e", library.dli_fname, digits.data(), nullptr);
            _exit(1);
        }
        wait(nullptr);
        break;
    }
    std::ignore = raise(signal);
}

void watchOverLibrary()
{
    /* The first call loads a library, which a signal handler must not do. */
    std::array<void *, 1> unused = {};
    backtrace(unused.data(), unused.size());
    static std::array<char, size_t{1} << 17> spareStack;
    const stack_t stack = {spareStack.data(), 0, spareStack.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_handler = reportStack;
    action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND | SA_NODEFER);
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGUSR1})
        sigaction(signal, &action, nullptr);
}

/* A decoder that hangs must not outlive the application. */
void endWithApplication()
{
    fcntl(kSocketFd, F_SETFD, FD_CLOEXEC);
    std::thread([] {
        pollfd socket = {kSocketFd, POLLRDHUP, 0};
        TEMP_FAILURE_RETRY(poll(&socket, 1, -1));
        sleep(1);
        _exit(0);
    }).detach();
}

bool receiveAll(void *bytes, size_t size)
{
    return size == 0 || recv(kSocketFd, bytes, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

void sendReply(const Message &reply)
{
    const std::string bytes = reply.start() + reply.arrays;
    send(kSocketFd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

/* The C frame, with the reply that its functions add to. */
struct Call : NnpipeDecoderFrame {
    Message reply;
    std::map<std::string, Json::array_t> lists;

    static void add(NnpipeDecoderFrame *frame, const char *list, Json entry)
    {
        static_cast<Call *>(frame)->lists[list].push_back(std::move(entry));
    }
    static Message &replyOf(NnpipeDecoderFrame *frame) { return static_cast<Call *>(frame)->reply; }
};

Json::object_t categoryOf(int32_t classId, const char *label, float score)
{
    return {{"model", ""}, {"class_id", classId}, {"label", label ? label : ""}, {"score", score}};
}

Json gridOf(Message &reply, std::span<const uint16_t> cells, uint32_t width, uint32_t height)
{
    return Json::array_t{width, height, reply.addArray(cells.data(), cells.size_bytes())};
}

void addDetection(NnpipeDecoderFrame *frame, const NnpipeDecoderDetection *given) noexcept
{
    const auto listOf = [](const float *values, size_t count) {
        return std::vector<float>(values, values + (values ? count : 0));
    };
    Message &reply = Call::replyOf(frame);
    Json::object_t detection = categoryOf(given->class_id, given->label, given->score);
    detection["box"] = listOf(given->box, 4);
    detection["corners"] = listOf(given->corners, 8);
    detection["keypoints"] = listOf(given->keypoints, size_t{3} * given->n_keypoints);
    if (given->mask) {
        const std::vector<uint16_t> cells(given->mask, given->mask + size_t{given->mask_width} *
                                                                         given->mask_height);
        detection["mask"] = gridOf(reply, cells, given->mask_width, given->mask_height);
    }
    Call::add(frame, "detections", std::move(detection));
}

Message decode(const NnpipeDecoder &decoder, const Json &request, const std::string &arrays)
{
    std::deque<std::vector<int64_t>> shapes;
    std::vector<NnpipeDecoderOutput> outputs;
    for (const Json &output : request.at("outputs")) {
        const std::vector<int64_t> &shape =
            shapes.emplace_back(output[1][1].get<std::vector<int64_t>>());
        outputs.push_back({output[0].get_ref<const std::string &>().c_str(),
                           reinterpret_cast<const float *>(&arrays[output[1][2].get<size_t>()]),
                           shape.data(), static_cast<uint32_t>(shape.size())});
    }
    Call call = {{outputs.data(), static_cast<uint32_t>(outputs.size()), request.at("width"),
                  request.at("height"), request.at("threshold"), addDetection}};
    call.add_classification = [](NnpipeDecoderFrame *frame, int32_t id, const char *label,
                                 float score) noexcept {
        Call::add(frame, "classifications", categoryOf(id, label, score));
    };
    call.add_text = [](NnpipeDecoderFrame *frame, const char *text, float score) noexcept {
        Call::add(frame, "texts", Json::object_t{{"model", ""}, {"text", text}, {"score", score}});
    };
    call.add_class_map = [](NnpipeDecoderFrame *frame, const uint16_t *ids, uint32_t width,
                            uint32_t height) noexcept {
        Message &reply = Call::replyOf(frame);
        Call::add(frame, "class_maps", gridOf(reply, {ids, size_t{width} * height}, width, height));
    };
    const char *error = decoder.decode(&call);
    for (auto &[name, list] : call.lists)
        call.reply.json[name] = std::move(list);
    return error ? Message{{{"error", error}}} : std::move(call.reply);
}

const NnpipeDecoder &load(const char *file)
{
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        throw std::runtime_error(dlerror());
    void *entry = dlsym(handle, "nnpipe_decoder");
    const NnpipeDecoder *decoder =
        entry ? reinterpret_cast<decltype(&nnpipe_decoder)>(entry)() : nullptr;
    if (!decoder || !decoder->decode)
        throw std::runtime_error("it has no function nnpipe_decoder() that gives a table");
    if (decoder->version < 1 || decoder->version > NNPIPE_DECODER_VERSION)
        throw std::runtime_error(
            fmt::format("its table is of version {}, and this release knows {}", decoder->version,
                        NNPIPE_DECODER_VERSION));
    dladdr(entry, &library);
    return *decoder;
}

void serve(const char *file)
{
    endWithApplication();
    const NnpipeDecoder *decoder = nullptr;
    try {
        decoder = &load(file);
    } catch (const std::runtime_error &error) {
        return sendReply(
            {{{"error", error.what()}, {"remedy", "Build it with nnpipe/decoder.h."}}});
    }
    watchOverLibrary();
    sendReply({});

    std::string text;
    std::string arrays;
    for (Header header; receiveAll(&header, sizeof(header));) {
        text.resize(header.jsonBytes);
        arrays.resize(header.arrayBytes);
        if (!receiveAll(text.data(), text.size()) || !receiveAll(arrays.data(), arrays.size()))
            return;
        sendReply(decode(*decoder, Json::parse(text), arrays));
    }
}

} // namespace

} // namespace nnpipe::user_code

/* NOLINTNEXTLINE(bugprone-exception-escape): abort() then reports the line that threw. */
int main(int count, char **arguments)
{
    if (count != 2)
        return 2;
    nnpipe::user_code::serve(arguments[1]);
}
