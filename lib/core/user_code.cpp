#include "core/user_code.h"

#include <algorithm>

#include "base/module.h"
#include "base/text.h"

namespace nnpipe {

bool namesCodeFile(std::string_view decoder)
{
    const std::string name = toLower(decoder);
    return name.ends_with(".py") || name.ends_with(".so") || containsAny(name, {".so."});
}

CodeFile CodeFile::read(const Path &path, const std::string &origin)
try {
    constexpr size_t kMostRead = size_t{16} << 20;
    return {path, canonicalSpelling(readStart(path, "file of code", kMostRead))};
} catch (const Error &error) {
    throw Error(error.kind(), "{}: {}", origin, error.what());
}

bool CodeFile::mentions(const std::string &text) const
{
    /* A literal has quotes around it in Python, and ends in a zero byte in a library. */
    const std::string name = canonicalSpelling(text);
    if (toLower(path.extension().string()) != ".py")
        return content.find(name + '\0') != std::string::npos;
    return content.find('"' + name + '"') != std::string::npos ||
           content.find('\'' + name + '\'') != std::string::npos;
}

bool CodeFile::mayGive(const std::string &label) const
{
    const auto isThat = [&](const std::string &one) {
        return canonicalSpelling(one) == canonicalSpelling(label);
    };
    return labels ? std::ranges::any_of(*labels, isThat) : mentions(label);
}

const UserCodeModule &UserCodeModule::load(const CodeLaunch &launch)
{
    const Path file = launch.installation.userCodeDirectory / "libnnpipe-user-code.so";
    if (!isFile(file))
        throw Error(ErrorKind::NotFound,
                    "{} is missing, so {} cannot run. Install nnpipe-user-code, or build with "
                    "-Duser_code=enabled.",
                    file.string(), launch.file.path.string());
    return loadModule<UserCodeModule>(file, "nnpipe_user_code");
}

} // namespace nnpipe
