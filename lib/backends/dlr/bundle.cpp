#include "backends/dlr/bundle.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>
#include <vector>

#include <dlfcn.h>
#include <elf.h>

#include "backends/common/adapter.h"

namespace nnpipe::backend::dlr {

namespace {

/* TI's tools write one set of files for the PC, and one for the board. */
#ifdef __x86_64__
constexpr const char *kOwnSuffix = ".pc";
#else
constexpr const char *kOwnSuffix = ".evm";
#endif

[[noreturn]] void refuse(const std::string &text)
{
    throw Failure(NNPIPE_ERROR_MODEL, text);
}

std::string suffixOf(const Path &file)
{
    const std::string last = file.extension();
    return last == ".pc" || last == ".evm" ? last : "";
}

Path withoutSuffix(const Path &file)
{
    return suffixOf(file).empty() ? file.filename() : file.stem();
}

/* Nothing if it is not an ELF file. The field lies at the same place in both widths. */
std::optional<uint16_t> machineOf(const Path &file)
{
    Elf32_Ehdr header = {};
    if (!std::ifstream(file, std::ios::binary)
             .read(reinterpret_cast<char *>(&header), sizeof(header)) ||
        std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return std::nullopt;
    return header.e_machine;
}

uint16_t ownMachine()
{
    Dl_info self = {};
    if (!dladdr(reinterpret_cast<const void *>(&ownMachine), &self))
        return EM_NONE;
    return static_cast<const Elf32_Ehdr *>(self.dli_fbase)->e_machine;
}

std::string machineName(uint16_t machine)
{
    switch (machine) {
    case EM_X86_64:
        return "x86-64";
    case EM_AARCH64:
        return "arm64";
    case EM_ARM:
        return "32-bit Arm";
    default:
        return "ELF machine " + std::to_string(machine);
    }
}

class Folder
{
public:
    explicit Folder(const Path &model)
    {
        std::error_code error;
        if (!is_directory(model, error))
            named_ = model;
        path_ = named_.empty() ? model : model.parent_path();
        for (const auto &entry : std::filesystem::directory_iterator(path_, error)) {
            if (entry.is_regular_file(error))
                files_.push_back(entry.path());
        }
        std::sort(files_.begin(), files_.end());
    }

    const Path &named() const { return named_; }

    /* Empty if there is none. */
    Path pick(const std::string &extension, const std::string &suffix) const
    {
        if (withoutSuffix(named_).extension() == extension && suffixOf(named_) == suffix)
            return named_;
        std::vector<Path> found = files_;
        std::erase_if(found, [&](const Path &file) {
            const Path name = withoutSuffix(file);
            return name.extension() != extension || suffixOf(file) != suffix ||
                   name == "libdlr.so" || name == "libtvm_runtime.so";
        });

        const std::string stem = withoutSuffix(named_).stem();
        const std::string prefix = stem.substr(0, stem.rfind('_') + 1);
        if (extension == ".json")
            narrow(found, [](const Path &file) {
                return readFile(file).find("\"arg_nodes\"") != std::string::npos;
            });
        narrow(found, [&](const Path &file) { return withoutSuffix(file).stem() == stem; });
        narrow(found, [&](const Path &file) {
            return file.filename().string().starts_with(stem.empty() ? "deploy_" : prefix);
        });
        if (found.size() > 1)
            refuse("both " + found[0].filename().string() + " and " + found[1].filename().string() +
                   " could belong to this TVM bundle. Give its three files the same stem, and name "
                   "one of them as the model.");
        return found.empty() ? Path() : found[0];
    }

    Path require(const std::string &extension, const std::string &suffix, const char *role) const
    {
        for (const std::string &each : {suffix, std::string(), std::string(kOwnSuffix)}) {
            if (Path file = pick(extension, each); !file.empty())
                return file;
        }
        const bool foreign = std::any_of(files_.begin(), files_.end(), [&](const Path &file) {
            return withoutSuffix(file).extension() == extension && !suffixOf(file).empty();
        });
        if (foreign)
            refuse("the TVM bundle's " + std::string(role) +
                   " is there only for another machine, "
                   "and not as *" +
                   extension + kOwnSuffix + ". Compile the model for this one.");
        if (!pick(".ro", "").empty())
            refuse("the bundle is for TVM's Relay virtual machine. Compile the model for the graph "
                   "executor, with fixed shapes.");
        refuse("the TVM bundle has no " + std::string(role) + " (*" + extension + ") in " +
               path_.string() + ". Copy its .so, .json and .params files into one folder.");
    }

private:
    /* Keeps the files that pass, unless none does. */
    template <typename Test>
    static void narrow(std::vector<Path> &files, Test test)
    {
        if (files.size() > 1 && std::any_of(files.begin(), files.end(), test))
            std::erase_if(files, [&](const Path &file) { return !test(file); });
    }

    Path path_;
    Path named_;
    std::vector<Path> files_;
};

Path findLibrary(const Folder &folder)
{
    const Path &named = folder.named();
    const Path extension = withoutSuffix(named).extension();
    if (!named.empty() && extension != ".so" && extension != ".json" && extension != ".params") {
        if (!machineOf(named))
            refuse("this is not a part of a TVM bundle. Name the bundle's folder, or its .so, "
                   ".json or .params file.");
        return named;
    }
    Path library = folder.require(".so", suffixOf(named), "operator library");
    /* TI leaves the plain name pointing at whichever machine's file was made last. */
    if (suffixOf(named).empty() && machineOf(library) != ownMachine()) {
        if (Path own = folder.pick(".so", kOwnSuffix); !own.empty())
            return own;
    }
    return library;
}

} // namespace

std::string readFile(const Path &file)
{
    std::ostringstream text;
    text << std::ifstream(file, std::ios::binary).rdbuf();
    return text.str();
}

Bundle Bundle::find(const Path &model)
{
    const Folder folder(absolute(model));
    Bundle bundle = {findLibrary(folder)};
    bundle.graph = folder.require(".json", suffixOf(bundle.library), "graph");
    bundle.weights = folder.require(".params", suffixOf(bundle.library), "file of weights");

    for (const Path &file : {bundle.library, bundle.graph, bundle.weights}) {
        if (std::ifstream(file).peek() == std::ifstream::traits_type::eof())
            refuse(file.filename().string() + " is empty or unreadable. Copy the bundle again.");
    }
    const std::string name = bundle.library.filename();
    const std::optional<uint16_t> machine = machineOf(bundle.library);
    if (!machine)
        refuse(name + " is not a shared library. Copy the bundle again.");
    if (*machine != ownMachine())
        refuse(name + " is built for " + machineName(*machine) + ", and this machine is " +
               machineName(ownMachine()) + ". Run it there, or compile the model for this one.");
    return bundle;
}

} // namespace nnpipe::backend::dlr
