#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

/*
 * What passes between the module and the process that runs the user's code: a header, JSON, and the
 * bytes of the arrays that the JSON refers to. python/nnpipe/_messages.py is the other side, and
 * both are always of one release. Anything without a header is the stack of a crash or a hang.
 */
namespace nnpipe::user_code {

using Json = nlohmann::json;

constexpr int kSocketFd = 3;
constexpr uint32_t kMagic = 0x65646f00;

struct Header {
    uint32_t magic = kMagic;
    uint32_t jsonBytes = 0;
    uint64_t arrayBytes = 0;
};

struct Message {
    Json json = Json::object();
    std::string arrays;

    /* Returns where they start, which suits any type of element. */
    size_t addArray(const void *bytes, size_t size)
    {
        constexpr size_t kAlignment = 16;
        const size_t start = (arrays.size() + kAlignment - 1) / kAlignment * kAlignment;
        arrays.resize(start);
        arrays.append(static_cast<const char *>(bytes), size);
        return start;
    }

    /* All but the arrays. A file's name, and so a model's, need not be UTF-8. */
    std::string start() const
    {
        const std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
        const Header header = {kMagic, static_cast<uint32_t>(text.size()), arrays.size()};
        return std::string(reinterpret_cast<const char *>(&header), sizeof(header)) + text;
    }
};

} // namespace nnpipe::user_code
