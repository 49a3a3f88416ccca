#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include <fmt/core.h>

namespace nnpipe {

/* What the user has to look at. It selects the GStreamer error domain and code. */
enum class ErrorKind { NotFound, Settings, Model, Runtime, Pipeline, Output };

/* A failure for the user to read: the text names the file, the cause and the remedy. */
class Error : public std::runtime_error
{
public:
    template <typename... Args>
    Error(ErrorKind kind, fmt::format_string<Args...> format, Args &&...args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), kind_(kind)
    {
    }

    ErrorKind kind() const { return kind_; }

private:
    ErrorKind kind_;
};

/* Receives a remark for the user about something that does not stop the work. */
using MessageCallback = std::function<void(const std::string &)>;

} // namespace nnpipe
