/* nnpipe check. */

#include "app/config_file.h"
#include "app/console.h"
#include "app/preflight.h"
#include "command.h"
#include "subcommands.h"

namespace nnpipe {

bool runCheck(const CheckOptions &options)
{
    app::Problems problems(options.config);
    const app::AppConfig config = app::readAppConfig(options.config, problems);
    app::examineSyntax(config, problems);
    if (!options.syntaxOnly)
        app::examine(config, app::Purpose::Checking, problems);

    const size_t errors = problems.errors();
    Json list = Json::array();
    for (const app::Problems::Problem &problem : problems.sorted()) {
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
                   {"problems", list}});
    else if (errors > 0)
        fmt::print(stderr, "{}: {} error{}.\n", app::printable(options.config), errors,
                   errors == 1 ? "" : "s");
    else
        fmt::print("{}: OK, {} flow{}{}.\n", app::printable(options.config), flows,
                   flows == 1 ? "" : "s",
                   options.syntaxOnly ? "; no file, model or device was looked at" : "");
    return errors == 0;
}

} // namespace nnpipe
