#include "results/text_votes.h"

#include <algorithm>

#include "decode/decoder.h"
#include "results/prediction_feed.h"

namespace nnpipe {

namespace {

constexpr size_t kMostPlaces = 64;

std::vector<Text> nestedTexts(const Detection &detection)
{
    if (!detection.children)
        return {};
    std::vector<Text> texts = detection.children->texts.value_or(std::vector<Text>());
    forEachDetection(*detection.children, [&](const Detection &one) {
        std::ranges::move(nestedTexts(one), std::back_inserter(texts));
    });
    return texts;
}

/* A sure reading counts for far more than a doubtful one. Of equals, the latest wins. */
Text choiceAmong(const std::deque<Text> &readings)
{
    struct Tally {
        float weight = 0;
        float scores = 0;
        float count = 0;
    };
    std::map<std::string_view, Tally> tallies;
    const Text *best = &readings.front();
    for (const Text &reading : readings) {
        Tally &tally = tallies[reading.text];
        const float squared = reading.score * reading.score;
        tally = {tally.weight + squared * squared, tally.scores + reading.score, tally.count + 1};
        if (tally.weight >= tallies[best->text].weight)
            best = &reading;
    }
    const Tally &won = tallies[best->text];
    return {best->model, best->text, won.scores / won.count, readings.back().serial, true};
}

} // namespace

void TextVotes::vote(FrameResults &results, StreamTime now, size_t most)
{
    /* An event for a lost object comes only after the tracker has given it up. */
    const StreamTime memory =
        2 * results.trackMemory.value_or(std::chrono::milliseconds()) + std::chrono::seconds(30);
    now_ = now;
    most_ = most;
    round_++;
    std::erase_if(tracks_, [&](const auto &entry) { return now - entry.second.seen > memory; });
    forEachDetection(results, [&](Detection &detection) {
        if (const auto known = tracks_.find(detection.trackId); known != tracks_.end())
            known->second.seen = now;
        if (detection.trackId && detection.children)
            voteIn(detection, Detection{.box = detection.box, .trackId = detection.trackId},
                   nestedTexts(detection).size());
        if (const auto known = tracks_.find(detection.trackId); known != tracks_.end())
            known->second.isRead = !nestedTexts(detection).empty();
    });
}

/* `count` is how many texts the tracked detection has in this frame. */
void TextVotes::voteIn(Detection &detection, const Detection &tracked, size_t count)
{
    const auto known = tracks_.find(tracked.trackId);
    if (!detection.children || (count == 0 && known == tracks_.end()))
        return;
    Track &track = tracks_[tracked.trackId];
    track.seen = now_;
    Predictions nested = *detection.children;
    const Box box = Transform::between(tracked.box, {0, 0, 1, 1}).apply(detection.box);
    for (size_t i = 0; nested.texts && i < nested.texts->size(); i++) {
        Text &text = (*nested.texts)[i];
        Place &place = placeFor(track, text, box, count == 1);
        if (place.readings.empty() || !text.serial || place.readings.back().serial != text.serial)
            place.readings.push_back(text);
        while (place.readings.size() > most_)
            place.readings.pop_front();
        text = place.chosen = text.voted ? text : choiceAmong(place.readings);
    }
    /* A frame in which the reader could make nothing out does not change the text. */
    if (nested.texts && count == 0 && track.places.size() == 1 && most_ > 1 &&
        track.places[0].round != round_ && track.places[0].box.iou(box) > 0) {
        nested.texts->push_back(track.places[0].chosen);
        track.places[0].round = round_;
    }
    forEachDetection(nested, [&](Detection &child) { voteIn(child, tracked, count); });
    detection.children = std::make_shared<const Predictions>(std::move(nested));
}

TextVotes::Place &TextVotes::placeFor(Track &track, const Text &text, const Box &box,
                                      bool isOnlyText)
{
    constexpr float kLeastOverlap = 0.3F;
    /* A lone plate stays the same one, though it moves across the box of a car that turns. */
    float best = isOnlyText && track.places.size() == 1 ? -1 : kLeastOverlap;
    Place *found = nullptr;
    for (Place &place : track.places) {
        if (place.model == text.model && place.round != round_ && place.box.iou(box) > best) {
            best = place.box.iou(box);
            found = &place;
        }
    }
    if (!found && track.places.size() >= kMostPlaces)
        track.places.erase(std::ranges::min_element(track.places, {}, &Place::round));
    Place &place = found ? *found : track.places.emplace_back(text.model);
    place.box = box;
    place.round = round_;
    return place;
}

void TextVotes::noteEdits(const FrameResults &results)
{
    /* A track that the script has dropped has no texts either. */
    for (auto &[id, track] : tracks_) {
        if (std::exchange(track.isRead, false))
            track.edited.emplace();
    }
    forEachDetection(results, [&](const Detection &detection) {
        if (std::vector<Text> texts = nestedTexts(detection); detection.trackId && !texts.empty()) {
            tracks_[detection.trackId].edited = std::move(texts);
            tracks_[detection.trackId].seen = now_;
        }
    });
}

void TextVotes::addToEvents(std::vector<Event> &events) const
{
    for (Event &event : events) {
        const auto track = tracks_.find(event.trackId);
        if (!event.texts.empty() || track == tracks_.end())
            continue;
        if (track->second.edited) {
            event.texts = *track->second.edited;
            continue;
        }
        size_t most = 0;
        for (const Place &place : track->second.places)
            most = std::max(most, place.readings.size());
        /* What was read only now and then is more likely a sticker, or no text at all. */
        for (const Place &place : track->second.places) {
            const auto isSame = [&](const Text &other) { return other.text == place.chosen.text; };
            if (4 * place.readings.size() >= most && std::ranges::none_of(event.texts, isSame))
                event.texts.push_back(place.chosen);
        }
        sortByScore(event.texts);
    }
}

} // namespace nnpipe
