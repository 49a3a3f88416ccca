#pragma once

#include <optional>
#include <string>
#include <vector>

namespace nnpipe {

/* A template for the label of a detection, such as "{label} #{id} {score}". */
struct LabelFormat {
    enum class Field {
        Label,
        ClassId,
        Id,
        Score,
        Model,
        Nested,
        Texts,
        AttributeList,
        Speed,
        SpeedKmh
    };

    /* Plain text, and then a field if there is one. */
    struct Piece {
        std::string text;
        std::optional<Field> field;
    };
    using Word = std::vector<Piece>;

    /* `none` has no words. An error starts with `origin`. */
    static LabelFormat parse(const std::string &text, const std::string &origin);

    bool operator==(const LabelFormat &other) const { return text == other.text; }

    /* As it was written. */
    std::string text;
    std::vector<Word> words;
};

} // namespace nnpipe
