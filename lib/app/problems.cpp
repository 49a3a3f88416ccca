#include "app/problems.h"

#include <algorithm>
#include <charconv>

#include "app/secrets.h"

namespace nnpipe::app {

std::string Problems::placed(const std::string &place, const std::string &text) const
{
    return place.empty() || text.starts_with(file_ + ":") ? text : place + ": " + text;
}

std::vector<Problems::Problem> Problems::sorted() const
{
    std::vector<Problem> problems = problems_;
    std::ranges::stable_sort(problems, {}, &Problem::line);
    return problems;
}

void Problems::add(bool isError, const std::string &text)
{
    constexpr ptrdiff_t kMostOfAKind = 200;
    constexpr size_t kLongestText = 4000;
    Problem problem{isError, hideSecrets(text.substr(0, kLongestText)), 0};
    if (std::ranges::count(problems_, problem.text, &Problem::text) > 0)
        return;
    errors_ += isError ? 1 : 0;
    if (text.starts_with(file_ + ":"))
        std::from_chars(text.data() + file_.size() + 1, text.data() + text.size(), problem.line);
    if (std::ranges::count(problems_, isError, &Problem::isError) < kMostOfAKind)
        problems_.push_back(std::move(problem));
}

} // namespace nnpipe::app
