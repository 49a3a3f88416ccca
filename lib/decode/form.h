#pragma once

#include "decode/evidence.h"
#include "decode/family.h"

namespace nnpipe {

/* One of the shapes that a family of detectors is exported in. */
struct Form {
    Head head;
    Feeding feeding;
    /* The points that the evidence earns for this form in particular. */
    int (*judge)(const Evidence &evidence);
};

/* A Family::read that picks the best of the forms. */
std::function<std::optional<Reading>(const DecodeContext &, const Tensors &)>
bestOf(std::vector<Form> forms);

/* For the families' own plans. */
inline ColumnPlan plan(std::string_view text)
{
    return parseColumns(text, "a family");
}

/* The judge of a form whose rows the model has already chosen. */
int judgeList(const Evidence &evidence);

/* The judge of a form that gives raw numbers for each stride. */
int judgeRawHead(const Evidence &evidence);

} // namespace nnpipe
