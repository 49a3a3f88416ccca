#pragma once

#include <memory>
#include <mutex>

#include "base/error.h"
#include "core/frame_stamp.h"
#include "core/results.h"
#include "zones/point_layouts.h"

namespace nnpipe {

class ZoneCounter;
class CountsFile;
struct SavedCounts;

/* Applies the settings `zones`, `lines` and `counts-file` to one stream. */
class ZoneAnalytics
{
public:
    ZoneAnalytics();
    ~ZoneAnalytics();

    /*
     * `warn` is also called from the thread that writes the counts file. `followsTheClock` is asked
     * at the first frame. Only if it holds, or is unset, can saved objects have moved on since.
     */
    void start(MessageCallback warn, std::function<bool()> followsTheClock = {});
    /*
     * Saves the counts, and lets go of their file. After another start with the same `counts-file`,
     * counting goes on as if there had been no stop.
     */
    void stop();

    /* Call these two only while it is stopped. */
    void setKnown(KnownDrawings known);
    /* Its file may now hold other counts than it has saved there. */
    void distrustFile() { path_.clear(); }

    /*
     * Adds the counts and this frame's events. The settings may differ from the last call's.
     * Throws Error if the counts file cannot be used. Only the streaming thread calls this.
     */
    void update(const ZoneSettings &settings, const FrameStamp &stamp, FrameResults &results);

    /* They are kept in the counts file, so that they stay in place with the zones. Only the
     * streaming thread calls these two. */
    PointLayouts &layouts(const ZoneSettings &settings);
    void saveLayouts(const ZoneSettings &settings, const ZoneSpecs *ignored,
                     const std::vector<DrawnArea> &areas);
    /* As they were last saved. Any thread may call this. */
    PointLayouts::Drawings drawings();

    /* The counts start again from 0. Any thread may call this, also before the first frame. */
    void requestReset();

private:
    void open(const ZoneSettings &settings);
    /* With the mutex held. */
    SavedCounts saved();
    SavedCounts withLayouts(SavedCounts counts) const;

    /* These belong to the streaming thread. */
    MessageCallback warn_;
    std::function<bool()> followsTheClock_;
    bool opened_ = false;
    /* The `counts-file` that the counter is for. */
    std::string path_;
    PointLayouts layouts_;
    KnownDrawings known_;

    /* Guards the members below it. Only the streaming thread sets the pointers and the areas. */
    std::mutex mutex_;
    std::unique_ptr<ZoneCounter> counter_;
    std::unique_ptr<CountsFile> file_;
    PointLayouts::Drawings drawings_;
    std::vector<DrawnArea> areas_;
    bool drawingsChanged_ = false;
    bool resetsAtStart_ = false;
    /* They are given out after the mutex is released, since their reader may ask for a reset. */
    std::vector<std::string> warnings_;
};

/* What a stream with these settings will go on from. Empty if its file holds no counts. */
std::vector<ZoneCounts> countsSavedFor(const ZoneSettings &settings, const KnownDrawings &known);

} // namespace nnpipe
