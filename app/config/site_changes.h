#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

/* What the control API has changed. It lies over the user's config, which stays as it is. */
namespace nnpipe::app {

/* The keys of an input, each with its value as JSON. `models` is among them. */
using InputKeys = std::map<std::string, std::string>;

struct InputChange {
    struct Edit {
        /* As JSON. Null takes the key away. */
        std::string value;
        /* Of what the file said then. Once that changes, the file counts, or adds to a `blur`. */
        std::string fileDigest;
        /* For a mapping, such as of zones: the same for each name, which is merged on its own. */
        std::map<std::string, std::string> entryDigests;

        bool operator==(const Edit &) const = default;
    };

    /* Whether the file had this input. If it has lost it since, the change has no effect. */
    bool wasInFile = false;
    /* It is a job that the API has added, and that has run to its end. */
    bool hasEnded = false;
    /* For an input that has been removed: the digest of its source in the file. */
    std::optional<std::string> removedSource;
    std::map<std::string, Edit> edits;
    /* The digest of its source when the file last had it, to know it under another name. */
    std::string fileSource;
    /* The file had lost it when the changes were last brought up to date. */
    bool isGone = false;

    bool operator==(const InputChange &) const = default;
    /* Such a one only notes that the file has the input. */
    bool isEmpty() const { return edits.empty() && !removedSource; }
    /* The keys that count. Empty if there is no such input. */
    InputKeys appliedTo(InputKeys inFile) const;
};

/* By the name of the input. */
using SiteChanges = std::map<std::string, InputChange>;

bool changesNothing(const SiteChanges &changes);

/* Where messages say that a value from the API stands. */
std::string placeOfChange(const std::string &input);

/* A config's inputs as they are written, with no variable filled in. */
struct WrittenSite {
    struct Input {
        InputKeys inFile;
        /* With the changes. Empty if it is removed, and with no `models` if no flow uses it. */
        InputKeys keys;
    };

    std::map<std::string, Input> inputs;
    std::vector<std::string> models;
    bool isChanged = false;
    bool fileHasInputs = false;

    /* The change that gives the input these keys, or that removes it if there are none. */
    InputChange changeTo(const std::string &input, const InputKeys &wanted) const;
    /* The changes for the file as it is now, in which inputs may have been renamed. */
    SiteChanges updated(SiteChanges changes) const;
};

} // namespace nnpipe::app
