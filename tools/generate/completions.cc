#include "tools/generate/completions.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/command/output.h"

namespace sluice::generate {
namespace {

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string zsh_word(std::string_view text) { return '"' + with_backslashes(text, "\"\\$`") + '"'; }
std::string fish_word(std::string_view text) { return "'" + with_backslashes(text, "'\\") + "'"; }

std::vector<std::string> quoted_paths(std::span<const OutlinedCommand> outlined) {
  std::vector<std::string> paths(outlined.size());
  std::ranges::transform(outlined, paths.begin(),
                         [](const OutlinedCommand& item) { return "'" + item.path + "'"; });
  return paths;
}

std::string bash_case(const OutlinedCommand& item) {
  std::vector<std::string> commands(item.command->subcommands.size());
  std::ranges::transform(item.command->subcommands, commands.begin(), &Command::name);
  std::vector<std::string> options;
  std::vector<std::string> valued;
  for (const Flag& flag : item.flags) {
    options.push_back(flag.name);
    if (flag.value.empty()) continue;
    valued.push_back(flag.name);
    if (!flag.letter.empty()) valued.push_back(flag.letter);
  }
  return fmt::format("    '{}') commands='{}' options='{}' valued='{}' ;;\n", item.path,
                     join(commands, " "), join(options, " "), join(valued, " "));
}

std::string zsh_function_name(std::string path) {
  std::ranges::replace(path, ' ', '_');
  return '_' + path;
}

std::string zsh_function(const OutlinedCommand& item) {
  std::string specs;
  for (const Flag& flag : item.flags) {
    std::string rest = '[' + with_backslashes(flag.help, "[]\\") + ']';
    if (!flag.value.empty()) {
      rest += fmt::format(":{}:{}", with_backslashes(flag.value, ":"),
                          flag.takes_path() ? "_files" : " ");
    }
    for (const std::string& name : {flag.name, flag.letter}) {
      if (name.empty()) continue;
      specs += " \\\n    " + zsh_word(fmt::format("{}{}{}", flag.repeats ? "*" : "", name, rest));
    }
  }
  const std::string name = zsh_function_name(item.path);
  if (item.command->subcommands.empty()) {
    return fmt::format("{}() {{\n  _arguments{} \\\n    '*:argument:_default'\n}}\n\n", name,
                       specs);
  }
  std::string commands;
  for (const Command& sub : item.command->subcommands) {
    commands += "\n    " + zsh_word(sub.name + ':' + sub.summary);
  }
  return fmt::format(R"sh({0}() {{
  local curcontext=$curcontext state line
  local -a subcommands=({1})
  _arguments -C{2} \
    '(-): :->command' '(-)*:: :->rest'
  case $state in
    command) _describe command subcommands ;;
    rest) (( $+functions[{0}_$line[1]] )) && {0}_$line[1] ;;
  esac
}}

)sh",
                     name, commands, specs);
}

}  // namespace

std::string bash_completion(std::span<const OutlinedCommand> outlined) {
  std::string cases;
  for (const OutlinedCommand& item : outlined) cases += bash_case(item);
  return fmt::format(R"sh(_{0}() {{
  local word path={0} commands options valued
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  COMPREPLY=()
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ $word != -- ]] || return 0
    case "$path $word" in {1}) path+=" $word" ;; esac
  done
  case $path in
{2}  esac
  [[ " $valued = " != *" $previous "* ]] || return 0
  [[ $current == -* ]] || options=$commands
  for word in $options; do
    [[ $word != "$current"* ]] || COMPREPLY+=("$word")
  done
}}
complete -o default -F _{0} {0}
)sh",
                     outlined.front().path, join(quoted_paths(outlined.subspan(1)), " | "), cases);
}

std::string zsh_completion(std::span<const OutlinedCommand> outlined) {
  std::string functions;
  for (const OutlinedCommand& item : outlined) functions += zsh_function(item);
  // The last line serves both a file on $fpath and one that is sourced.
  return fmt::format(R"sh(#compdef {0}

{1}if [[ $funcstack[1] == _{0} ]]; then _{0} "$@"; else compdef _{0} {0}; fi
)sh",
                     outlined.front().path, functions);
}

std::string fish_completion(std::span<const OutlinedCommand> outlined) {
  const std::string& program = outlined.front().path;
  std::string script = fmt::format(R"sh(function __{0}_at
    set -l path {0}
    for word in (commandline -opc)[2..]
        test "$word" = --; and return 1
        contains -- "$path $word" {1}; and set path "$path $word"
    end
    test "$path" = "$argv"
end

)sh",
                                   program, join(quoted_paths(outlined.subspan(1)), " "));
  for (const OutlinedCommand& item : outlined) {
    const std::string start = fmt::format("complete -c {0} -n '__{0}_at {1}'", program, item.path);
    script += start + " -f\n";
    for (const Command& sub : item.command->subcommands) {
      script += fmt::format("{} -a {} -d {}\n", start, sub.name, fish_word(sub.summary));
    }
    for (const Flag& flag : item.flags) {
      script += start + " -l " + flag.name.substr(2);
      if (!flag.letter.empty()) script += " -s " + flag.letter.substr(1);
      if (!flag.value.empty()) script += flag.takes_path() ? " -r -F" : " -x";
      script += " -d " + fish_word(flag.help) + '\n';
    }
  }
  return script;
}

}  // namespace sluice::generate
