#pragma once

#include <array>
#include <map>
#include <string>

namespace nnpipe {

/* A value that a source may leave unsaid, with where it was said, for messages. */
template <typename T>
class Setting
{
public:
    Setting() = default;
    Setting(T value, std::string origin)
        : value_(std::move(value)), origin_(std::move(origin)), set_(true)
    {
    }

    explicit operator bool() const { return set_; }
    const T &operator*() const { return value_; }
    const T *operator->() const { return &value_; }
    T valueOr(const T &fallback) const { return set_ ? value_ : fallback; }
    const std::string &origin() const { return origin_; }

    /* It is from a file that was read only because it lies with the model. */
    bool isFromSidecar() const { return fromSidecar_; }
    void markFromSidecar() { fromSidecar_ = true; }

    /* Where it was said makes no difference, and a shared value is compared by its content. */
    bool operator==(const Setting &other) const
    {
        if constexpr (requires { value_.use_count(); }) {
            if (value_ && other.value_)
                return *value_ == *other.value_;
        }
        return set_ == other.set_ && value_ == other.value_ && fromSidecar_ == other.fromSidecar_;
    }

    void inherit(const Setting &weaker)
    {
        if (!set_)
            *this = weaker;
    }

private:
    T value_{};
    std::string origin_;
    bool set_ = false;
    bool fromSidecar_ = false;
};

/* One number for each channel of the tensor, in its order. Grey uses the first. */
using PerChannel = std::array<float, 3>;
using Options = std::map<std::string, std::string>;

} // namespace nnpipe
