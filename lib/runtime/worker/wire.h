#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <tuple>

#include "base/files.h"

/*
 * Turns structs into bytes and back, between two processes of one build. A struct takes part
 * through an overload of fieldsOf().
 */
namespace nnpipe::wire {

/* The other side sent what makes no sense. */
struct Garbled : std::runtime_error {
    Garbled() : std::runtime_error("garbled message") {}
};

template <typename T>
constexpr bool kIsNumber = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <typename T>
concept Sequence = requires(T items)
{
    items.size();
    items.begin();
};

template <typename T>
concept Pair = requires(T pair)
{
    pair.second;
};

template <typename T>
void write(std::string &bytes, const T &value)
{
    if constexpr (kIsNumber<T>) {
        bytes.append(reinterpret_cast<const char *>(&value), sizeof(value));
    } else if constexpr (std::is_same_v<T, Path>) {
        write(bytes, value.native());
    } else if constexpr (Sequence<T>) {
        write(bytes, static_cast<uint32_t>(value.size()));
        for (const auto &item : value)
            write(bytes, item);
    } else if constexpr (Pair<T>) {
        write(bytes, value.first);
        write(bytes, value.second);
    } else {
        std::apply([&](const auto &...fields) { (write(bytes, fields), ...); },
                   fieldsOf(const_cast<T &>(value)));
    }
}

/* Takes the value from the front of the bytes. */
template <typename T>
T read(std::string_view &bytes)
{
    T value{};
    if constexpr (std::is_same_v<T, bool>) {
        value = read<uint8_t>(bytes) != 0;
    } else if constexpr (kIsNumber<T>) {
        if (bytes.size() < sizeof(value))
            throw Garbled();
        std::memcpy(&value, bytes.data(), sizeof(value));
        bytes.remove_prefix(sizeof(value));
    } else if constexpr (std::is_same_v<T, Path>) {
        value = read<std::string>(bytes);
    } else if constexpr (requires { typename T::mapped_type; }) {
        for (auto left = read<uint32_t>(bytes); left > 0; left--) {
            auto key = read<typename T::key_type>(bytes);
            value[std::move(key)] = read<typename T::mapped_type>(bytes);
        }
    } else if constexpr (Sequence<T>) {
        for (auto left = read<uint32_t>(bytes); left > 0; left--)
            value.push_back(read<typename T::value_type>(bytes));
    } else {
        std::apply([&]<typename... F>(F &...fields) { ((fields = read<F>(bytes)), ...); },
                   fieldsOf(value));
    }
    return value;
}

} // namespace nnpipe::wire
