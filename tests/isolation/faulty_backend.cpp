/*
 * The backend `faulty` gives its input's first pixel as three scores, and misbehaves to order:
 *
 *   options: fault=NAME, and when=load, first (run), close, or by default for a white picture
 *            times=N for only the first N faults in this folder; size=open for any input size
 *   delegates: quarter, idle (takes nothing), silent (will not tell), caching, absent
 *
 * Its model file can hold anything. FAULTY_PROBE names a fault for the probe.
 */

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

#include "backends/common/adapter.h"

namespace nnpipe::backend {
namespace {

const NnpipeTensorInfo kInput = {"image", NNPIPE_TYPE_UINT8, {4, {1, 8, 8, 3}}};
const NnpipeTensorInfo kOutput = {"scores", NNPIPE_TYPE_FLOAT32, {2, {1, 3}}};

[[noreturn]] void hang()
{
    for (;;)
        pause();
}

/* The faults that need no call from the host. */
void misbehave(const std::string &fault)
{
    std::printf("vendor: about to %s in process %d\n", fault.c_str(), getpid());
    const rlimit noCore = {};
    setrlimit(RLIMIT_CORE, &noCore);
    /* A sanitizer would turn the signal into an exit. */
    std::signal(SIGSEGV, SIG_DFL);

    if (fault == "segfault")
        std::raise(SIGSEGV);
    if (fault == "abort")
        std::abort();
    if (fault == "exit")
        _exit(3);
    if (fault == "hang")
        hang();
    while (fault == "chatter")
        std::puts("vendor: still trying");
    for (int fd = 3; fault == "scribble" && fd < 16; fd++)
        dprintf(fd, "a line for some log file\n");
    if (fault == "fork-and-segfault" || fault == "fork-and-hang") {
        if (fork() == 0 || fault == "fork-and-hang")
            hang();
        std::raise(SIGSEGV);
    }
}

class Session
{
public:
    explicit Session(const NnpipeOpenParams &params)
        : fault_(optionOf(params, "fault")), when_(optionOf(params, "when")),
          times_(optionOf(params, "times")), delegate_(params.delegate ? params.delegate : "none")
    {
        if (delegate_ == "absent") {
            std::puts("vendor: no such device");
            throw Failure(NNPIPE_ERROR_DELEGATE, "the delegate cannot start. Plug it in.");
        }
        std::string content;
        std::getline(std::ifstream(params.model_path), content);
        if (content == "broken")
            throw Failure(NNPIPE_ERROR_MODEL, "the model is broken. Mend it.");
        if (optionOf(params, "size") == "open")
            input_.shape.dims[1] = input_.shape.dims[2] = -1;
        if (delegate_ == "caching")
            compile(params, content);
        if (when_ == "load")
            misbehave(fault_);
    }

    ~Session()
    {
        if (when_ == "close")
            misbehave(fault_);
    }

    static void probe(const NnpipeProbe &probe)
    {
        if (const char *fault = std::getenv("FAULTY_PROBE"))
            misbehave(fault);
        probe.report_runtime(probe.host, "0.1");
        probe.report_delegate(probe.host, "quarter", 1, "a quarter of an NPU");
        probe.report_delegate(probe.host, "absent", 0, "Plug it in.");
    }

    void describe(NnpipeSessionInfo &info)
    {
        info = {info.size, "0.1",   delegate_.c_str(),
                1,         &input_, 1,
                &output_,  1,       delegate_ == "none" ? "CPU" : "NPU",
                -1,        -1,      -1};
        if (delegate_ == "quarter" || delegate_ == "idle") {
            info.nodes = 88;
            info.offloaded_nodes = delegate_ == "idle" ? 0 : 22;
            info.subgraphs = delegate_ == "idle" ? 0 : 3;
        }
        if (when_ == "load" && fault_ == "wrong-size")
            output_.shape.rank = 99;
        if (when_ == "load" && fault_ == "huge")
            output_.shape.dims[1] = int64_t{1} << 62;
        if (when_ == "load" && fault_ == "nothing")
            info.outputs = nullptr;
    }

    void run(const NnpipeRun &run)
    {
        const auto *pixel = static_cast<const uint8_t *>(run.inputs[0].data);
        const bool due = when_ == "first" || (when_.empty() && pixel[0] == 255);
        const std::string fault = due && takeTurn() ? fault_ : "";
        if (!fault.empty())
            misbehave(fault);
        if (fault == "nothing")
            return;
        if (fault == "refuse")
            throw Failure(NNPIPE_ERROR_MODEL, "the picture is too white. Dim it.");

        NnpipeShape shape = kOutput.shape;
        shape.dims[1] = fault == "huge" ? int64_t{1} << 40 : fault == "wrong-size" ? 5000 : 3;
        auto *scores = static_cast<float *>(allocateOutput(run, 0, shape));
        for (int i = 0; i < 3; i++)
            scores[i] = static_cast<float>(pixel[i]) / 256;
    }

private:
    static std::string optionOf(const NnpipeOpenParams &params, const char *key)
    {
        const char *value = findOption(params, key);
        return value ? value : "";
    }

    /* The count is in a file, since it has to outlast the worker. */
    bool takeTurn() const
    {
        if (times_.empty())
            return true;
        std::ofstream("faults", std::ios::app) << 'x';
        return std::filesystem::file_size("faults") <= std::stoul(times_);
    }

    /* Like a real runtime, it trusts whatever it finds there. */
    static void compile(const NnpipeOpenParams &params, const std::string &content)
    {
        const char *version = std::getenv("FAULTY_VERSION");
        const char *folder = params.cache_directory(params.host, version ? version : "0.1");
        if (!folder)
            return;
        const std::filesystem::path file = std::filesystem::path(folder) / "engine" / "plan";
        std::string found;
        if (!std::filesystem::exists(file)) {
            std::filesystem::create_directory(file.parent_path());
            std::ofstream(file) << "compiled " << content;
            params.warn(params.host, "compiling");
        } else if (std::getline(std::ifstream(file), found); found != "compiled " + content) {
            misbehave("segfault");
        }
    }

    std::string fault_;
    std::string when_;
    std::string times_;
    std::string delegate_;
    NnpipeTensorInfo input_ = kInput;
    NnpipeTensorInfo output_ = kOutput;
};

} // namespace
} // namespace nnpipe::backend

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::backend::Session>();
}
