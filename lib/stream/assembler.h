#pragma once

#include "stream/cascade.h"
#include "stream/scene.h"
#include "stream/shelf_life.h"
#include "stream/trails.h"

namespace nnpipe {

/*
 * Makes each frame's results for one trio: from the frame's own pass if it has one, and otherwise
 * from earlier ones. One thread may use it at a time.
 */
class Assembler
{
public:
    /* What the trios after this one do with its results. */
    struct LaterNeeds {
        /* This one's own settings may overrule that. */
        bool tracks = false;
        bool counts = false;
        bool blurs = false;
    };

    /* `own` overrides what each model's description says. */
    Assembler(const PostprocessSettings &own, Notify warn, Notify inform);

    /* The change also applies to results that are being carried. */
    void configure(const PostprocessSettings &own);
    void setLaterNeeds(const LaterNeeds &needs) { later_ = needs; }

    /* `results` holds what the trios before this one found. */
    void add(const FrameWork &work, Results &results);

    /* The own settings, over those of the last frame's model. */
    const PostprocessSettings &settings() const { return postprocessor_.settings(); }

private:
    void assemble(const FrameWork &work, Results &results);
    void follow(const FrameStamp &stamp);
    void take(const Pass &pass, const Scene::Rules &rules);
    void addScene(const FrameWork &work, Results &results);
    void addCascade(const FrameWork &work, Results &results);
    void addExamination(const FrameWork &work, std::shared_ptr<const Inspection> ofFrame,
                        Results &results) const;

    Postprocessor postprocessor_;
    LaterNeeds later_;
    bool reconfigured_ = false;

    FrameStamp now_;
    /* Whether the last pass that ended was lost with its worker or server. */
    bool failing_ = false;
    ShelfLife shelfLife_;
    Scene scene_;
    Cascade cascade_;
    Trails trails_;
};

} // namespace nnpipe
