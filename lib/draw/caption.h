#pragma once

#include "core/label_format.h"
#include "draw/display_list.h"
#include "draw/font.h"
#include "draw/style.h"

namespace nnpipe {

/* The words of a label or of a row in a panel. Each is shaped apart, so it stays in the cache. */
class Caption
{
public:
    /* If it would be wider than `widest`, its first words are shortened. */
    Caption(const std::vector<std::string> &words, TextCache &text, const Style &style, int widest);

    /* Of the plate that it needs. */
    Size size() const { return size_; }
    /* The last word stands at the right, so that a panel's numbers line up. */
    void addTo(DisplayList &shapes, const Rect &plate, Color color) const;

private:
    std::vector<std::shared_ptr<const AlphaMask>> words_;
    int gap_;
    Size size_;
};

/* Its label, or its number if it has none that the font can show. */
std::string nameToDraw(const Category &category, const TextCache &text);
std::string asPercentage(float share);

/* The best class that each later model has given to a detection. */
std::vector<Classification> bestOfEachModel(const Detection &detection);

/* What was read, or what a script has attached, made fit for a label. */
std::string asOneLine(const std::string &text);
std::vector<std::string> textsIn(const Detection &detection);
std::vector<std::string> textsOf(const Attributes &attributes);

/* A word with a field that the detection lacks is left out. */
std::vector<std::string> wordsOf(const LabelFormat &format, const Detection &detection,
                                 const TextCache &text);

} // namespace nnpipe
