#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/* String helpers. None depends on the locale. */
namespace nnpipe {

std::string_view trim(std::string_view text);
std::string toLower(std::string_view text);

/* Lower case, with hyphens for underscores. */
std::string canonicalSpelling(std::string_view word);

/* Whether the text holds any of the lower-case words, in any case. */
bool containsAny(std::string_view text, std::initializer_list<std::string_view> words);

/* Whether it is true, yes, on, false, no or off, in any case. */
bool isSwitchWord(std::string_view word);

/* Splits at every separator and trims the pieces. Empty pieces are kept. */
std::vector<std::string> split(std::string_view text, char separator);
/* The pieces between runs of any of the separators. */
std::vector<std::string> words(std::string_view text, std::string_view separators = " \t\n");
std::string join(const std::vector<std::string> &pieces, std::string_view separator = ", ");

/* A finite decimal number that fills the text. */
std::optional<double> parseNumber(std::string_view text);
std::optional<int> parseInteger(std::string_view text, int least, int most);

/* The candidate with the fewest typing errors between it and the word, if it is close at all. */
std::optional<std::string> nearestSpelling(std::string_view word,
                                           const std::vector<std::string> &candidates);

/* "Did you mean 'a'? The choices are: a, b." */
std::string suggestChoices(std::string_view word, const std::vector<std::string> &choices);

} // namespace nnpipe
