// Package app is the whole of tend, for a program that embeds it with kinds of its own:
//
//	func main() { os.Exit(app.Main(os.Args[1:], mykind.Kind())) }
//
// Package resource says how to write a kind.
package app

import (
	"slices"

	"tend/engine/resource"
	"tend/internal/cli"
	"tend/internal/fleet"
	"tend/resources/account"
	"tend/resources/election"
	"tend/resources/exchange"
	"tend/resources/exec"
	"tend/resources/fetch"
	"tend/resources/foreign"
	"tend/resources/fs"
	"tend/resources/network"
	"tend/resources/pkg"
	"tend/resources/probe"
	"tend/resources/process"
	"tend/resources/service"
	"tend/resources/system"
)

// Main runs the command that args name, with further kinds beside the built-in ones, and gives the exit status.
// It handles signals and tunes the garbage collector, so it is for a program's main function.
func Main(args []string, further ...resource.Kind) int {
	link := &fleet.Link{}
	return cli.Main(args, link, append(kinds(link), further...))
}

func kinds(link *fleet.Link) []resource.Kind {
	return slices.Concat(
		account.Kinds(),
		election.Kinds(link),
		exchange.Kinds(link),
		exec.Kinds(),
		fetch.Kinds(),
		foreign.Kinds(),
		fs.Kinds(),
		network.Kinds(),
		pkg.Kinds(),
		probe.Kinds(),
		process.Kinds(),
		service.Kinds(),
		system.Kinds(),
	)
}
