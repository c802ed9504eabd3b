// This is all of tend, with one more kind. With a copy of that kind, it builds in any module that requires tend.
package main

import (
	"os"

	"tend/app"
	"tend/examples/internal/hardlink"
)

func main() { os.Exit(app.Main(os.Args[1:], hardlink.Kind())) }
