// Tend keeps a Linux host in the state that a program describes, and repairs drift as it happens.
package main

import (
	"os"

	"tend/app"
)

func main() { os.Exit(app.Main(os.Args[1:])) }
