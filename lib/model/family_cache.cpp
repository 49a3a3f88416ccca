#include "model/family_cache.h"

#include <algorithm>
#include <list>

#include "decode/recognise/recognition.h"
#include "model/decoder_settings.h"

namespace nnpipe {

namespace {

/* For one model and shape. Each value that `iou` is given while playing adds one. */
constexpr ptrdiff_t kMostMatches = 8;

/*
 * A match is made from a model's outputs for a blank picture. The model keeps one set of those for
 * each shape, so their memory identifies both, and expires when the model is unloaded.
 */
class FamilyCache
{
public:
    using Match = std::shared_ptr<const FamilyMatch>;
    using Evidence = std::shared_ptr<const TensorMemory>;

    std::optional<Match> find(const Evidence &evidence, const DecodeSettings &settings)
    {
        const std::lock_guard lock(mutex_);
        std::erase_if(entries_, [](const Entry &entry) { return entry.evidence.expired(); });
        const auto found = std::ranges::find_if(entries_, [&](const Entry &entry) {
            return entry.isFrom(evidence) && entry.settings == settings;
        });
        return found == entries_.end() ? std::nullopt : std::optional(found->match);
    }

    void add(const Evidence &evidence, DecodeSettings settings, Match match)
    {
        const auto isSibling = [&](const Entry &entry) { return entry.isFrom(evidence); };
        const std::lock_guard lock(mutex_);
        if (std::ranges::count_if(entries_, isSibling) >= kMostMatches)
            entries_.erase(std::ranges::find_if(entries_, isSibling));
        entries_.push_back({evidence, std::move(settings), std::move(match)});
    }

private:
    struct Entry {
        std::weak_ptr<const TensorMemory> evidence;
        DecodeSettings settings;
        Match match;

        bool isFrom(const Evidence &other) const
        {
            return !evidence.owner_before(other) && !other.owner_before(evidence);
        }
    };

    /* It is not held during recognition, which may run the model. */
    std::mutex mutex_;
    /* Oldest first. */
    std::list<Entry> entries_;
};

} // namespace

std::shared_ptr<const FamilyMatch> familyOf(const Model &model, const InputShape &shape,
                                            const DecodeSettings &settings,
                                            const std::stop_token &stop)
{
    static FamilyCache cache;
    const Tensors outputs = model.blankOutputs(shape, stop);
    const FamilyCache::Evidence evidence = outputs.empty() ? nullptr : outputs.front().memory;
    DecodeSettings read = settingsForRecognition(settings);
    if (std::optional<FamilyCache::Match> known = cache.find(evidence, read))
        return std::move(*known);

    std::vector<FamilyMatch> best = bestMatches(model.decodeContext(shape, read), outputs);
    FamilyCache::Match match =
        best.size() == 1 ? std::make_shared<const FamilyMatch>(std::move(best[0])) : nullptr;
    cache.add(evidence, std::move(read), match);
    return match;
}

} // namespace nnpipe
