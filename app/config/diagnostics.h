#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace nnpipe::app {

/* Gathers what is wrong with a config, so that the user sees all of it at once. */
class Diagnostics
{
public:
    struct Diagnostic {
        bool isError;
        /* It starts with the file and line, and holds no password. */
        std::string text;
        /* 0 if it is about no line of the config. */
        int line;
    };

    explicit Diagnostics(std::string file) : file_(std::move(file)) {}

    void error(const std::string &text) { add(!lenient_, text); }
    void warning(const std::string &text) { add(false, text); }

    /* An Error from the function is recorded. If it does not name the config, `place` goes first.
     */
    template <typename Function>
    bool attempt(Function &&function, const std::string &place = {})
    {
        try {
            function();
            return true;
        } catch (const Error &failure) {
            error(placed(place, failure.what()));
            return false;
        }
    }

    std::string placed(const std::string &place, const std::string &text) const;

    /* While this is set, errors count as warnings. */
    void setLenient(bool lenient) { lenient_ = lenient; }

    size_t errors() const { return errors_; }
    /* In the order of their lines. Beyond a few hundred, they are only counted. */
    std::vector<Diagnostic> sorted() const;
    /* Of the errors, or else of the warnings, in that order. */
    std::vector<std::string> textsOf(bool errors) const;

private:
    void add(bool isError, const std::string &text);

    std::string file_;
    std::vector<Diagnostic> diagnostics_;
    size_t errors_ = 0;
    bool lenient_ = false;
};

} // namespace nnpipe::app
