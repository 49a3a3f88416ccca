#pragma once

#include <map>

#include "core/description.h"
#include "core/error.h"
#include "core/results.h"

namespace nnpipe {

/*
 * Follows one stream's tracks through its zones and over its lines. It goes by where objects were
 * seen, never by where they are expected. One thread may use it at a time.
 */
class Counter
{
public:
    using Time = std::chrono::nanoseconds;

    Counter(const PostprocessSettings &settings, Notify warn);

    /* Whether it was made from these zones and lines. */
    bool isFor(const PostprocessSettings &settings) const;

    /*
     * Adds the counts, and the events of this frame. `continues` is false where tracks have been
     * dropped, as after a seek: whatever was in a zone then leaves it.
     */
    void update(Results &results, Time now, bool continues);

private:
    /* How one object stands to one zone or line. */
    struct Standing {
        /* 1 inside a zone or right of a line, and -1 on the other side. 0 until that is clear. */
        int side = 0;
        /* Sightings in a row on the other side, and the time of the first. */
        int doubts = 0;
        Time doubtedSince = {};

        /* For a zone. It leaves as the class that it entered as, so that the counts add up. */
        Category category;
        Time enteredAt = {};
        bool hasDwelt = false;
        /* For a line: whether it last changed sides between the ends, and not around them. */
        bool wentThrough = false;
    };

    struct Subject {
        Category category;
        uint64_t trackId = 0;
        Box box;
        Time seenAt = {};
        int misses = 0;
        /* One for each tally. */
        std::vector<Standing> standings;
    };

    void place(const Results &results);
    void see(const Detection &detection, Time time);
    void seeInZone(Subject &subject, size_t zone, Time time);
    void seeAtLine(Subject &subject, size_t line, const Box &before, Time time);
    void lose(Subject &subject);

    bool isConvinced(Subject &subject, size_t index, bool doubted, Time time) const;
    void leave(Subject &subject, size_t zone, Time time, bool lost);
    void cross(Subject &subject, size_t line);
    Event &report(EventType type, const Subject &subject, size_t index);
    void count(size_t index, const Category &category, size_t way);
    Point footOf(const Box &box, const Boundary &boundary) const;

    const Setting<std::shared_ptr<const Boundaries>> zones_;
    const Setting<std::shared_ptr<const Boundaries>> lines_;
    /* For tracks that the application gives. */
    const std::chrono::milliseconds ownMemory_;
    const Notify warn_;

    Size frame_;
    std::vector<Tally> tallies_;
    /* By identity. */
    std::map<uint64_t, Subject> subjects_;
    /* The time of the last frame that was inferred. */
    std::optional<Time> inferredAt_;
    std::vector<Event> events_;
    IdSource ids_;
};

} // namespace nnpipe
