#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <pthread.h>

#include "backends/onnxruntime/api.h"

namespace nnpipe::backend::ort {

/*
 * Keeps what the runtime logs on this thread while it exists. The log is the only place where
 * providers say why they took no nodes, and where older versions say who took them.
 */
class LogCapture
{
public:
    struct Line {
        LogLevel level;
        std::string text;
    };

    explicit LogCapture(LogLevel least);
    ~LogCapture();
    LogCapture(const LogCapture &) = delete;
    LogCapture &operator=(const LogCapture &) = delete;

    /* The runtime's logger. It drops what nobody captures, where the default one would print. */
    static void receive(void *, LogLevel level, const char *, const char *, const char *,
                        const char *text);

    const std::vector<Line> &lines() const { return lines_; }
    /* What follows the words in the last line that has them, or nothing. */
    std::string_view after(std::string_view words) const;
    /* The first few errors or, failing those, warnings. */
    std::string complaints() const;
    /* Those of this thread's capture. */
    static std::string currentComplaints();

private:
    LogLevel least_;
    pthread_key_t key_;
    LogCapture *outer_;
    std::vector<Line> lines_;
};

/* A reference to the process's one environment, which has our logger unless it was there before. */
Owned<OrtEnv> makeEnvironment();

} // namespace nnpipe::backend::ort
