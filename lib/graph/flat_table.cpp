#include "graph/flat_table.h"

#include <algorithm>

namespace nnpipe::graph {

struct FlatTable::Buffer {
    const uint8_t *data;
    size_t size;
    flatbuffers::Verifier verifier;
    /* Tables may share a vector. This keeps a small file from unfolding into a huge one. */
    size_t bytesLeftToRead;
};

FlatTable FlatTable::rootOf(std::string_view bytes)
{
    constexpr size_t kReadsOfEachByte = 64;
    /* Past 2 GiB a model holds only weights, which no offset reaches. */
    const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
    const auto *data = reinterpret_cast<const uint8_t *>(bytes.data());
    FlatTable start;
    start.buffer_.reset(
        new Buffer{data, size, flatbuffers::Verifier(data, size), size * kReadsOfEachByte});
    /* Tables are read in place, and so must be aligned in memory too. */
    const bool aligned = reinterpret_cast<uintptr_t>(data) % sizeof(flatbuffers::uoffset_t) == 0;
    return start.tableAt(aligned ? data : nullptr);
}

FlatTable FlatTable::table(FieldNumber field) const
{
    return tableAt(locate(field, sizeof(flatbuffers::uoffset_t)));
}

std::vector<FlatTable> FlatTable::tables(FieldNumber field) const
{
    constexpr size_t kStep = sizeof(flatbuffers::uoffset_t);
    const std::string_view offsets = elements(field, kStep);
    std::vector<FlatTable> found;
    for (size_t at = 0; at < offsets.size(); at += kStep)
        found.push_back(tableAt(reinterpret_cast<const uint8_t *>(&offsets[at])));
    return found;
}

const uint8_t *FlatTable::locate(FieldNumber field, size_t size) const
{
    const uint8_t *at =
        table_ ? table_->GetAddressOf(flatbuffers::FieldIndexToOffset(field)) : nullptr;
    return at && buffer_->verifier.Verify(at - buffer_->data, size) ? at : nullptr;
}

const uint8_t *FlatTable::follow(const uint8_t *offset) const
{
    const size_t distance = offset ? buffer_->verifier.VerifyOffset(offset - buffer_->data) : 0;
    return distance ? offset + distance : nullptr;
}

std::string_view FlatTable::elements(FieldNumber field, size_t size) const
{
    const uint8_t *vector = follow(locate(field, sizeof(flatbuffers::uoffset_t)));
    if (!vector || !buffer_->verifier.VerifyVectorOrString(vector, size))
        return {};
    const size_t length = flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector) * size;
    if (length > buffer_->bytesLeftToRead)
        return {};
    buffer_->bytesLeftToRead -= length;
    return {reinterpret_cast<const char *>(vector) + sizeof(flatbuffers::uoffset_t), length};
}

FlatTable FlatTable::tableAt(const uint8_t *offset) const
{
    FlatTable found;
    found.buffer_ = buffer_;
    const uint8_t *start = follow(offset);
    if (start && buffer_->verifier.VerifyTableStart(start) && buffer_->verifier.EndTable())
        found.table_ = reinterpret_cast<const flatbuffers::Table *>(start);
    return found;
}

} // namespace nnpipe::graph
