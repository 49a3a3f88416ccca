#include "zones/zone_analytics.h"

#include <utility>

#include "zones/counts_file.h"
#include "zones/zone_counter.h"

namespace nnpipe {

namespace {

/* Zones and lines that count from 0, and keep the frame sizes that their points refer to. */
SavedCounts shapesOf(const SavedCounts &counts)
{
    SavedCounts shapes = {std::chrono::system_clock::now(), counts.frame};
    for (const SavedCounts::Place &place : counts.places)
        shapes.places.push_back(
            {place.name, place.isLine, place.points, place.drawnOn, shapes.time});
    return shapes;
}

} // namespace

ZoneAnalytics::ZoneAnalytics() = default;

ZoneAnalytics::~ZoneAnalytics()
{
    stop();
}

void ZoneAnalytics::start(MessageCallback warn, std::function<bool()> followsTheClock)
{
    warn_ = std::move(warn);
    followsTheClock_ = std::move(followsTheClock);
}

void ZoneAnalytics::stop()
{
    opened_ = false;
    /* It is closed after the mutex is released, since it waits for the disk and may warn. */
    std::unique_ptr<CountsFile> file;
    const std::lock_guard lock(mutex_);
    file.swap(file_);
    try {
        /* Objects may have moved since the last change of a count. */
        if (file)
            file->save(saved());
    } catch (const std::exception &) {
        return;
    }
}

void ZoneAnalytics::setKnown(KnownDrawings known)
{
    layouts_.setKnown(known);
    known_ = std::move(known);
}

void ZoneAnalytics::update(const ZoneSettings &settings, const FrameStamp &stamp,
                           FrameResults &results)
{
    if (!counter_ && !settings.counts())
        return;
    if (!opened_)
        open(settings);

    std::unique_lock lock(mutex_);
    counter_->update(settings, stamp, results);
    if (file_ && (counter_->changed() || drawingsChanged_))
        file_->save(saved(), !results.events.empty());
    /* After a kill, only the journal's time shows that the restart was brief. */
    else if (file_ && file_->isJournalOld() &&
             std::ranges::any_of(results.zoneCounts, &ZoneCounts::occupancy))
        file_->renewJournal(withLayouts(counter_->snapshot()));
    const std::vector<std::string> warnings = std::exchange(warnings_, {});
    lock.unlock();
    for (const std::string &warning : warnings)
        warn_(warning);
}

/* The file is kept only once it has been read, so that a damaged one is never written to. */
void ZoneAnalytics::open(const ZoneSettings &settings)
{
    const bool isLive = !followsTheClock_ || followsTheClock_();
    /* Counts that go on from run to run have no one video whose time they could follow. */
    auto counter = std::make_unique<ZoneCounter>(
        [this](const std::string &text) { warnings_.push_back(text); },
        isLive || !settings.countsFile->empty());
    std::unique_ptr<CountsFile> file;
    PointLayouts::Drawings drawings;
    std::vector<DrawnArea> areas;
    std::string held;
    if (!settings.countsFile->empty()) {
        file = std::make_unique<CountsFile>(*settings.countsFile, warn_);
        if (std::optional<SavedCounts> loaded = file->load()) {
            held = formatCounts(*loaded);
            counter->restore(*loaded, isLive);
            layouts_.restore(drawings = loaded->drawings);
            areas = loaded->areas;
        }
    }

    const std::lock_guard lock(mutex_);
    /* A file that has only been moved lacks the crossings that are under way, so the counter stays.
     */
    if (!counter_ || (path_ != *settings.countsFile &&
                      held != formatCounts(parseCounts(formatCounts(saved()), path_)))) {
        if (counter_ && held.empty())
            counter->restore(shapesOf(counter_->save()));
        counter_ = std::move(counter);
    }
    counter_->setKnown(known_);
    if (std::exchange(resetsAtStart_, false))
        counter_->reset();
    if (!drawings.empty())
        drawings_ = std::move(drawings);
    if (areas_.empty())
        areas_ = std::move(areas);
    path_ = *settings.countsFile;
    file_ = std::move(file);
    opened_ = true;
}

PointLayouts &ZoneAnalytics::layouts(const ZoneSettings &settings)
{
    if (!opened_ && !settings.countsFile->empty())
        open(settings);
    return layouts_;
}

void ZoneAnalytics::saveLayouts(const ZoneSettings &settings, const ZoneSpecs *ignored,
                                const std::vector<DrawnArea> &areas)
{
    if (!opened_ && !areas.empty() && !settings.countsFile->empty())
        open(settings);
    if (areas != areas_) {
        const std::lock_guard lock(mutex_);
        areas_ = areas;
        drawingsChanged_ = true;
    }
    if (std::optional<PointLayouts::Drawings> drawings = layouts_.takeChanged(ignored)) {
        const std::lock_guard lock(mutex_);
        drawings_ = std::move(*drawings);
        drawingsChanged_ = true;
    }
}

PointLayouts::Drawings ZoneAnalytics::drawings()
{
    const std::lock_guard lock(mutex_);
    return drawings_;
}

SavedCounts ZoneAnalytics::saved()
{
    drawingsChanged_ = false;
    return withLayouts(counter_->save());
}

SavedCounts ZoneAnalytics::withLayouts(SavedCounts counts) const
{
    counts.drawings = drawings_;
    counts.areas = areas_;
    return counts;
}

void ZoneAnalytics::requestReset()
{
    const std::lock_guard lock(mutex_);
    if (!counter_) {
        resetsAtStart_ = true;
        return;
    }
    counter_->reset();
    if (file_)
        file_->save(saved());
}

std::vector<ZoneCounts> countsSavedFor(const ZoneSettings &settings, const KnownDrawings &known)
{
    if (settings.countsFile->empty() || !settings.counts())
        return {};
    const SavedCounts saved = peekAtCountsFile(*settings.countsFile);
    if (saved.places.empty())
        return {};
    /* The stream itself warns, at its first frame. */
    ZoneCounter counter([](const std::string &) {}, true);
    counter.restore(saved);
    counter.setKnown(known);
    FrameResults results;
    results.frame = saved.frame;
    counter.update(settings, {}, results);
    return results.zoneCounts;
}

} // namespace nnpipe
