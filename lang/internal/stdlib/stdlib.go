// Package stdlib defines the built-in modules: their signatures, their
// documentation and what they compute. All I/O is in package source.
package stdlib

import "tend/lang/internal/builtin"

// Modules gives every built-in module. The first has no name, and holds the built-ins that need no prefix.
func Modules() []builtin.Module {
	return []builtin.Module{
		globalModule(),
		strModule(),
		listModule(),
		fsModule(),
		hostModule(),
	}
}
