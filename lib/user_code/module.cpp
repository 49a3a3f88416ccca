#include "user_code/code_process.h"
#include "user_code/reply_reader.h"
#include "user_code/request_writer.h"

namespace nnpipe::user_code {

namespace {

class RemoteDecoder final : public UserDecoder
{
public:
    explicit RemoteDecoder(const CodeLaunch &launch) : process_(launch, CodeProcess::Role::Decoder)
    {
    }

    std::shared_ptr<const CodeFile> file() const override { return process_.file(); }

    Predictions decode(const Tensors &outputs, Size input, float threshold) override
    {
        Predictions found;
        process_.call(decoderRequest(outputs, input, threshold, !process_.isPython()),
                      [&](const Message &reply) {
                          found = readDecoded(reply);
                          return std::nullopt;
                      });
        return found;
    }

private:
    CodeProcess process_;
};

class RemoteScript final : public UserScript
{
public:
    explicit RemoteScript(const CodeLaunch &launch) : process_(launch, CodeProcess::Role::Script) {}

    std::shared_ptr<const CodeFile> file() const override { return process_.file(); }

    void process(const Frame &frame, FrameResults &results) override
    {
        std::vector<const Detection *> listed;
        process_.call(scriptRequest(frame, results, listed),
                      [&](const Message &reply) -> std::optional<Message> {
                          if (reply.json.contains("wants_picture"))
                              return pictureMessage(frame.picture());
                          applyScriptReply(reply, listed, results);
                          return std::nullopt;
                      });
    }

private:
    CodeProcess process_;
};

template <typename Interface, typename Remote>
std::unique_ptr<Interface> open(const CodeLaunch &launch)
{
    return std::make_unique<Remote>(launch);
}

} // namespace

constexpr UserCodeModule kModule = {NNPIPE_VERSION, open<UserDecoder, RemoteDecoder>,
                                    open<UserScript, RemoteScript>};

} // namespace nnpipe::user_code

const nnpipe::UserCodeModule *nnpipe_user_code()
{
    return &nnpipe::user_code::kModule;
}
