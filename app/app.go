// Package app is the whole of tend, for a program that embeds it with kinds of its own:
//
//	func main() { os.Exit(app.Main(os.Args[1:], mykind.Kind())) }
//
// Package resource says how to write a kind.
package app

import (
	"slices"

	"tend/internal/cli"
	"tend/internal/model/fleet"
	"tend/internal/resources/account"
	"tend/internal/resources/election"
	"tend/internal/resources/exchange"
	"tend/internal/resources/exec"
	"tend/internal/resources/fetch"
	"tend/internal/resources/foreign"
	"tend/internal/resources/fs"
	"tend/internal/resources/network"
	"tend/internal/resources/pkg"
	"tend/internal/resources/probe"
	"tend/internal/resources/process"
	"tend/internal/resources/service"
	"tend/internal/resources/system"
	"tend/resource"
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
