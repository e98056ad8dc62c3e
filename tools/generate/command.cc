#include "tools/generate/command.h"

#include <array>
#include <memory>

#include "tools/command/output.h"
#include "tools/generate/completions.h"
#include "tools/generate/manual.h"

namespace sluice::generate {

Command command(const Command& program, std::string_view version) {
  enum class Product : std::uint8_t { Bash, Zsh, Fish, Man };
  auto product = std::make_shared<Product>();
  return {.name = "generate",
          .summary = "Print a shell's completion script, or the manual page",
          .example = "source <(sluice generate bash)\nsluice generate man | man -l -",
          .options = {{"", "WHAT", "bash, zsh, fish or man",
                       into_choice(*product, {"bash", "zsh", "fish", "man"}), Use::Required}},
          .run = [product, &program, version](Invocation&) -> Result<> {
            constexpr std::array scripts{bash_completion, zsh_completion, fish_completion};
            const std::vector<OutlinedCommand> outlined = outline(program);
            print(*product == Product::Man ? manual_page(outlined, version)
                                           : scripts[static_cast<std::size_t>(*product)](outlined));
            return {};
          }};
}

}  // namespace sluice::generate
