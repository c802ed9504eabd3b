// This plugin serves the very kind that examples/embedding builds in.
package main

import (
	"tend/examples/internal/hardlink"
	"tend/plugin"
)

func main() { plugin.Main(hardlink.Kind()) }
