#pragma once

#include "app/api/request.h"
#include "app/plan/plan.h"

namespace nnpipe::app {

/* What a config's own file hides. The API's changes do not count, so no series of them undoes it.
 */
class ConfigsBlur
{
public:
    explicit ConfigsBlur(const AppConfig &changed);

    /* Throws Refusal if the plan of `changed` would show what the file hides of that input or its
     * source. */
    void refuseToUndo(const std::string &input, const Plan &after) const;

private:
    void refuseOtherModels(const FlowConfig &later, const FlowConfig &own) const;

    AppConfig own_;
    /* The names that the model numbers of a changed flow stand for. */
    std::vector<std::string> changedModels_;
};

/*
 * Throws Refusal if a change that is not to the input's own `blur` would show what is hidden now:
 * through another model, a higher threshold, another size, or a second input for the same source.
 */
void refuseWeakerBlur(const WriteRequest &request, const Plan &before, const Plan &after,
                      const WrittenSite &written);

} // namespace nnpipe::app
