#include "runtime/worker/channel.h"

#include <array>

#include <sys/socket.h>

#include "runtime/worker/wire.h"

namespace nnpipe {

namespace {

/* Shows bytes that a vendor's code wrote to the wrong descriptor for what they are. */
constexpr uint32_t kMagic = 0x704e6e00;
constexpr uint32_t kLongestMessage = 1U << 24;
constexpr size_t kHeaderBytes = 2 * sizeof(uint32_t);

struct alignas(cmsghdr) Control {
    std::array<char, CMSG_SPACE(sizeof(int))> bytes = {};
};

} // namespace

bool Channel::send(const protocol::Message &message, int attached)
{
    const std::string body = protocol::encode(message);
    std::string bytes;
    wire::write(bytes, kMagic);
    wire::write(bytes, static_cast<uint32_t>(body.size()));
    bytes += body;

    for (size_t sent = 0; sent < bytes.size();) {
        iovec rest = {&bytes[sent], bytes.size() - sent};
        msghdr header = {.msg_iov = &rest, .msg_iovlen = 1};
        Control control;
        if (attached >= 0 && sent == 0) {
            header.msg_control = &control;
            header.msg_controllen = sizeof(control);
            cmsghdr *rights = CMSG_FIRSTHDR(&header);
            rights->cmsg_len = CMSG_LEN(sizeof(int));
            rights->cmsg_level = SOL_SOCKET;
            rights->cmsg_type = SCM_RIGHTS;
            std::memcpy(CMSG_DATA(rights), &attached, sizeof(int));
        }
        const ssize_t count = TEMP_FAILURE_RETRY(sendmsg(fd(), &header, MSG_NOSIGNAL));
        if (count <= 0)
            return false;
        sent += count;
    }
    return true;
}

bool Channel::fill()
{
    std::array<char, 16384> buffer;
    iovec space = {buffer.data(), buffer.size()};
    Control control;
    msghdr header = {.msg_iov = &space,
                     .msg_iovlen = 1,
                     .msg_control = &control,
                     .msg_controllen = CMSG_LEN(sizeof(int))};
    const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(fd(), &header, MSG_CMSG_CLOEXEC));
    if (count <= 0)
        return false;
    const cmsghdr *rights = CMSG_FIRSTHDR(&header);
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(int))) {
        int received = -1;
        std::memcpy(&received, CMSG_DATA(rights), sizeof(int));
        attached_.emplace_back(received);
    }
    incoming_.append(buffer.data(), count);
    return true;
}

std::optional<protocol::Message> Channel::take()
{
    std::string_view bytes = incoming_;
    if (bytes.size() < kHeaderBytes)
        return std::nullopt;
    const auto magic = wire::read<uint32_t>(bytes);
    const auto length = wire::read<uint32_t>(bytes);
    if (magic != kMagic || length > kLongestMessage)
        throw wire::Garbled();
    if (bytes.size() < length)
        return std::nullopt;
    protocol::Message message = protocol::decode(bytes.substr(0, length));
    incoming_.erase(0, kHeaderBytes + length);
    return message;
}

UniqueFd Channel::takeAttached()
{
    if (attached_.empty())
        return UniqueFd();
    UniqueFd oldest = std::move(attached_.front());
    attached_.pop_front();
    return oldest;
}

} // namespace nnpipe
