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
    /* `own` overrides what each model's description says. */
    Assembler(const PostprocessSettings &own, Notify warn, Notify inform);

    /* The change also applies to results that are being carried. */
    void configure(const PostprocessSettings &own);
    /* A later trio wants track ids. It counts unless this one's settings say otherwise. */
    void setTrackingWanted(bool wanted) { trackingWanted_ = wanted; }
    /* A later trio blurs, and so wants weak detections too. */
    void setBlurWanted(bool wanted) { blurWanted_ = wanted; }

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
    bool trackingWanted_ = false;
    bool blurWanted_ = false;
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
