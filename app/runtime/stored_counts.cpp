#include "app/runtime/stored_counts.h"

#include <algorithm>

#include "app/plan/counts_files.h"
#include "zones/counts_file.h"

namespace nnpipe::app {

namespace {

constexpr std::string_view kLinkPrefix = "flow-v1-";

/*
 * A link for each flow names the file that it last counted in. Without that, a flow whose models
 * change could take up the old counts of another flow that once had those models.
 */
Path linkOfFlow(const Path &folder, const std::string &flow, size_t number)
{
    return folder / fmt::format("{}{}-{}", kLinkPrefix, nameDigestOf(flow), number);
}

std::vector<Path> entriesOf(const Path &folder)
{
    std::error_code failed;
    return {std::filesystem::directory_iterator(folder, failed), {}};
}

/* Whether a flow counts in this file, or did so and may be about to take its counts along. */
bool isClaimed(const Path &former, const InferencePlan &inference, size_t number)
{
    return std::ranges::any_of(inference.countsFilesInUse, [&](const auto &use) {
        const auto &[file, flow] = use;
        std::error_code failed;
        const Path link = linkOfFlow(file.parent_path(), flow, number);
        return file == former ||
               (std::filesystem::read_symlink(link, failed) == former.filename() &&
                haveModelInCommon(former, file));
    });
}

std::chrono::system_clock::time_point startOfCountsIn(const Path &file)
{
    auto start = std::chrono::system_clock::time_point::max();
    for (const SavedCounts::Place &place : peekAtCountsFile(file).places)
        start = std::min(start, place.since);
    return start;
}

/*
 * The file whose counts go on in `file`, which may be that one itself. Adding a model to a flow, as
 * for a `blur`, changes the name of its file.
 */
Path sourceOfCounts(const Path &file, const InferencePlan &inference, size_t number)
{
    const Path folder = file.parent_path();
    std::error_code failed;
    std::vector<Path> formers;
    for (const RenderPlan &render : inference.renders) {
        const Path former = folder / std::filesystem::read_symlink(
                                         linkOfFlow(folder, render.flow.name, number), failed);
        if (isFile(former) && haveModelInCommon(former, file) &&
            (former == file || !inference.countsFilesInUse.contains(former)))
            formers.push_back(former);
    }
    if (formers.empty() && !std::filesystem::exists(file, failed)) {
        for (const Path &former : entriesOf(folder)) {
            if (former.extension() == file.extension() && !isClaimed(former, inference, number) &&
                haveModelInCommon(former, file))
                formers.push_back(former);
        }
    }
    return formers.empty() ? file : std::ranges::min(formers, {}, startOfCountsIn);
}

/* Those of its stages that count. Their places in this list are the numbers of the links. */
std::vector<Path> defaultFilesOf(const InferencePlan &inference)
{
    std::vector<Path> files;
    for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
        if (modelStage.counts() && inference.countsFilesInUse.contains(*modelStage.countsFile()))
            files.emplace_back(*modelStage.countsFile());
    }
    return files;
}

} // namespace

bool hasCountsToTakeOver(const InferencePlan &inference)
{
    size_t number = 0;
    return std::ranges::any_of(defaultFilesOf(inference), [&](const Path &file) {
        return sourceOfCounts(file, inference, number++) != file && isFile(file);
    });
}

/* If the folder cannot be written, the element says so. */
void noteFlowsOfCounts(const InferencePlan &inference)
{
    namespace fs = std::filesystem;
    std::error_code failed;
    if (!inference.sourceFolder.empty()) {
        const Path name = inference.countsFolder.filename();
        fs::create_directories(inference.sourceFolder, failed);
        fs::create_directory_symlink(".." / name, inference.sourceFolder / name, failed);
    }
    const std::vector<Path> files = defaultFilesOf(inference);
    if (files.empty())
        return;
    fs::create_directories(inference.countsFolder, failed);
    /* A flow that comes back after it was removed must not replace the counts of a running one. */
    for (const Path &entry : entriesOf(inference.countsFolder)) {
        const std::string name = entry.filename();
        const auto isItsFlow = [&](const auto &use) {
            return name.starts_with(std::string(kLinkPrefix) + nameDigestOf(use.second));
        };
        if (name.starts_with(kLinkPrefix) &&
            std::ranges::none_of(inference.countsFilesInUse, isItsFlow))
            fs::remove(entry, failed);
    }
    for (size_t number = 0; number < files.size(); number++) {
        for (const RenderPlan &render : inference.renders) {
            const Path link = linkOfFlow(inference.countsFolder, render.flow.name, number);
            if (fs::read_symlink(link, failed) == files[number].filename())
                continue;
            fs::remove(link, failed);
            fs::create_symlink(files[number].filename(), link, failed);
        }
    }
}

bool takeOverDefaultCounts(const InferencePlan &inference)
{
    namespace fs = std::filesystem;
    bool moved = false;
    size_t number = 0;
    for (const Path &file : defaultFilesOf(inference)) {
        if (const Path former = sourceOfCounts(file, inference, number++); former != file) {
            moveCountsFile(former, file);
            moved = true;
        }
    }
    noteFlowsOfCounts(inference);

    for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
        const Path named = *modelStage.countsFile();
        std::error_code failed;
        if (!isFile(modelStage.defaultCountsFile) || fs::exists(named, failed) || failed)
            continue;
        /* It is copied, since the two may be on different file systems. */
        fs::create_directories(named.parent_path(), failed);
        const bool copied = fs::copy_file(modelStage.defaultCountsFile, named, failed);
        const std::string cause = failed.message();
        fs::remove(copied ? modelStage.defaultCountsFile : named, failed);
        if (!copied)
            throw Error(ErrorKind::Output,
                        "{}: the counts in {} cannot be moved here: {}. Set counts-file to a "
                        "place that can be written.",
                        named.string(), modelStage.defaultCountsFile.string(), cause);
    }
    return moved;
}

KnownShapes shapesKnownTo(const InferencePlan &inference)
{
    std::vector<SavedCounts> saved;
    for (const Path &file : inference.namedCountsFiles)
        saved.push_back(peekAtCountsFile(file));
    const auto addLatestFirst = [&](const Path &folder) {
        const auto before = std::ssize(saved);
        for (const Path &file : entriesOf(folder)) {
            if (file.extension() == ".counts")
                saved.push_back(peekAtCountsFile(file));
        }
        std::ranges::sort(saved.begin() + before, saved.end(), std::greater(), &SavedCounts::time);
    };
    addLatestFirst(inference.countsFolder);
    /* The input may have had another name. */
    for (const Path &link : entriesOf(inference.sourceFolder)) {
        if (link.filename() != inference.countsFolder.filename())
            addLatestFirst(link);
    }

    KnownShapes known;
    for (const SavedCounts &counts : saved) {
        for (const SavedCounts::Place &place : counts.places)
            known.drawings.emplace(place.name, Drawing{place.points, place.drawnOn});
        known.drawings.insert(counts.drawings.begin(), counts.drawings.end());
        known.areas.insert(known.areas.end(), counts.areas.begin(), counts.areas.end());
    }
    return known;
}

} // namespace nnpipe::app
