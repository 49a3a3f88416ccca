#include "app/web/answer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/unique_fd.h"

namespace nnpipe::app {

HttpAnswer HttpAnswer::of(unsigned status, std::string_view body, const char *type)
{
    HttpAnswer answer = {status, type};
    answer.response.reset(MHD_create_response_from_buffer(
        body.size(), const_cast<char *>(body.data()), MHD_RESPMEM_MUST_COPY));
    return answer;
}

HttpAnswer HttpAnswer::ofStream(std::unique_ptr<Viewer> viewer)
{
    constexpr size_t kBlockBytes = size_t{64} << 10;
    const auto read = [](void *self, uint64_t, char *buffer, size_t size) noexcept -> ssize_t {
        try {
            const size_t count = static_cast<Viewer *>(self)->read({buffer, size});
            return count > 0 ? static_cast<ssize_t>(count) : MHD_CONTENT_READER_END_OF_STREAM;
        } catch (const std::exception &) {
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    };
    HttpAnswer answer = {MHD_HTTP_OK, Viewer::kStreamType};
    answer.response.reset(
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, kBlockBytes, read, viewer.get(),
                                          [](void *self) { delete static_cast<Viewer *>(self); }));
    if (answer.response)
        std::ignore = viewer.release();
    return answer;
}

/* A server may give the whole file for any range, so only FIRST- and FIRST-LAST are heeded. */
HttpAnswer HttpAnswer::ofFile(const Path &file, const char *type, const std::string &range)
{
    UniqueFd opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status = {};
    if (!opened.valid() || fstat(opened.get(), &status) != 0)
        return of(MHD_HTTP_NOT_FOUND, "The file cannot be opened.\n");

    HttpAnswer answer = {MHD_HTTP_OK, type, {}, {{"Accept-Ranges", "bytes"}}};
    int64_t first = 0;
    int64_t last = status.st_size - 1;
    const std::vector<std::string> ends =
        split(range.starts_with("bytes=") ? range.substr(6) : "", '-');
    const std::optional<int> from =
        parseInteger(ends.front(), 0, static_cast<int>(std::min<int64_t>(last, INT_MAX)));
    const std::optional<int> to = parseInteger(ends.back(), from.value_or(0), INT_MAX);
    if (ends.size() == 2 && from && (to || ends.back().empty())) {
        first = *from;
        last = to ? std::min<int64_t>(last, *to) : last;
        answer.status = MHD_HTTP_PARTIAL_CONTENT;
        answer.headers["Content-Range"] =
            fmt::format("bytes {}-{}/{}", first, last, status.st_size);
    }
    answer.response.reset(
        MHD_create_response_from_fd_at_offset64(last + 1 - first, opened.get(), first));
    if (answer.response)
        std::ignore = opened.release();
    return answer;
}

MHD_Result HttpAnswer::send(MHD_Connection *connection) const
{
    if (!response)
        return MHD_NO;
    const auto add = [&](const char *name, const char *value) {
        MHD_add_response_header(response.get(), name, value);
    };
    add("Content-Type", type);
    add("Cache-Control", "no-store");
    add("X-Content-Type-Options", "nosniff");
    add("Cross-Origin-Resource-Policy", "same-origin");
    add("Content-Security-Policy", "default-src 'self'; img-src 'self' blob: data:; "
                                   "base-uri 'none'; frame-ancestors 'none'");
    if (status == MHD_HTTP_UNAUTHORIZED)
        add("WWW-Authenticate", "Basic realm=\"nnpipe: the token is the password\"");
    for (const auto &[name, value] : headers)
        add(name.c_str(), value.c_str());
    return MHD_queue_response(connection, status, response.get());
}

} // namespace nnpipe::app
