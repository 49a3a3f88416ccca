#pragma once

#include <deque>
#include <map>

#include "core/frame_stamp.h"
#include "core/results.h"

namespace nnpipe {

/* Lets the readings along each track choose its text, and remembers that for its events. */
class TextVotes
{
public:
    /* Replaces each new reading in a tracked detection by the choice of the last `most`. */
    void vote(FrameResults &results, StreamTime now, size_t most);
    /* What a script has made of the texts is what events get. */
    void noteEdits(const FrameResults &results);
    /* Gives the events that have no texts those of their track. */
    void addToEvents(std::vector<Event> &events) const;

private:
    /* One text on an object, which may have several. */
    struct Place {
        std::string model;
        /* As fractions of the tracked box. */
        Box box;
        /* Oldest first. */
        std::deque<Text> readings;
        Text chosen;
        /* The last vote in which it took part. */
        uint64_t round = 0;
    };

    struct Track {
        std::vector<Place> places;
        StreamTime seen = {};
        /* As a script has last left them, if there is one. */
        std::optional<std::vector<Text>> edited;
        /* Whether it has texts in this frame, before any script. */
        bool isRead = false;
    };

    void voteIn(Detection &detection, const Detection &tracked, size_t count);
    Place &placeFor(Track &track, const Text &text, const Box &box, bool isOnlyText);

    std::map<uint64_t, Track> tracks_;
    StreamTime now_ = {};
    size_t most_ = 1;
    uint64_t round_ = 0;
};

} // namespace nnpipe
