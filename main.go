// Tend keeps a Linux host in the state that a program describes, and repairs drift as it happens.
package main

import (
	"os"
	"slices"

	"tend/engine/resource"
	"tend/internal/cli"
	"tend/internal/fleet"
	"tend/resources/account"
	"tend/resources/election"
	"tend/resources/exchange"
	"tend/resources/exec"
	"tend/resources/fetch"
	"tend/resources/fs"
	"tend/resources/network"
	"tend/resources/pkg"
	"tend/resources/probe"
	"tend/resources/process"
	"tend/resources/service"
	"tend/resources/system"
)

func main() {
	link := &fleet.Link{}
	os.Exit(cli.Main(os.Args[1:], link, kinds(link)))
}

func kinds(link *fleet.Link) []resource.Kind {
	return slices.Concat(
		account.Kinds(),
		election.Kinds(link),
		exchange.Kinds(link),
		exec.Kinds(),
		fetch.Kinds(),
		fs.Kinds(),
		network.Kinds(),
		pkg.Kinds(),
		probe.Kinds(),
		process.Kinds(),
		service.Kinds(),
		system.Kinds(),
	)
}
