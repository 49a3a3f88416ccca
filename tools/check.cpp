/* nnpipe check. */

#include "app/status/console.h"
#include "app/validation/loaded_config.h"
#include "base/text.h"
#include "tools/subcommands.h"
#include "tools/support/command.h"

namespace nnpipe {

bool runCheck(const CheckOptions &options)
{
    const app::LoadedConfig loadedConfig(options.config, options.shard,
                                         options.syntaxOnly ? app::Purpose::CheckingSyntax
                                                            : app::Purpose::Checking);
    const app::Diagnostics &diagnostics = loadedConfig.diagnostics;
    const app::AppConfig &config = loadedConfig.config;
    std::vector<std::string> inputs;
    for (const app::InputConfig &input : config.inputs)
        inputs.push_back(input.name);

    const size_t errors = diagnostics.errors();
    Json list = Json::array();
    for (const app::Diagnostics::Diagnostic &problem : diagnostics.sorted()) {
        const char *severity = problem.isError ? "error" : "warning";
        list.push_back({{"severity", severity},
                        {"line", problem.line > 0 ? Json(problem.line) : Json()},
                        {"message", problem.text}});
        if (!options.json)
            fmt::print(stderr, "{}: {}\n", severity, app::printable(problem.text));
    }

    const size_t flows = config.flows.size();
    if (options.json)
        printJson({{"file", options.config},
                   {"ok", errors == 0},
                   {"errors", errors},
                   {"problems", list},
                   {"inputs", inputs}});
    else if (errors > 0)
        fmt::print(stderr, "{}: {} error{}.\n", app::printable(options.config), errors,
                   errors == 1 ? "" : "s");
    else
        fmt::print("{}: OK, {} flow{}{}.\n", app::printable(options.config), flows,
                   flows == 1 ? "" : "s",
                   options.syntaxOnly ? "; no file, model or device was looked at" : "");
    if (!options.json && errors == 0 && options.shard.count > 1)
        fmt::print("The inputs of shard {} of {}: {}\n", options.shard.index, options.shard.count,
                   inputs.empty() ? "none" : app::printable(join(inputs)));
    return errors == 0;
}

} // namespace nnpipe
