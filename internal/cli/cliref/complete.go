// Package cliref derives shell completions and the manual page from the command table.
package cliref

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Candidate is a word that may come next.
type Candidate struct{ Word, Help string }

// Complete lists what the last of a command line's words may become. With none, a shell offers files.
func Complete(root *kong.Node, words []string) []Candidate {
	if len(words) == 0 {
		words = []string{""}
	}
	command, last := root, words[len(words)-1]
	// awaiting is a flag whose value comes next.
	var awaiting *kong.Flag
	for _, word := range words[:len(words)-1] {
		switch {
		case word == "=":
			// Bash makes a word of it.
		case awaiting != nil:
			awaiting = nil
		case strings.HasPrefix(word, "-"):
			if flag := flagNamed(command, word); flag != nil && !flag.IsBool() {
				awaiting = flag
			}
		default:
			if i := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
				command = command.Children[i]
			}
		}
	}
	return slices.DeleteFunc(candidates(command, awaiting, last), func(c Candidate) bool { return !strings.HasPrefix(c.Word, last) })
}

func flagNamed(command *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(command.AllFlags(false)...) {
		if word == "--"+flag.Name || flag.Short != 0 && word == "-"+string(flag.Short) {
			return flag
		}
	}
	return nil
}

func candidates(command *kong.Node, awaiting *kong.Flag, last string) (all []Candidate) {
	switch {
	case awaiting != nil:
		return choices(awaiting.Value)
	case strings.HasPrefix(last, "-"):
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			all = append(all, Candidate{"--" + flag.Name, flag.Help})
		}
	case len(command.Positional) > 0:
		return choices(command.Positional[0])
	default:
		for _, child := range command.Children {
			if !child.Hidden {
				all = append(all, Candidate{child.Name, child.Help})
			}
		}
	}
	return all
}

func choices(value *kong.Value) (all []Candidate) {
	for _, choice := range value.EnumSlice() {
		if choice != "" {
			all = append(all, Candidate{Word: choice})
		}
	}
	return all
}

// Script gives the completion script of bash, fish or zsh. Each asks tend, so none goes out of date.
func Script(shell string) string {
	return map[string]string{"bash": bashScript, "fish": fishScript, "zsh": zshScript}[shell]
}

const bashScript = `_tend() {
  local words=("${COMP_WORDS[@]:1:COMP_CWORD}")
  [ "${words[-1]}" = = ] && words+=("")
  mapfile -t COMPREPLY < <("$1" setup complete -- "${words[@]}" 2>/dev/null | cut -f1)
}
complete -o default -F _tend tend
`

const fishScript = `function __tend_complete
    set -l word (commandline -ct)
    set -l found (tend setup complete -- (commandline -opc)[2..] "$word" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$word"
    end
end
complete --command tend --no-files --arguments '(__tend_complete)'
`

const zshScript = `#compdef tend
local -a found
found=(${(f)"$("$words[1]" setup complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (( $#found )); then
  found=(${found//$'\t'/:})
  _describe tend found
else
  _files
fi
`
