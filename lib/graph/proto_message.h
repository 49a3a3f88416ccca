#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nnpipe::graph {

/*
 * One protocol buffer message, whose fields are asked for by number. A field of another wire type
 * than is asked for counts as absent. It points into the bytes, and throws if they are damaged.
 */
class ProtoMessage
{
public:
    explicit ProtoMessage(std::string_view bytes = {});

    bool has(uint32_t field) const;

    std::vector<std::string> texts(uint32_t field) const;
    std::vector<ProtoMessage> messages(uint32_t field) const;
    /* These two take packed and unpacked fields alike. */
    std::vector<int64_t> integers(uint32_t field) const;
    std::vector<float> floats(uint32_t field) const;

    /* A single field. If it is absent, it is empty or 0. */
    std::string_view bytes(uint32_t field) const;
    std::string text(uint32_t field) const { return std::string(bytes(field)); }
    ProtoMessage message(uint32_t field) const { return ProtoMessage(bytes(field)); }
    int64_t integer(uint32_t field) const;

private:
    struct Entry {
        enum class Kind { Integer, Float, Bytes };

        uint32_t field;
        Kind kind;
        int64_t integer = 0;
        float real = 0;
        std::string_view bytes;
    };

    std::vector<std::string_view> allBytes(uint32_t field) const;

    std::vector<Entry> entries_;
};

} // namespace nnpipe::graph
