#include "graph/proto_message.h"

#include <algorithm>
#include <cstring>

#include <protozero/pbf_reader.hpp>

namespace nnpipe::graph {

ProtoMessage::ProtoMessage(std::string_view bytes)
{
    using Wire = protozero::pbf_wire_type;
    protozero::pbf_reader reader(bytes.data(), bytes.size());
    while (reader.next()) {
        const uint32_t field = reader.tag();
        if (reader.wire_type() == Wire::varint) {
            entries_.push_back({field, Entry::Kind::Integer, reader.get_int64()});
        } else if (reader.wire_type() == Wire::fixed32) {
            entries_.push_back({field, Entry::Kind::Float, 0, reader.get_float()});
        } else if (reader.wire_type() == Wire::length_delimited) {
            const protozero::data_view view = reader.get_view();
            entries_.push_back({field, Entry::Kind::Bytes, 0, 0, {view.data(), view.size()}});
        } else {
            reader.skip();
        }
    }
}

bool ProtoMessage::has(uint32_t field) const
{
    return std::any_of(entries_.begin(), entries_.end(),
                       [&](const Entry &entry) { return entry.field == field; });
}

std::vector<std::string_view> ProtoMessage::allBytes(uint32_t field) const
{
    std::vector<std::string_view> found;
    for (const Entry &entry : entries_) {
        if (entry.field == field && entry.kind == Entry::Kind::Bytes)
            found.push_back(entry.bytes);
    }
    return found;
}

std::vector<std::string> ProtoMessage::texts(uint32_t field) const
{
    const std::vector<std::string_view> found = allBytes(field);
    return {found.begin(), found.end()};
}

std::vector<ProtoMessage> ProtoMessage::messages(uint32_t field) const
{
    const std::vector<std::string_view> found = allBytes(field);
    return {found.begin(), found.end()};
}

std::vector<int64_t> ProtoMessage::integers(uint32_t field) const
{
    std::vector<int64_t> found;
    for (const Entry &entry : entries_) {
        if (entry.field != field)
            continue;
        if (entry.kind == Entry::Kind::Integer)
            found.push_back(entry.integer);
        const char *end = entry.bytes.data() + entry.bytes.size();
        for (const char *at = entry.bytes.data(); at != end;)
            found.push_back(static_cast<int64_t>(protozero::decode_varint(&at, end)));
    }
    return found;
}

std::vector<float> ProtoMessage::floats(uint32_t field) const
{
    std::vector<float> found;
    for (const Entry &entry : entries_) {
        if (entry.field != field)
            continue;
        if (entry.kind == Entry::Kind::Float)
            found.push_back(entry.real);
        for (size_t at = 0; at + sizeof(float) <= entry.bytes.size(); at += sizeof(float))
            std::memcpy(&found.emplace_back(), &entry.bytes[at], sizeof(float));
    }
    return found;
}

std::string_view ProtoMessage::bytes(uint32_t field) const
{
    const std::vector<std::string_view> found = allBytes(field);
    return found.empty() ? std::string_view() : found.back();
}

int64_t ProtoMessage::integer(uint32_t field) const
{
    const std::vector<int64_t> found = integers(field);
    return found.empty() ? 0 : found.back();
}

} // namespace nnpipe::graph
