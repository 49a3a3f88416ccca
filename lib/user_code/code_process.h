#pragma once

#include "core/user_code.h"
#include "runtime/worker/child_process.h"
#include "user_code/message.h"

namespace nnpipe::user_code {

/* The process in which one script or decoder runs, and the rules for its failures. */
class CodeProcess
{
public:
    enum class Role { Script, Decoder };

    /* It is given each message that comes back. It returns the answer, if that was a question. */
    using Reader = std::function<std::optional<Message>(const Message &)>;

    /* Loads the code, or throws Error. */
    CodeProcess(CodeLaunch launch, Role role);
    /* The code gets a moment to close its files. */
    ~CodeProcess();

    const std::shared_ptr<const CodeFile> &file() const { return file_; }
    bool isPython() const;
    /* Throws Error, or LostCall if the stream is to go on. */
    void call(const Message &request, const Reader &read);

private:
    using Deadline = std::chrono::steady_clock::time_point;

    struct Failure {
        /* The file, with the line if that is known. */
        std::string place;
        std::string cause;
        std::string remedy;
    };

    void start();
    void noteLabels(const Json &loaded);
    void exchange(const Message &request, const Reader &read);
    void settle(const Failure &failure, int attempt);
    void waitFor(short events, Deadline &deadline);
    void send(std::string_view bytes, Deadline &deadline);
    void receive(void *bytes, size_t size, Deadline &deadline);
    Message receiveMessage(Deadline &deadline);
    [[noreturn]] void giveUp(std::string stack, bool hangs);
    std::string placeIn(const std::string &stack) const;

    const CodeLaunch launch_;
    const Role role_;
    std::shared_ptr<const CodeFile> file_;
    UniqueFd socket_;
    /* Null once it has crashed or hung. */
    std::unique_ptr<ChildProcess> child_;
    /* For the present call, in seconds. */
    float timeout_ = 0;
    int failures_ = 0;
    int goodCalls_ = 0;
};

} // namespace nnpipe::user_code
