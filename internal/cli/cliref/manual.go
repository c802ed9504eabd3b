package cliref

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

const manualHead = `.TH TEND 1 "" "tend %s" "User Commands"
.SH NAME
tend \- configuration management that reacts at once
.SH SYNOPSIS
.B tend
.I command
.RI [ flags ]
.SH DESCRIPTION
tend keeps a Linux host in the state that a program describes.
It watches everything it manages, and repairs drift as it happens.
.B tend doc
describes the kinds of resource and the functions.
.SH OPTIONS
Every command takes these.
`

const manualTail = `.SH FILES
.TP
.I /etc/tend/config.toml
Settings, with the names of the flags of
.BR "tend run" .
.TP
.I /var/lib/tend
The node's state, keys, history and control socket.
.SH EXIT STATUS
0 on success, and 1 on failure.
With
.BR \-\-detailed\-exitcode ,
2 means that there are changes.
`

// Manual gives the page tend(1), in roff.
func Manual(root *kong.Node, version string) string {
	var page strings.Builder
	fmt.Fprintf(&page, manualHead, roff(version))
	describeFlags(&page, root)
	page.WriteString(".SH COMMANDS\n")
	describeCommands(&page, root, "tend")
	return page.String() + manualTail
}

func describeCommands(page *strings.Builder, parent *kong.Node, path string) {
	for _, command := range parent.Children {
		if command.Hidden {
			continue
		}
		usage := path + " " + command.Name
		for _, argument := range command.Positional {
			usage += " " + argument.Summary()
		}
		fmt.Fprintf(page, ".SS %s\n%s\n", roff(usage), roff(command.Help))
		for _, argument := range command.Positional {
			fmt.Fprintf(page, ".TP\n\\fI%s\\fR\n%s\n", roff(argument.Name), roff(argument.Help))
		}
		describeFlags(page, command)
		describeCommands(page, command, path+" "+command.Name)
	}
}

func describeFlags(page *strings.Builder, command *kong.Node) {
	for _, flag := range command.Flags {
		if !flag.Hidden {
			fmt.Fprintf(page, ".TP\n\\fB%s\\fR\n%s\n", roff(flag.String()), roff(flag.Help))
		}
	}
}

// roff keeps a text from being read as requests or escapes.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, `"`, `\(dq`, "'", `\(aq`, "\n", " ").Replace(text)
}
