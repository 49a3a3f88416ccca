#include "app/config/diagnostics.h"

#include <algorithm>
#include <charconv>

#include "app/config/secrets.h"

namespace nnpipe::app {

std::string Diagnostics::placed(const std::string &place, const std::string &text) const
{
    const std::string withoutKey = place.substr(0, place.find(": "));
    return place.empty() || text.starts_with(file_ + ":") || text.starts_with(withoutKey + ":")
               ? text
               : place + ": " + text;
}

std::vector<Diagnostics::Diagnostic> Diagnostics::sorted() const
{
    std::vector<Diagnostic> diagnostics = diagnostics_;
    std::ranges::stable_sort(diagnostics, {}, &Diagnostic::line);
    return diagnostics;
}

std::vector<std::string> Diagnostics::textsOf(bool errors) const
{
    std::vector<std::string> texts;
    for (const Diagnostic &one : sorted()) {
        if (one.isError == errors)
            texts.push_back(one.text);
    }
    return texts;
}

void Diagnostics::add(bool isError, const std::string &text)
{
    constexpr ptrdiff_t kMostOfAKind = 200;
    constexpr size_t kLongestText = 4000;
    Diagnostic problem{isError, hideSecrets(text.substr(0, kLongestText)), 0};
    if (std::ranges::count(diagnostics_, problem.text, &Diagnostic::text) > 0)
        return;
    errors_ += isError ? 1 : 0;
    if (text.starts_with(file_ + ":"))
        std::from_chars(text.data() + file_.size() + 1, text.data() + text.size(), problem.line);
    if (std::ranges::count(diagnostics_, isError, &Diagnostic::isError) < kMostOfAKind)
        diagnostics_.push_back(std::move(problem));
}

} // namespace nnpipe::app
