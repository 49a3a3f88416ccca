#pragma once

#include <functional>

#include "app/config/app_config.h"
#include "app/config/diagnostics.h"
#include "config/yaml_file.h"

namespace nnpipe::app {

/* What the readers of a config's parts work on. */
struct Document {
    const YamlFile &file;
    Diagnostics &diagnostics;
};

/* Reads a mapping key by key. A bad value is recorded, and the other keys are still read. */
class KeyReader
{
public:
    explicit KeyReader(Document document) : document_(document) {}

    /* Neither is called for a null. Case, and hyphen or underscore, do not matter. */
    void onEntry(const std::string &key, std::function<void(const YamlFile::Entry &)> read);
    void on(const std::string &key, std::function<void(const Value &)> read);

    void onText(const std::string &key, Setting<std::string> &setting);
    void onInteger(const std::string &key, Setting<int> &setting, int least, int most);
    void onInteger(const std::string &key, int &number, int least, int most);
    void onFlag(const std::string &key, bool &flag);
    /* A key that belongs elsewhere is an error, and not just unknown. */
    void refuse(const std::string &key, const std::string &remedy);

    /* `owner` is such as "the input 'cam'". Returns whether nothing was wrong. */
    bool read(const YamlFile::Entry &mapping, const std::string &owner) const;
    /* The same for keys that are not all from one mapping. */
    bool read(const std::vector<YamlFile::Entry> &entries, const std::string &owner) const;

private:
    void reportUnknown(const YamlFile::Entry &entry, const std::string &owner) const;

    Document document_;
    Options refused_;
    std::vector<std::string> keys_;
    std::vector<std::function<void(const YamlFile::Entry &)>> readers_;
};

} // namespace nnpipe::app
