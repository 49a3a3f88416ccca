#pragma once

#include <atomic>

#include "base/error.h"
#include "base/installation.h"
#include "core/picture.h"
#include "core/results.h"

/*
 * The user's scripts and decoders. Each runs in a process of its own. The module in lib/user_code
 * implements these classes, and is loaded only when one is needed.
 */
namespace nnpipe {

/* Whether `decoder` names a file of the user's, and not a family. */
bool namesCodeFile(std::string_view decoder);

struct CodeFile {
    Path path;
    /* In the spelling that canonicalSpelling() gives. */
    std::string content;
    /* Whether it makes detections or changes their classes. It is known once the code is loaded. */
    bool givesClasses = true;
    /* Those that Python code can give. */
    std::optional<std::vector<std::string>> labels;

    /* Throws if it cannot be read. `origin` is the setting that names it. */
    static CodeFile read(const Path &path, const std::string &origin);

    /* Whether that stands in it as a literal. */
    bool mentions(const std::string &text) const;
    bool mayGive(const std::string &label) const;
};

/* What the stream tells the code's process about itself. */
struct CodeContext {
    /* While it is set, a call waits only for a moment. Any thread may set it. */
    std::atomic<bool> interrupted = false;
    /* For messages. */
    std::optional<uint64_t> frame;
    /* A live stream goes on after a failure. */
    bool live = false;
    MessageCallback warn;
};

struct CodeLaunch {
    CodeFile file;
    /* The interpreter, or empty for the usual one. */
    std::string python;
    /* For one frame, in seconds. */
    std::optional<float> timeout;
    Installation installation;
    std::shared_ptr<const CodeContext> context;
};

/* The code has given nothing for this frame, and the stream is to go on. The user has been told. */
struct LostCall : std::exception {
};

class UserCode
{
public:
    virtual ~UserCode() = default;

    virtual std::shared_ptr<const CodeFile> file() const = 0;
};

class UserDecoder : public UserCode
{
public:
    /* In pixels of the model's input, with no model names. Throws Error or LostCall. */
    virtual Predictions decode(const Tensors &outputs, Size input, float threshold) = 0;
};

class UserScript : public UserCode
{
public:
    struct Frame {
        FrameIdentity identity;
        /* The counts and events to show to the script, as JSON. It may be empty. */
        std::string counts;
        /* Called only if the script asks. */
        std::function<Picture()> picture;
    };

    /* Its events have no ids yet. After Error or LostCall, the results are as they were. */
    virtual void process(const Frame &frame, FrameResults &results) = 0;
};

struct UserCodeModule {
    const char *release;
    /* Both load the code, and throw Error if that fails. */
    std::unique_ptr<UserDecoder> (*openDecoder)(const CodeLaunch &);
    std::unique_ptr<UserScript> (*openScript)(const CodeLaunch &);

    static const UserCodeModule &load(const CodeLaunch &launch);
};

} // namespace nnpipe

extern "C" __attribute__((visibility("default"))) const nnpipe::UserCodeModule *nnpipe_user_code();
