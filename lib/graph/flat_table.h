#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

/* No text is parsed as a number here, and without that the headers need no library. */
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flatbuffers.h>

namespace nnpipe::graph {

/*
 * A FlatBuffers table whose fields are asked for by number, so that no schema is compiled in.
 * Every access is checked against the buffer's bounds, and what fails reads as absent.
 */
class FlatTable
{
public:
    using FieldNumber = flatbuffers::voffset_t;

    /* The bytes must outlive every table that is reached from this one. */
    static FlatTable rootOf(std::string_view bytes);

    explicit operator bool() const { return table_ != nullptr; }

    FlatTable table(FieldNumber field) const;
    std::vector<FlatTable> tables(FieldNumber field) const;
    std::string_view bytes(FieldNumber field) const { return elements(field, 1); }
    std::string text(FieldNumber field) const { return std::string(bytes(field)); }

    template <typename T>
    T number(FieldNumber field, T absent = {}) const
    {
        if (const uint8_t *at = locate(field, sizeof(T)))
            std::memcpy(&absent, at, sizeof(T));
        return absent;
    }

    template <typename T>
    std::vector<T> numbers(FieldNumber field) const
    {
        const std::string_view raw = elements(field, sizeof(T));
        std::vector<T> values(raw.size() / sizeof(T));
        std::copy(raw.begin(), raw.end(), reinterpret_cast<char *>(values.data()));
        return values;
    }

private:
    struct Buffer;

    const uint8_t *locate(FieldNumber field, size_t size) const;
    const uint8_t *follow(const uint8_t *offset) const;
    std::string_view elements(FieldNumber field, size_t size) const;
    FlatTable tableAt(const uint8_t *offset) const;

    std::shared_ptr<Buffer> buffer_;
    const flatbuffers::Table *table_ = nullptr;
};

} // namespace nnpipe::graph
