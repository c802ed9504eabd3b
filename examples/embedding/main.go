// This is all of tend, with one more kind. It imports nothing internal, so it builds in any module that requires tend.
package main

import (
	"os"

	"tend/app"
	"tend/examples/embedding/hardlink"
)

func main() { os.Exit(app.Main(os.Args[1:], hardlink.Kind())) }
