#include "backends/onnxruntime/log.h"

#include <algorithm>

namespace nnpipe::backend::ort {

namespace {

/* Not thread_local: LeakSanitizer can crash on so small a variable in a loaded module. */
pthread_key_t captureKey()
{
    static const pthread_key_t kKey = [] {
        pthread_key_t key = {};
        if (pthread_key_create(&key, nullptr) != 0)
            throw Failure(NNPIPE_ERROR_RUNTIME,
                          "the process has no thread-specific key left. Set isolation to process.");
        return key;
    }();
    return kKey;
}

LogCapture *currentCapture()
{
    return static_cast<LogCapture *>(pthread_getspecific(captureKey()));
}

} // namespace

LogCapture::LogCapture(LogLevel least) : least_(least), key_(captureKey()), outer_(currentCapture())
{
    pthread_setspecific(key_, this);
}

LogCapture::~LogCapture()
{
    pthread_setspecific(key_, outer_);
}

void LogCapture::receive(void *, LogLevel level, const char *, const char *, const char *,
                         const char *text)
{
    NnpipeError ignored;
    guarded(&ignored, [&] {
        if (LogCapture *current = currentCapture(); current && text && level >= current->least_)
            current->lines_.push_back({level, text});
    });
}

std::string_view LogCapture::after(std::string_view words) const
{
    for (auto line = lines_.rbegin(); line != lines_.rend(); ++line) {
        if (const size_t place = line->text.find(words); place != std::string::npos)
            return std::string_view(line->text).substr(place + words.size());
    }
    return {};
}

std::string LogCapture::complaints() const
{
    constexpr size_t kEnough = 300;
    const bool errors = std::any_of(lines_.begin(), lines_.end(),
                                    [](const Line &line) { return line.level >= kLogError; });
    std::string found;
    for (const Line &line : lines_) {
        /* These two follow any refusal, and add nothing to it. */
        const bool routine = line.text.starts_with("Some nodes were not assigned") ||
                             line.text.starts_with("Rerunning with verbose");
        if (line.level >= (errors ? kLogError : kLogWarning) && !routine &&
            found.size() < kEnough && found.find(line.text) == std::string::npos)
            found += (found.empty() ? "" : "; ") + line.text;
    }
    return found;
}

std::string LogCapture::currentComplaints()
{
    const LogCapture *current = currentCapture();
    return current ? current->complaints() : "";
}

Owned<OrtEnv> makeEnvironment()
{
    /* Some providers give their partition at this level, and not through the session's logger. */
    auto environment = create(api().ReleaseEnv, api().CreateEnvWithCustomLogger,
                              LogCapture::receive, nullptr, kLogInfo, "nnpipe");
    check(api().DisableTelemetryEvents(environment.get()));
    return environment;
}

} // namespace nnpipe::backend::ort
